"""An object's key in the engine: `Kind/namespace/name`, or `Kind.group/namespace/name` for a custom resource."""

from functools import lru_cache
from typing import TypeAlias

from detector.engine.output import Subject
from detector.observations import kinds
from detector.observations.facts import Reference

Key: TypeAlias = str
_APPLICATIONS = frozenset({"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "CronJob", "Service"})


def key_of(kind: str, namespace: str, name: str) -> Key:
    return f"{kind}/{namespace}/{name}"


def node_key(name: str) -> Key:
    return f"Node//{name}"


def namespace_key(name: str) -> Key:
    return f"Namespace//{name}"


def reference_key(reference: Reference, namespace: str) -> Key:
    """Returns the key of what a reference points to. `namespace` is used if the reference has none."""
    if reference.group:
        kind, is_namespaced = _resolved(reference.kind, reference.group)
    else:
        kind, is_namespaced = reference.kind, reference.kind not in kinds.CLUSTER_SCOPED
    if not is_namespaced:
        return f"{kind}//{reference.name}"
    return f"{kind}/{reference.namespace or namespace}/{reference.name}"


@lru_cache(maxsize=1024)
def _resolved(kind: str, group: str) -> tuple[str, bool]:
    """Returns the kind as a key has it, and whether it has a namespace. A custom resource is taken to have one."""
    row = kinds.find(kind, group)
    return kinds.qualified(kind, group), row is None or row.namespaced


def subject_of(key: Key) -> Subject:
    qualified, namespace, name = key.split("/", 2)
    kind, _, group = qualified.partition(".")
    return Subject(kind, name if qualified == "Namespace" else namespace, name, group)


def subject_key(subject: Subject) -> Key:
    """Returns the key of which `subject_of` made this subject."""
    kind = f"{subject.kind}.{subject.group}" if subject.group else subject.kind
    return key_of(kind, "" if kind == "Namespace" else subject.namespace, subject.name)


def kind_of(key: Key) -> str:
    """Returns the key's kind, which for a custom resource includes the group."""
    return key.partition("/")[0]


def namespace_of(key: Key) -> str:
    return key.split("/", 2)[1]


def name_of(key: Key) -> str:
    return key.split("/", 2)[2]


def title(key: Key) -> str:
    """Returns the object's name as a sentence would give it: `Pod shop/web-0`."""
    qualified, namespace, name = key.split("/", 2)
    kind = qualified.partition(".")[0]
    return f"{kind} {namespace}/{name}" if namespace else f"{kind} {name}"


def short_title(key: Key) -> str:
    """Returns a workload or Service as people call it, `shop/web`, and anything else by its `title`."""
    kind, namespace, name = key.split("/", 2)
    return f"{namespace}/{name}" if namespace and kind in _APPLICATIONS else title(key)
