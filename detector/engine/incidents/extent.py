"""Measures how bad an incident is for each of its subjects, so that two moments can be compared."""

from collections.abc import Iterable, Sequence, Set

from msgspec import Struct

from detector.config.rules import Severity
from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base import effects
from detector.engine.base.failure_modes import FailureMode as Mode
from detector.engine.base.keys import Key, kind_of
from detector.engine.evaluation.cases import Cases
from detector.engine.incidents.scale_ups import Added
from detector.engine.paging import impact, severity
from detector.observations.facts import CronJob, Job

_GROWTH = 2  # "much larger"; so an incident that grows without end notifies a logarithmic number of times
_LEAST_GROWTH = 2  # a second failing pod or node is double too, but is no new situation
_NONE_ADDED = Added()
_SERVES_NOTHING = frozenset({Mode.NO_ENDPOINTS, Mode.NOT_ANSWERING})


class Extent(Struct, frozen=True, gc=False, omit_defaults=True):
    failing: int = 0  # pods of a workload, or other objects
    is_down: bool = False  # it is meant to serve, and none of it does
    severity: Severity = "info"
    is_mostly_down: bool = False  # more than half of its pods fail, so a quorum is lost

    def joined(self, other: "Extent") -> "Extent":
        """Returns the worse of the two in each respect."""
        worst = severity.highest((self.severity, other.severity))
        is_mostly_down = self.is_mostly_down or other.is_mostly_down
        return Extent(max(self.failing, other.failing), self.is_down or other.is_down, worst, is_mostly_down)

    def limited_to(self, other: "Extent") -> "Extent":
        """Returns the better of the two in each respect."""
        mildest = severity.lowest((self.severity, other.severity))
        is_mostly_down = self.is_mostly_down and other.is_mostly_down
        return Extent(min(self.failing, other.failing), self.is_down and other.is_down, mildest, is_mostly_down)


def is_much_more(failing: int, before: int) -> bool:
    return failing >= max(_GROWTH * before, before + _LEAST_GROWTH)


def counts(index: AlertIndex, alert: AlertState) -> bool:
    """Whether the alert is a rule's, on a trouble that is still there."""
    if alert.hint or index.is_learned(alert):
        return False
    return alert.resolves is None


def shows_a_loss(index: AlertIndex, alert: AlertState) -> bool:
    return counts(index, alert) and index.failure_mode(alert) not in effects.NEVER_A_CAUSE


def by_subject(alerts: Iterable[AlertState]) -> dict[Key, list[AlertState]]:
    grouped: dict[Key, list[AlertState]] = {}
    for alert in alerts:
        grouped.setdefault(alert.subject, []).append(alert)
    return grouped


def feared(index: AlertIndex, cases: Cases, alerts: Sequence[AlertState], added: Added = _NONE_ADDED) -> Extent:
    """Returns the extent of one subject's alerts, if all that is pending comes to fire. `added` is left out."""
    objects = max(added.count_without(cases.members.of(alert.key)) for alert in alerts)
    return _extent(index, cases, alerts, objects, added.replicas)


def proved(index: AlertIndex, cases: Cases, alerts: Sequence[AlertState], added: Added = _NONE_ADDED) -> Extent:
    """Returns the extent of one subject's alerts, counting only what has lasted long enough to fire."""
    firing = [alert for alert in alerts if alert.fired is not None]
    if not firing:
        return Extent()
    objects = max(added.count_without(cases.ready.of(alert.key)) for alert in firing)
    return _extent(index, cases, firing, objects, added.replicas)


def _extent(index: AlertIndex, cases: Cases, alerts: Sequence[AlertState], objects: int, added: int) -> Extent:
    worst = severity.highest(alert.severity for alert in alerts)
    subject, modes = alerts[0].subject, {index.failure_mode(alert) for alert in alerts}
    if modes <= effects.NEVER_A_CAUSE:
        return Extent(severity=worst)
    if kind_of(subject) in (Job.kind, CronJob.kind):  # failed runs pile up while the trouble stays the same
        return Extent(1, severity=worst)
    workload = impact.replicated(index.cluster, subject)
    if workload is None:
        named = max(alert.affected - alert.cases for alert in alerts)  # beside its own cases
        return Extent(objects + max(0, named), bool(modes & _SERVES_NOTHING), worst)
    failing_pods = {key for alert in alerts for key in cases.members.of(alert.key) if key.startswith("Pod/")}
    desired = workload.desired - added
    if impact.is_outage(index.cluster, subject, failing_pods):
        return Extent(desired, True, worst, is_mostly_down=True)
    failing = min(objects, desired)
    if Mode.UNAVAILABLE in modes:  # its one case is the workload itself
        failing = max(1, failing, desired - workload.ready)
    is_mostly_down = 2 * failing > desired and _does_a_minority_serve(index, subject, desired, failing_pods)
    return Extent(failing, severity=worst, is_mostly_down=is_mostly_down)


def _does_a_minority_serve(index: AlertIndex, subject: Key, desired: int, failing_pods: Set[Key]) -> bool:
    """Whether under half of the replicas serve. Old pods may well serve while all of a rollout's new ones fail."""
    return 2 * impact.serving(impact.pods_of(index.cluster, subject), failing_pods, index.cluster.now) < desired
