"""Notices when an incident is much worse than what people were told of.

People silence and acknowledge an incident by its id, on what they have read of it. So each incident that has fired has
a baseline: the worst that it reached while its cause was playing out. What goes far beyond that needs a new id.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from detector.config.values import MINUTE
from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base.keys import Key
from detector.engine.base.tables import Tables
from detector.engine.base.timers import Timers
from detector.engine.evaluation.cases import Cases
from detector.engine.incidents import extent
from detector.engine.incidents.extent import Extent
from detector.engine.paging import severity
from detector.observations.facts import TICK

SETTLING = 15 * MINUTE  # what one cause brings in this time is one incident, and a recovery this long is believed
_FOUND_LATE = 5 * MINUTE  # a trouble that was found old shows all of itself within one crash back-off
LASTING = MINUTE  # a pod that is being replaced is back within this time
_CHECK_EVERY = 30.0  # a loss can grow with no change to any alert, as when a healthy pod is deleted


class How(StrEnum):
    """The values are stored."""

    DOWN = "down"
    MORE_SEVERE = "more-severe"
    SPREAD = "spread"


class Worsening(Struct, frozen=True, gc=False):
    how: How
    subject: Key  # empty if it is the incident as a whole that has spread
    failing: int
    failing_before: int
    time: float
    earlier_id: str


class Verdict(NamedTuple):
    worsening: Worsening
    subjects: set[Key]  # all those that are worse off


class Baseline(Struct, gc=False, omit_defaults=True):
    settles: float  # until then, it grows with the incident
    subjects: dict[Key, Extent] = {}
    easing: dict[Key, tuple[float, Extent]] = {}  # since when a subject has been better, and its worst since
    worse_since: float | None = None


class Baselines:
    def __init__(self, scene: AlertIndex, cases: Cases, tables: Tables) -> None:
        self._scene, self._cases = scene, cases
        self._table = tables.open("baselines", Baseline)
        self.timers = Timers(tables, "baseline-timers")

    def __contains__(self, id: str) -> bool:
        return id in self._table.rows

    def check(self, id: str, members: Sequence[AlertState]) -> Verdict | None:
        """Compares the incident with its baseline, and arranges the next check. None unless it needs a new id."""
        now = self._scene.cluster.now
        alerts = extent.by_subject(each for each in members if extent.counts(self._scene, each))
        baseline = self._table.get(id) or self._start(id, alerts)
        if baseline is None:
            return None
        is_settling = now < baseline.settles
        self.timers.set(id, min(now + _CHECK_EVERY, baseline.settles if is_settling else math.inf))
        stored = replace(baseline, subjects=dict(baseline.subjects), easing=dict(baseline.easing))
        verdict = self._check(id, baseline, alerts)
        if baseline != stored:
            self._table.touch(id)
        return verdict

    def _check(self, id: str, baseline: Baseline, alerts: Mapping[Key, list[AlertState]]) -> Verdict | None:
        now = self._scene.cluster.now
        feared = {subject: extent.feared(self._scene, self._cases, its) for subject, its in alerts.items()}
        if now < baseline.settles + TICK:
            _widen(baseline, feared)
            return None
        _widen(baseline, {key: feared[key] for key in alerts if _was_noticed_late(baseline, key, alerts[key])})
        _ease(baseline, feared, now)
        verdict = self._compare(id, baseline, alerts)
        if not self._has_lasted(baseline, verdict, alerts):
            return None
        baseline.settles, baseline.worse_since = now + SETTLING, None
        _widen(baseline, feared)
        return verdict

    def _start(self, id: str, alerts: Mapping[Key, list[AlertState]]) -> Baseline | None:
        firing = [alert for its in alerts.values() for alert in its if alert.fired is not None]
        if not firing:  # learned alerts alone have paged no one
            return None
        began, now = min(alert.began for alert in firing), self._scene.cluster.now
        self._table.put(id, Baseline(max(began + SETTLING, now + _FOUND_LATE)))
        return self._table.rows[id]

    def _compare(self, id: str, baseline: Baseline, alerts: Mapping[Key, list[AlertState]]) -> Verdict | None:
        proved = {subject: self._own_share(baseline, its) for subject, its in alerts.items()}
        before = {subject: baseline.subjects.get(subject, Extent()) for subject in proved}
        worse = {subject for subject in proved if before[subject].joined(proved[subject]) != before[subject]}
        if not worse:
            return None

        def verdict(how: How, subject: Key, failing: int, failing_before: int) -> Verdict:
            time = baseline.worse_since or self._scene.cluster.now
            return Verdict(Worsening(how, subject, failing, failing_before, time, id), worse)

        worst_before = severity.highest(("info", *(each.severity for each in baseline.subjects.values())))
        for how in How:
            for subject in sorted(worse):
                if _is_worse(how, proved[subject], replace(before[subject], severity=worst_before)):
                    return verdict(how, subject, proved[subject].failing, before[subject].failing)
        total, total_before = _total(proved.values()), _total(baseline.subjects.values())
        return verdict(How.SPREAD, "", total, total_before) if extent.is_much_more(total, total_before) else None

    def _own_share(self, baseline: Baseline, alerts: Sequence[AlertState]) -> Extent:
        """The subject's extent, less any further loss that a newer incident on it has reported."""
        subject, proved = alerts[0].subject, extent.proved(self._scene, self._cases, alerts)
        before = baseline.subjects.get(subject, Extent())
        if proved.is_down and before.is_down:  # it cannot be more down, however many pods it is scaled to
            return replace(proved, failing=before.failing)
        if self._has_newer_incident(alerts):
            return replace(before, severity=proved.severity)
        return proved

    def _has_newer_incident(self, alerts: Sequence[AlertState]) -> bool:
        began, incident = max(alert.began for alert in alerts), alerts[0].incident
        for other in self._scene.alerts_on(alerts[0].subject):
            if other.incident == incident or other.incident not in self:
                continue
            if other.serious and other.began > began and extent.shows_a_loss(self._scene, other):
                return True
        return False

    def _has_lasted(self, baseline: Baseline, verdict: Verdict | None, alerts: Mapping[Key, list[AlertState]]) -> bool:
        now = self._scene.cluster.now
        if verdict is None:
            baseline.worse_since = None
            return False
        if baseline.worse_since is None:
            baseline.worse_since = now
        # An alert that is about to be sent has done its waiting, and should not go out under the old id first.
        is_being_sent = any(alert.fired == now for subject in verdict.subjects for alert in alerts[subject])
        return is_being_sent or now - baseline.worse_since >= LASTING

    def move(self, old: str, new: str) -> None:
        """Hands the baseline on, as an incident takes a new id or is merged into another."""
        moved, kept = self._table.get(old), self._table.get(new)
        self.drop(old)
        if moved is None:
            return
        if kept is not None:
            _widen(moved, kept.subjects)
            moved.settles = max(moved.settles, kept.settles)
        self._table.put(new, moved)
        self.timers.set(new, self._scene.cluster.now + _CHECK_EVERY)

    def drop(self, id: str) -> None:
        self._table.drop(id)
        self.timers.cancel(id)

    def shift(self, seconds: float) -> None:
        for id, baseline in self._table.rows.items():
            baseline.settles += seconds
            baseline.easing, baseline.worse_since = {}, None
            self._table.touch(id)


def _widen(baseline: Baseline, extents: Mapping[Key, Extent]) -> None:
    for subject, reached in extents.items():
        baseline.subjects[subject] = reached.joined(baseline.subjects.get(subject, reached))


def _was_noticed_late(baseline: Baseline, subject: Key, alerts: Sequence[AlertState]) -> bool:
    """Whether the subject is new to the incident, though its trouble began while that was settling."""
    if subject in baseline.subjects:
        return False
    return all(alert.began <= baseline.settles for alert in alerts)


def _ease(baseline: Baseline, feared: Mapping[Key, Extent], now: float) -> None:
    """Lowers the baseline of each subject that has been better for long, so that a relapse is news again."""
    for subject, worst in list(baseline.subjects.items()):
        since, worst_since = baseline.easing.pop(subject, (now, Extent()))
        worst_since = worst_since.joined(feared.get(subject, Extent()))
        eased = worst.limited_to(worst_since)
        if eased == worst:
            continue
        if now - since < SETTLING:
            baseline.easing[subject] = since, worst_since
        elif eased == Extent():
            del baseline.subjects[subject]
        else:
            baseline.subjects[subject] = eased


def _is_worse(how: How, now: Extent, before: Extent) -> bool:
    if how is How.DOWN:
        return now.is_down and not before.is_down
    if how is How.MORE_SEVERE:
        return extent.is_more_severe(now.severity, before.severity)
    is_new = before.failing == 0  # one more victim counts towards the whole
    return not is_new and extent.is_much_more(now.failing, before.failing)


def _total(extents: Iterable[Extent]) -> int:
    return sum(each.failing for each in extents)
