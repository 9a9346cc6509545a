"""Tells the replicas that a scale-up has added from those that a workload had.

A new pod that fails as its siblings do costs nothing that the workload ever had, so it is no worsening. Once it has
served, it counts like any other.
"""

from collections.abc import Set
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from detector.config.values import MINUTE
from detector.engine.base.clock import Time
from detector.engine.base.keys import Key, key_of
from detector.engine.model.cluster import Cluster
from detector.engine.paging import impact
from detector.observations.facts import Pod

_NOTICED_WITHIN = MINUTE  # an incident is checked more often than this


class Size(Struct, frozen=True, gc=False, omit_defaults=True):
    desired: int  # replicas, before any scale-up
    scaled_up: Time | None = None
    served: int = 0  # the most pods from after the scale-up that have served at once


class Added(NamedTuple):
    """The replicas that have been added, and have never served."""

    replicas: int = 0
    pods: Set[Key] = frozenset()  # that are young enough to be among them

    def count_without(self, objects: Set[Key]) -> int:
        return len(objects) - min(self.replicas, len(objects & self.pods))


def follow(cluster: Cluster, subject: Key, size: Size | None) -> tuple[Size | None, Added]:
    """Returns the subject's size, brought up to date, and what has been added to it. Only a workload has a size."""
    replicas = impact.declared_replicas(cluster, subject)
    if replicas is None:
        return None, Added()
    if size is None or replicas.desired <= size.desired:
        return Size(replicas.desired), Added()

    scaled_up = size.scaled_up or cluster.now - _NOTICED_WITHIN
    young = [pod for pod in cluster.owned(subject, Pod) if (pod.created or 0.0) >= scaled_up]
    served = max(size.served, sum(impact.is_steady(pod, cluster.now) for pod in young))
    unproven = replicas.desired - size.desired - served
    if unproven <= 0:
        return Size(replicas.desired), Added()
    keys = {key_of(pod.kind, pod.namespace, pod.name) for pod in young}
    return replace(size, scaled_up=scaled_up, served=served), Added(unproven, keys)
