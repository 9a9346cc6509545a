"""Measures what a trouble has cost: the objects that it touches, and the replicas that are lost."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from msgspec import Struct

from detector.config.values import MINUTE
from detector.engine.base.keys import Key, name_of
from detector.engine.model.cluster import Cluster
from detector.observations.facts import Job, Pod, Workload

_STEADY = 2 * MINUTE  # a pod that keeps dying is ready for a moment each time, which is no service


class Impact(Struct, frozen=True, gc=False, omit_defaults=True):
    lost: int  # replicas that are not ready
    size: int  # objects that have alerts
    wanted: int = 0  # replicas
    subjects: tuple[Key, ...] = ()
    nodes: tuple[str, ...] = ()
    stored_words: str = ""  # in place of those three, from a checkpoint that has only the sentence


class Replicas(NamedTuple):
    desired: int
    ready: int


def measure(cluster: Cluster, subjects: Iterable[Key], nodes: Iterable[str]) -> Impact:
    keys = tuple(sorted(set(subjects)))
    workloads = [replicas for key in keys if (replicas := replicated(cluster, key))]
    lost = sum(max(0, each.desired - each.ready) for each in workloads)
    return Impact(lost, len(keys), sum(each.desired for each in workloads), keys, tuple(sorted(set(nodes))))


def at_worst(known: Impact | None, current: Impact) -> Impact:
    """Returns the current impact, unless it has been worse."""
    if known is not None and (known.lost, known.size) > (current.lost, current.size):
        return known
    return current


def replicated(cluster: Cluster, subject: Key) -> Replicas | None:
    """Returns the counts of a workload that is meant to keep pods running, and None for any other subject."""
    workload = cluster.state(subject, Workload)
    if workload is None or isinstance(workload, Job):
        return None
    if not workload.desired or workload.ready is None:
        return None
    return Replicas(workload.desired, workload.ready)


def is_outage(cluster: Cluster, subject: Key, failing_pods: Collection[Key]) -> bool:
    """Whether no pod of the subject has served through the last minutes, as far as can be told."""
    workload = cluster.state(subject, Workload)
    if workload is None or not workload.ready:
        return True
    if workload.ready > len(failing_pods):
        return False
    # Its count lags behind its pods, and includes one that is ready for a moment between two crashes.
    pods, failing = cluster.owned(subject, Pod), set(map(name_of, failing_pods))
    if len(pods) < (workload.desired or 1):  # a paste may show the failing ones alone
        return False
    return not any(_serves(pod, pod.name in failing, cluster.now) for pod in pods)


def _serves(pod: Pod, is_failing: bool, now: float) -> bool:
    if not pod.ready:
        return False
    return not is_failing or (pod.ready_changed or 0.0) <= now - _STEADY
