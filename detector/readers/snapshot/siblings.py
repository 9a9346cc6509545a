"""Groups pods whose names were generated from one prefix into one workload, since a row does not show its owner."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from detector.observations.facts import Pod, Reference
from detector.readers.snapshot.pieces import Key

# Generated parts use an alphabet without vowels, which sets them apart from words.
_LETTER = "[bcdfghjklmnpqrstvwxz2456789]"
_GENERATED = re.compile(rf"(.+)-{_LETTER}{{5}}")
_ORDINAL = re.compile(r"(.+)-\d{1,4}")
# A ReplicaSet's hash or a CronJob's minute, from which the engine knows the owner of even a single pod.
_TELLS_ITS_OWNER = re.compile(rf".+-{_LETTER}{{8,10}}")
_RUN_OF_A_CRONJOB = re.compile(r".+-\d{8}")
# A static pod is named after its node, and nodes are often numbered.
_STATIC = re.compile(r"(?:etcd|kube|openshift-kube|haproxy|keepalived|nginx-proxy|coredns|installer|revision-pruner)-")
_OWNING_KINDS = ("DaemonSet", "StatefulSet", "Job", "ReplicaSet")


def adopt_siblings(pods: Iterable[Pod], known: Collection[Key]) -> None:
    """Gives an owner to the pods that show none. `known` are the objects of the input."""
    families: defaultdict[tuple[str, str, bool], list[Pod]] = defaultdict(list)
    for pod in pods:
        if not pod.partial or pod.owner or _may_be_static(pod):
            continue
        if generated := _GENERATED.fullmatch(pod.name):
            families[pod.namespace, generated[1], False].append(pod)
        elif numbered := _ORDINAL.fullmatch(pod.name):
            families[pod.namespace, numbered[1], True].append(pod)
    for (namespace, prefix, is_numbered), family in families.items():
        is_known = any((kind, namespace, prefix) in known for kind in _OWNING_KINDS)
        if len(family) < 2 or is_known or _TELLS_ITS_OWNER.fullmatch(prefix):
            continue
        owner = Reference("StatefulSet" if is_numbered else _kind_of_owner(prefix, family), prefix)
        for pod in family:
            pod.owner = owner


def _may_be_static(pod: Pod) -> bool:
    if pod.node and pod.name.endswith(f"-{pod.node}"):
        return True
    return _STATIC.match(pod.name) is not None and _ORDINAL.fullmatch(pod.name) is not None


def _kind_of_owner(prefix: str, family: list[Pod]) -> str:
    """Returns the likely kind of the owner of some sibling pods.

    Only a Job's pods complete, and a DaemonSet has one on each node. Otherwise the rows do not tell.
    """
    if _RUN_OF_A_CRONJOB.fullmatch(prefix) or any(pod.phase == "Succeeded" for pod in family):
        return "Job"
    nodes = {pod.node for pod in family if pod.node}
    return "DaemonSet" if len(nodes) == len(family) else "Workload"
