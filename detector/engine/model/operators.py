"""Says which of OpenShift's operators need which others."""

from collections.abc import Iterable

from detector.engine.base.keys import Key, key_of
from detector.observations.facts import ClusterOperator

# No API declares these. They follow from the operators' health checks.
NEEDS = {
    "authentication": ("ingress", "kube-apiserver"),
    "console": ("ingress", "authentication"),
    "dns": ("network",),
    "ingress": ("network",),
    "kube-apiserver": ("etcd",),
    "kube-controller-manager": ("monitoring",),  # its garbage collector's check asks Thanos
    "monitoring": ("ingress",),  # it waits for its routes
    "openshift-apiserver": ("kube-apiserver", "etcd"),
}


def operator_key(name: str) -> Key:
    return key_of(ClusterOperator.kind, "", name)


def most_needed_first(names: Iterable[str]) -> list[str]:
    names = list(names)
    return sorted(names, key=lambda name: (-dependants(name, names), name))


def dependants(name: str, others: Iterable[str]) -> int:
    return sum(name in NEEDS.get(other, ()) for other in others)
