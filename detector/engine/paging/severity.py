"""Works out an alert's severity from what it has hit."""

from collections.abc import Iterable

from detector.config.rules import SEVERITIES, Severity
from detector.engine.base.effects import NEVER_A_CAUSE
from detector.engine.base.findings import AlertType
from detector.engine.base.keys import Key, name_of
from detector.engine.evaluation.policy import Policy
from detector.engine.model.cluster import Cluster
from detector.engine.paging.impact import replicated


def highest(severities: Iterable[Severity]) -> Severity:
    return max(severities, key=SEVERITIES.index)


def lowest(severities: Iterable[Severity]) -> Severity:
    return min(severities, key=SEVERITIES.index)


def is_higher(one: Severity, other: Severity) -> bool:
    return SEVERITIES.index(one) > SEVERITIES.index(other)


def is_critical_by_impact(row: AlertType, subject: Key, is_outage: bool, cluster: Cluster, policy: Policy) -> bool:
    """Whether an alert of this type shows that something vital is down."""
    known = cluster.objects.get(subject)
    if known is None or row.failure_mode in NEVER_A_CAUSE:
        return False
    if subject.startswith("Node/"):
        return cluster.is_control_plane(name_of(subject))
    if cluster.is_static(subject, known):
        return policy.is_vital(subject) or cluster.is_control_plane(cluster.node_of(known))
    if replicated(cluster, subject) is None:
        return False
    return is_outage and policy.is_vital(subject)
