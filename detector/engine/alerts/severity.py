"""Severity follows impact."""

from collections.abc import Iterable

from detector.config.rules import SEVERITIES, Severity
from detector.config.values import MINUTE
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.cluster.model import Cluster
from detector.engine.evaluation.findings import AlertType
from detector.engine.evaluation.policy import Policy
from detector.engine.graph.effects import INERT
from detector.engine.keys import Key, name_of
from detector.observations.facts import Job, Pod, Workload

_STEADY = 2 * MINUTE  # a pod that keeps dying is ready for a moment each time, which is no service


def highest(severities: Iterable[Severity]) -> Severity:
    return max(severities, key=SEVERITIES.index)


def is_outage(cluster: Cluster, subject: Key, failing_pods: Iterable[Key]) -> bool:
    """Whether no pod of the subject has served through the last minutes, as far as can be told."""
    workload = cluster.state(subject, Workload)
    if workload is None or workload.ready is None:
        return True
    pods = (cluster.state(key, Pod) for key in failing_pods)
    briefly_ready = sum(1 for pod in pods if pod and pod.ready and (pod.ready_changed or 0) > cluster.now - _STEADY)
    return workload.ready <= briefly_ready


def by_impact(alert: AlertState, row: AlertType, is_critical: bool, cluster: Cluster, policy: Policy) -> Severity:
    if is_critical:
        return "critical"
    if alert.hint or row.trouble in INERT:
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
    workload = known.state
    if not isinstance(workload, Workload) or isinstance(workload, Job):
        return False
    if not workload.desired or workload.ready is None:
        return False
    return alert.is_outage and policy.is_vital(subject)
