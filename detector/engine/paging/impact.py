"""Measures what a trouble has cost: the objects that it touches, and the replicas that are lost."""

from collections.abc import Collection, Iterable, Set
from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct

from detector.config.values import MINUTE
from detector.engine.base.keys import Key, key_of, kind_of, node_key
from detector.engine.model import planned_maintenance
from detector.engine.model.cluster import Cluster
from detector.engine.model.relations import OWNER
from detector.observations.facts import (
    CronJob,
    CustomResource,
    DaemonSet,
    Deployment,
    Job,
    Node,
    Pod,
    ReplicaSet,
    Requirement,
    Service,
    StatefulSet,
    Workload,
)

_STEADY = 2 * MINUTE  # a pod that keeps dying is ready for a moment each time, which is no service
_WORKLOADS = (Deployment, ReplicaSet, StatefulSet, DaemonSet)
_IN_BETWEEN = (*_WORKLOADS, CustomResource)  # an owner and its pods
# These state their own counts, or have pods that are no replicas.
_KNOWN_OWNERS = frozenset(kind.kind for kind in (*_WORKLOADS, Job, CronJob, Node, Pod))


class Harm(StrEnum):
    """What a subject has lost, the gravest first. The values are stored."""

    DOWN = "down"
    UNREACHABLE = "unreachable"
    NOT_ANSWERING = "not-answering"
    LOST_A_BACKEND = "lost-a-backend"
    SHORT = "short"
    LOST_A_PORT = "lost-a-port"
    NO_NEW_PODS = "no-new-pods"
    RUN_FAILED = "run-failed"
    RUNS_MISSED = "runs-missed"
    CANNOT_SCALE = "cannot-scale"
    NO_DRAIN = "no-drain"
    NODE_DOWN = "node-down"
    OTHER = "other"


class Loss(Struct, frozen=True, gc=False, omit_defaults=True):
    subject: Key
    harm: Harm
    ready: int = 0
    wanted: int = 0  # replicas, if it has any
    team: str = ""

    @property
    def lacking(self) -> int:
        return self.wanted - self.ready


class Impact(Struct, frozen=True, gc=False, omit_defaults=True):
    lost: int  # replicas that are not ready
    size: int  # objects that have alerts
    losses: tuple[Loss, ...] = ()
    stored_words: str = ""  # in place of those, from a checkpoint that has only the sentence


class Replicas(NamedTuple):
    desired: int
    ready: int


def at_worst(known: Impact | None, losses: tuple[Loss, ...]) -> Impact:
    """Returns the impact of these losses, unless it has been worse."""
    current = Impact(sum(loss.lacking for loss in losses), len(losses), losses)
    is_told = known is not None and bool(known.losses or known.stored_words)
    return known if known and is_told and (known.lost, known.size) > (current.lost, current.size) else current


def replicated(cluster: Cluster, subject: Key) -> Replicas | None:
    """Returns the counts of anything that is meant to keep pods running, and None for any other subject."""
    if pods := _pods_of_other_owner(cluster, subject):
        return Replicas(len(pods), sum(bool(pod.ready) for pod in pods))
    return declared_replicas(cluster, subject)


def declared_replicas(cluster: Cluster, subject: Key) -> Replicas | None:
    """Returns the counts of a workload that states how many pods it should keep running."""
    workload = cluster.state(subject, Workload)
    if workload is None or isinstance(workload, Job):
        return None
    if not workload.desired or workload.ready is None:
        return None
    return Replicas(workload.desired, workload.ready)


def pods_of(cluster: Cluster, subject: Key) -> list[Pod]:
    return _pods_of_other_owner(cluster, subject) or cluster.owned(subject, Pod)


def pods_behind(cluster: Cluster, subject: Key) -> list[Pod]:
    """Returns the pods that a Service selects, or that anything else owns. Those that are stopping are included."""
    if service := cluster.state(subject, Service):
        terms = [Requirement(label, "In", (value,)) for label, value in sorted((service.selector or {}).items())]
        return cluster.selected(Pod, service.namespace, terms) if terms else []
    return cluster.owned(subject, Pod) or _pods_of_other_owner(cluster, subject)


def is_spare(cluster: Cluster, pod: Pod) -> bool:
    """Whether no one misses the pod: a placeholder without room, or the agent of a node that was switched off for good.

    A placeholder ranks below every pod that has no priority, because it exists in order to be pushed out.
    """
    if not pod.node:
        return pod.priority < 0
    if pod.ready or pod.owner is None or pod.owner.kind != DaemonSet.kind:
        return False
    node = cluster.state(node_key(pod.node), Node)
    return node is not None and planned_maintenance.is_retired(cluster, node)


def _pods_of_other_owner(cluster: Cluster, subject: Key) -> list[Pod]:
    """Returns the lasting pods of an owner whose counts cannot be read, such as an operator's resource."""
    if kind_of(subject) in _KNOWN_OWNERS:
        return []
    owners = [subject]
    for owner in owners:  # each object has one owner, so only the subject can come up twice
        owners += [key for kind in _IN_BETWEEN for key in cluster.source_keys(kind, OWNER, owner) if key != subject]
    pods = [pod for owner in owners for pod in cluster.sources(Pod, OWNER, owner) if _is_meant_to_last(pod)]
    return pods if pods and _are_all_of_them(cluster, pods) else []


def _are_all_of_them(cluster: Cluster, pods: list[Pod]) -> bool:
    """Whether the pods come from a whole list or from a watch. A paste may show the failing ones alone."""
    if cluster.can_see(Pod, pods[0].namespace):
        return True
    records = (cluster.objects.rows[key_of(pod.kind, pod.namespace, pod.name)] for pod in pods)
    return any(known.seen > known.first_seen for known in records)


def _is_meant_to_last(pod: Pod) -> bool:
    return pod.restart_policy == "Always" and not (pod.terminating or pod.has_ended)


def is_outage(cluster: Cluster, subject: Key, failing_pods: Collection[Key]) -> bool:
    """Whether no pod of the subject has served through the last minutes, as far as can be told."""
    failing_pods = set(failing_pods)
    if pods := _pods_of_other_owner(cluster, subject):
        return any(serving(part, failing_pods, cluster.now) == 0 for part in _vital_parts(cluster, pods, failing_pods))
    workload = cluster.state(subject, Workload)
    if workload is None or not workload.ready:
        return True
    if workload.ready > len(failing_pods):
        return False
    # Its count lags behind its pods, and includes one that is ready for a moment between two crashes.
    pods = cluster.owned(subject, Pod)
    if len(pods) < (workload.desired or 1):  # a paste may show the failing ones alone
        return False
    return serving(pods, failing_pods, cluster.now) == 0


def _vital_parts(cluster: Cluster, pods: list[Pod], failing_pods: Set[Key]) -> list[list[Pod]]:
    """Returns the pods as a whole, and those of each troubled workload among them that has several.

    An operator often runs a single helper, such as an exporter, which is no stand-in for the brokers beside it.
    """
    parts: dict[Key | None, list[Pod]] = {}
    troubled = set()
    for pod in pods:
        key = key_of(pod.kind, pod.namespace, pod.name)
        workload = next((each for each in cluster.lineage(key)[1:] if kind_of(each) != ReplicaSet.kind), None)
        parts.setdefault(workload, []).append(pod)
        if key in failing_pods:
            troubled.add(workload)
    return [pods, *(part for workload, part in parts.items() if workload in troubled and len(part) > 1)]


def serving(pods: Iterable[Pod], failing_pods: Set[Key], now: float) -> int:
    """Counts the pods that serve."""
    return sum(_serves(pod, key_of(pod.kind, pod.namespace, pod.name) in failing_pods, now) for pod in pods)


def _serves(pod: Pod, is_failing: bool, now: float) -> bool:
    if not pod.ready:
        return False
    return not is_failing or is_steady(pod, now)


def is_steady(pod: Pod, now: float) -> bool:
    """Whether the pod has been ready for more than a moment."""
    return bool(pod.ready) and (pod.ready_changed or 0.0) <= now - _STEADY
