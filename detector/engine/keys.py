"""An object's key in the engine: `Kind/namespace/name`, or `Kind.group/namespace/name` for a custom resource."""

from typing import TypeAlias

from detector.engine.output import Subject
from detector.observations import kinds
from detector.observations.facts import Reference

Key: TypeAlias = str


def key_of(kind: str, namespace: str, name: str) -> Key:
    return f"{kind}/{namespace}/{name}"


def node_key(name: str) -> Key:
    return f"Node//{name}"


def namespace_key(name: str) -> Key:
    return f"Namespace//{name}"


def reference_key(reference: Reference, namespace: str) -> Key:
    """The key of what a reference points to. Without a namespace of its own, it is in the one that is given."""
    row = kinds.find(reference.kind, reference.group)
    if row is not None and not row.namespaced:
        return key_of(row.name, "", reference.name)
    return key_of(kinds.kind_part(reference), reference.namespace or namespace, reference.name)


def subject_of(key: Key) -> Subject:
    qualified, namespace, name = key.split("/", 2)
    kind, _, group = qualified.partition(".")
    return Subject(kind, name if qualified == "Namespace" else namespace, name, group)


def kind_of(key: Key) -> str:
    """With the group, for a custom resource."""
    return key[: key.index("/")]


def namespace_of(key: Key) -> str:
    return key.split("/", 2)[1]


def name_of(key: Key) -> str:
    return key.split("/", 2)[2]


def title(key: Key) -> str:
    """`Pod shop/web-0`, as a sentence would name it."""
    qualified, namespace, name = key.split("/", 2)
    kind = qualified.partition(".")[0]
    return f"{kind} {namespace}/{name}" if namespace else f"{kind} {name}"
