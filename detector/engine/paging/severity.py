"""Severity follows impact."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from detector.config.rules import SEVERITIES, Severity
from detector.config.values import MINUTE
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base.effects import NEVER_A_CAUSE
from detector.engine.base.findings import AlertType
from detector.engine.base.keys import Key, name_of
from detector.engine.evaluation.policy import Policy
from detector.engine.model.cluster import Cluster
from detector.observations.facts import Job, Pod, Workload

_STEADY = 2 * MINUTE  # a pod that keeps dying is ready for a moment each time, which is no service


def highest(severities: Iterable[Severity]) -> Severity:
    return max(severities, key=SEVERITIES.index)


class Replicas(NamedTuple):
    desired: int
    ready: int


def replicated(cluster: Cluster, subject: Key) -> Replicas | None:
    """The counts of a workload that is meant to keep pods running. None for any other subject."""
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


def by_impact(alert: AlertState, row: AlertType, is_critical: bool, cluster: Cluster, policy: Policy) -> Severity:
    if is_critical:
        return "critical"
    if alert.hint or row.failure_mode in NEVER_A_CAUSE:
        return row.severity
    return "critical" if _is_vital_and_down(alert, cluster, policy) else row.severity


def _is_vital_and_down(alert: AlertState, cluster: Cluster, policy: Policy) -> bool:
    subject = alert.subject
    known = cluster.objects.get(subject)
    if known is None:
        return False
    if subject.startswith("Node/"):
        return cluster.is_control_plane(name_of(subject))
    if cluster.is_static(subject, known):
        return policy.is_vital(subject) or cluster.is_control_plane(cluster.node_of(known))
    if replicated(cluster, subject) is None:
        return False
    return alert.is_outage and policy.is_vital(subject)
