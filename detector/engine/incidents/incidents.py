"""Reviews each incident whose alerts have changed, and closes it when the last of them has ended.

Most incidents pass without firing and unread. So the first review waits until an alert may be sent, and until then a
reader gets that of a copy, which has no bearing on what is sent.
"""

from collections.abc import Iterable, Iterator, Sequence, Set
from typing import NamedTuple

from msgspec.structs import replace

from detector.config.rules import SEVERITIES, Severity
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.failures import Failures
from detector.engine.base.keys import subject_of
from detector.engine.base.tables import Tables
from detector.engine.base.throttle import SMALL, Throttle
from detector.engine.base.timers import Timers
from detector.engine.causes.assessment import Assessment
from detector.engine.causes.diagnoses import Diagnoses
from detector.engine.causes.timing import LONG_AGO
from detector.engine.incidents import certainty, fleet_cause, headline, losses, recent_changes
from detector.engine.incidents.grouping import Grouping
from detector.engine.incidents.headline import Headline, OfRootWithoutAlert
from detector.engine.incidents.history import IncidentHistory
from detector.engine.incidents.open_incident import OpenIncident
from detector.engine.incidents.register import Entry, Register
from detector.engine.output import State
from detector.engine.paging import impact, severity

_OPEN_STATES: tuple[State, ...] = ("firing", "pending", "hint")  # by the first number of an incident's rank
_COUNT_AGAIN = 30.0  # seconds; for the losses of workloads that have no alert to bring their news
_IN_A_TITLE = 9  # losses, at most


class Review(NamedTuple):
    """The outcome of looking at an open incident."""

    incident: OpenIncident
    members: list[AlertState]  # by relevance
    headline: Headline | None  # None: the last one stands
    has_news: bool  # for each of its alerts, besides any in the headline
    is_at_its_worst: bool
    earlier_primary_alert: str


class Closed(NamedTuple):
    key: str


class Incidents:
    def __init__(
        self, diagnoses: Diagnoses, grouping: Grouping, tables: Tables, failures: Failures, keep_history: bool
    ) -> None:
        self._diagnoses, self._index, self._cluster = diagnoses, diagnoses.index, diagnoses.index.cluster
        self._grouping, self._failures = grouping, failures
        self.throttle = Throttle(tables, "incident")
        self.timers = Timers(tables, "incident-timers")
        self._register = Register()
        self._unregistered = set(grouping.incidents.rows)  # their entries are missing or out of date
        self._previews: dict[str, Review] = {}  # each lasts until its incident is next touched
        grouping.incidents.after_shift.append(lambda: self._outdate(grouping.incidents.rows))
        self.history = IncidentHistory(self._cluster, self._register, tables, keep_history)

    def _outdate(self, keys: Iterable[str]) -> None:
        for key in keys:
            self._unregistered.add(key)
            self._previews.pop(key, None)

    def preview(self, incident: OpenIncident) -> Review | None:
        """Returns the review of a copy of the incident, if its own first review has been put off."""
        if incident.is_reviewed:
            return None
        if incident.key not in self._previews:
            members = self.members(incident)
            if not members or any(member.fired is not None for member in members):  # its review has failed
                return None
            try:
                self._previews[incident.key] = self.review(replace(incident), members, has_new_root=True)
            except Exception:
                self._failures.note("incidents", incident.key)
        return self._previews.get(incident.key)

    def as_read(self, incident: OpenIncident) -> OpenIncident:
        """Returns the incident with all that a review finds."""
        preview = self.preview(incident)
        return preview.incident if preview else incident

    def register(self) -> Register:
        """Returns the register of open and archived incidents, brought up to date."""
        for key in list(self._unregistered):
            incident = self._grouping.incidents.rows[key]
            if members := self.members(incident):
                self._enter(self.as_read(incident), members)
        return self._register

    def _enter(self, incident: OpenIncident, members: list[AlertState]) -> None:
        ids = incident.id, *incident.merged
        namespaces = {*namespaces_of(incident, members), *self.history.ended_alerts.namespaces(ids)}
        writes = {(row.key, row.time) for row in incident.changes[: incident.blamed]}
        if incident.inquiry is not None:
            writes |= {(each.write.key, each.write.time) for each in incident.inquiry.assessment.ranked if each.write}
        alerts = [member for member in members if not member.hint]
        place, *urgency = self._rank(incident, members)
        entry = Entry(
            ids=ids,
            state=_OPEN_STATES[int(place)],
            severity=severity_of(members),
            namespaces=tuple(sorted(namespaces - {""})),
            writes=tuple(sorted(writes)),
            opened=incident.opened,
            began=incident.since,
            fleet_cause=incident.fleet_cause.id if incident.fleet_cause else "",
            is_expected=bool(alerts) and all(alert.planned for alert in alerts),
        )
        self._register.put(incident.key, entry, urgency)
        self._unregistered.discard(incident.key)

    def sweep(self) -> None:
        self.history.trim(self._cluster.now)
        incidents = self._grouping.incidents.rows.values()
        self.history.ended_alerts.keep_only({id for each in incidents for id in (each.id, *each.merged)})

    def members(self, incident: OpenIncident) -> list[AlertState]:
        """Returns the incident's alerts, by relevance."""
        return headline.by_relevance(self._diagnoses, incident, self._grouping.alerts_of(incident))

    def update(self, firing: Set[str], cooldown_deadline: float) -> Iterator[Review | Closed]:
        """Reviews or closes each incident that has been touched. `firing` are the alerts about to be sent."""
        grouping = self._grouping
        roots = (alert for alert in map(self._index.alerts.__getitem__, firing) if self._is_root(alert))
        urgent = {incident.key for alert in roots if (incident := grouping.incident_of(alert))}
        grouping.touched.update(self.throttle.take(cooldown_deadline), self.timers.take(self._cluster.now))
        while grouping.touched:  # closing one can open another, for the hints that are left
            touched, grouping.touched = sorted(grouping.touched & grouping.incidents.rows.keys()), set()
            self._outdate(touched)
            for key in touched:
                grouping.incidents.touch(key)
                try:
                    outcome = self._look_at(grouping.incidents.rows[key], firing, is_urgent=key in urgent)
                except Exception:
                    self._failures.note("incidents", key)
                    continue
                if outcome is not None:
                    yield outcome
        grouping.rerooted.clear()

    def _is_root(self, alert: AlertState) -> bool:
        return not self._diagnoses.of(alert).chain

    def _look_at(self, incident: OpenIncident, firing: Set[str], is_urgent: bool) -> Review | Closed | None:
        if self._is_over(incident):
            self.history.close(incident, self._cluster.now)
            self._grouping.close(incident)
            self._register.drop(incident.key)
            self._unregistered.discard(incident.key)
            return Closed(incident.key)
        has_new_root = incident.key in self._grouping.rerooted or not incident.is_reviewed
        if not (is_urgent or has_new_root or self.throttle.admits(incident.key)):
            return None
        members = self.members(incident)
        if not incident.is_reviewed and self._can_wait_for_a_reader(members):
            self._note_what_may_pass(incident, members)
            return None
        self._raise_roots_to_their_symptoms(members, firing)
        review = self.review(incident, members, has_new_root)
        self.throttle.done(incident.key, len(members), self._cluster.now)
        if self._has_losses_without_alerts(incident, members):
            self.timers.set(incident.key, self._cluster.now + _COUNT_AGAIN)
        return review

    def _has_losses_without_alerts(self, incident: OpenIncident, members: list[AlertState]) -> bool:
        going_on = {alert.subject for alert in self._weightiest(members) if alert.resolves is None}
        return bool(going_on) and any(loss.subject not in going_on for loss in incident.losses)

    def _can_wait_for_a_reader(self, members: list[AlertState]) -> bool:
        """Whether a later review would find all that one would now.

        An alert that has fired or is held can outlast its root, whose title must then stand. The review of a large
        incident is throttled, so its first alert may be sent with an earlier one.
        """
        if len(members) > SMALL:
            return False
        on_the_way = (self._index.alerts.get(key) for each in members for key in self._diagnoses.of(each).cause.path)
        return all(alert and alert.fired is None and not alert.planned for alert in (*members, *on_the_way))

    def _note_what_may_pass(self, incident: OpenIncident, members: list[AlertState]) -> None:
        """Keeps the two findings that a review leaves as they were, if it no longer sees them."""
        incident.inquiry = certainty.inquiry_of(self._diagnoses, incident, members) or incident.inquiry
        incident.outage = losses.outage_among(self._diagnoses, self._weightiest(members)) or incident.outage

    def _is_over(self, incident: OpenIncident) -> bool:
        """Whether its alerts have ended. A hint that outlasts them does not keep their incident open."""
        keys = self._grouping.members.of(incident.key)
        if not keys:
            return True
        return incident.fired and all(self._index.alerts[key].hint for key in keys)

    def _raise_roots_to_their_symptoms(self, members: list[AlertState], firing: Set[str]) -> None:
        """Gives a root that is about to be sent its symptoms' severity, so that no inhibit rule hides it behind one."""
        for root in members:
            if root.key in firing and not root.severity_is_set and self._is_root(root):
                symptoms = (each for each in members if each.serious and not each.hint)
                caused = (each.severity for each in symptoms if root.key in self._diagnoses.of(each).cause.path)
                root.severity = severity.highest((root.severity, *caused))

    def review(self, incident: OpenIncident, members: list[AlertState], has_new_root: bool) -> Review:
        """Brings the incident's title, impact and changes up to date."""
        before, earlier_primary_alert = _told_by_every_alert(incident), incident.primary_alert
        firing = [member for member in members if member.fired is not None]
        weightiest = self._weightiest(members)
        is_new = has_new_root or not incident.fired

        title = headline.of_incident(self._diagnoses, incident, members)
        if title is not None:
            incident.alertname = "" if isinstance(title, OfRootWithoutAlert) else title.alert.name
        incident.primary_alert = next((each.key for each in firing if each.resolves is None), earlier_primary_alert)
        is_at_its_worst = self._measure(incident, weightiest)
        if is_new:
            incident.since = self._onset(weightiest)
        self._explain(incident, members, is_new)
        if is_new and firing:
            incident.recurs, incident.last_time = self.history.like(subject_of(incident.root), incident.alertname)
            incident.fired = True
        if firing:
            incident.namespaces = namespaces_of(incident, firing)
        incident.is_reviewed = True

        has_news = before != _told_by_every_alert(incident)
        return Review(incident, members, title, has_news, is_at_its_worst, earlier_primary_alert)

    def _onset(self, alerts: list[AlertState]) -> float | None:
        """Returns when the first began. The symptoms of a loop of unknown age show only its latest turn."""
        of_unknown_age = (alert for alert in alerts if alert.since is None and self._is_root(alert))
        if any(self._index.failure_mode(alert) is FailureMode.CRASHING for alert in of_unknown_age):
            return None
        return min((alert.since for alert in alerts if alert.since is not None), default=None)

    def _explain(self, incident: OpenIncident, members: list[AlertState], is_new: bool) -> None:
        """Updates the search for its cause, and its changes. Once found those are kept, as their evidence expires."""
        earlier = incident.inquiry
        has_blamed = earlier is not None and bool(earlier.assessment.blamed)
        if is_new or not has_blamed:
            incident.inquiry = certainty.inquiry_of(self._diagnoses, incident, members) or earlier
        if is_new or _may_find_better_changes(incident, is_first_inquiry=earlier is None):
            self._find_changes(incident, members, is_new)
        if is_new or incident.fleet_cause is None:
            incident.fleet_cause = fleet_cause.of_incident(self._index, incident, members)
        incident.changes = tuple(recent_changes.with_rival(self._cluster, row) for row in incident.changes)
        incident.more_changes = recent_changes.left_out(self._index, incident, members)

    def _find_changes(self, incident: OpenIncident, members: list[AlertState], is_new: bool) -> None:
        assessment = incident.inquiry.assessment if incident.inquiry else Assessment()
        began = incident.worsening.time if incident.worsening else incident.since
        changes, blamed = recent_changes.of_incident(self._index, assessment, incident.root, members, began)
        if changes or is_new:
            incident.changes, incident.blamed = changes, blamed

    def _measure(self, incident: OpenIncident, alerts: list[AlertState]) -> bool:
        """Updates the incident's impact, and returns whether that is now at its worst."""
        worst = incident.impact if incident.fired else None  # what was only pending is no part of its worst
        if worst is not None and not self._is_by_rule(alerts[0]):
            incident.losses = ()
            return False
        if going_on := [alert for alert in alerts if alert.resolves is None]:  # else the last word on them stands
            incident.losses = losses.losses_of(self._index, going_on)
            incident.outage = losses.outage_among(self._diagnoses, going_on) or incident.outage
            incident.impact = impact.at_worst(worst, incident.losses)
        return incident.impact is not worst

    def _weightiest(self, members: list[AlertState]) -> list[AlertState]:
        """Returns the alerts that show whom it affects and since when. A learned one is on a wide scope and window."""
        alerts = [member for member in members if not member.hint]
        return list(filter(self._is_by_rule, alerts)) or alerts or members

    def _is_by_rule(self, alert: AlertState) -> bool:
        return not alert.hint and not self._index.is_learned(alert)

    def in_order(self) -> list[tuple[OpenIncident, list[AlertState]]]:
        """Returns the open incidents as read, with their alerts: the most urgent first, those of hints alone last."""
        incidents = [
            (self.as_read(each), self.members(each)) for _, each in sorted(self._grouping.incidents.rows.items())
        ]
        return sorted(incidents, key=lambda each: self._rank(*each))

    def _rank(self, incident: OpenIncident, members: list[AlertState]) -> tuple[float, ...]:
        alerts = [member for member in members if not member.hint]
        if not alerts:
            is_weak = all(member.weak and self._is_root(member) for member in members)
            return 2, is_weak, -self._last_changed(incident, members), -len(members)
        is_pending = all(alert.fired is None for alert in alerts)
        weight = sum(1 + alert.serious for alert in alerts)
        is_history = all(map(self._has_long_ended, alerts))
        return is_pending, is_history, -SEVERITIES.index(severity_of(members)), -weight, incident.opened

    def _has_long_ended(self, alert: AlertState) -> bool:
        """Whether it is on a run that failed long ago. That fires until its Job is deleted, but nothing goes on."""
        is_of_a_run = self._index.failure_mode(alert) is FailureMode.RUN_FAILED
        return is_of_a_run and self._cluster.now - (alert.latest_onset or alert.began) > LONG_AGO

    def _last_changed(self, incident: OpenIncident, hints: list[AlertState]) -> float:
        times = [change.time for change in incident.changes]
        for known in map(self._cluster.objects.get, {incident.root, *(hint.subject for hint in hints)}):
            if known is not None and known.state is not None:
                write = known.state.writer
                times += (known.state.created or 0.0, write.time or 0.0 if write else 0.0)
        return max(times, default=0.0)


def namespaces_of(incident: OpenIncident, members: Iterable[AlertState]) -> tuple[str, ...]:
    """Returns each namespace that the incident touches or has touched. An alert on the cluster may touch many."""
    found = {*incident.namespaces, subject_of(incident.root).namespace}
    for member in members:
        found.update((subject_of(member.subject).namespace, *member.other_namespaces))
    return tuple(sorted(found - {""}))


def _told_by_every_alert(incident: OpenIncident) -> tuple[object, ...]:
    """Returns what each of its alerts says of an incident. The title has only the first losses, and how many follow."""
    losses_in_title = incident.losses[:_IN_A_TITLE], len(incident.losses), incident.outage
    return incident.inquiry, incident.changes, incident.more_changes, incident.recurs, losses_in_title


def _may_find_better_changes(incident: OpenIncident, is_first_inquiry: bool) -> bool:
    if incident.blamed:
        return False
    if is_first_inquiry or not incident.changes:
        return True
    return incident.inquiry is not None and bool(incident.inquiry.assessment.blamed)


def severity_of(members: Sequence[AlertState]) -> Severity:
    """Returns an incident's severity: that of its firing alerts, else of its pending ones, else of its hints."""
    alerts = [member for member in members if not member.hint]
    firing = [alert for alert in alerts if alert.fired is not None]
    return severity.highest(each.severity for each in firing or alerts or members)
