"""Gives an incident a new id when it is much worse than what people were told of.

People silence and acknowledge an incident by its id, on what they have read of it. So each incident that has fired has
a known extent: the worst that it reached while its cause was playing out. What goes far beyond that is sent anew.
A new id settles in its turn, but takes in neither a further outage nor a higher severity: it may be silenced already.
"""

from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from detector.config.values import MINUTE
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.alerts.store import LASTING, RETRY, AlertNews, AlertStore
from detector.engine.base.failures import Failures
from detector.engine.base.keys import Key
from detector.engine.base.tables import Tables
from detector.engine.base.timers import Timers
from detector.engine.causes.diagnoses import Diagnoses
from detector.engine.evaluation.cases import Cases
from detector.engine.incidents import extent, scale_ups
from detector.engine.incidents.extent import Extent
from detector.engine.incidents.grouping import SETTLING, Grouping
from detector.engine.incidents.incidents import Incidents
from detector.engine.incidents.known_extent import Excess, KnownExtent
from detector.engine.incidents.open_incident import Growth, OpenIncident, Worsening
from detector.engine.incidents.scale_ups import Added
from detector.engine.paging import severity
from detector.observations.facts import TICK

_FOUND_LATE = 5 * MINUTE  # a trouble that was found old shows all of itself within one crash back-off
_CHECK_EVERY = 30.0  # a loss can grow with no change to any alert, as when a healthy pod is deleted
_MOSTLY_DOWN_FOR = 5 * MINUTE  # one more pod can tip the balance, so a restart or a slow start must not

_BySubject = Mapping[Key, list[AlertState]]


class Escalation:
    def __init__(
        self,
        alerts: AlertStore,
        cases: Cases,
        diagnoses: Diagnoses,
        grouping: Grouping,
        incidents: Incidents,
        tables: Tables,
        failures: Failures,
    ) -> None:
        self._alerts, self._index, self._cluster, self._cases = alerts, alerts.index, alerts.index.cluster, cases
        self._diagnoses, self._grouping, self._incidents, self._failures = diagnoses, grouping, incidents, failures
        self._known = tables.open("known-extents", KnownExtent)  # by incident
        self.timers = Timers(tables, "escalation-timers")

    def update(self, news: AlertNews) -> None:
        """Checks each incident that is due, or that is about to send an alert."""
        self._take_merges()
        now, grouping = self._cluster.now, self._grouping
        sending = (grouping.incident_of(self._index.alerts[key]) for key in news.firing)
        keys = {incident.key for incident in sending if incident and not self._can_wait(incident)}
        due = keys.union(self.timers.take(now)) & grouping.members.keys()
        # New incidents come first, so that an old one does not repeat what they are about to tell.
        for key in sorted(due, key=lambda key: (key in self._known.rows, key)):
            try:
                self._check(grouping.incidents.rows[key], news)
            except Exception:
                self._failures.note("escalation", key)
                self.timers.no_later_than(key, now + RETRY)

    def _can_wait(self, incident: OpenIncident) -> bool:
        """Whether it is so large that only its timer has it checked."""
        return incident.key in self._known.rows and incident.key in self._incidents.throttle.cooldowns

    def _take_merges(self) -> None:
        for gone, kept in self._grouping.merges:
            if (known := self._known.get(gone)) is None:
                continue
            if other := self._known.get(kept):
                known.widen(other.subjects)
                known.settles = max(known.settles, other.settles)
            self.forget(gone)
            self._known.put(kept, known)
            self.timers.set(kept, self._cluster.now + _CHECK_EVERY)
        self._grouping.merges.clear()

    def forget(self, key: str) -> None:
        self._known.drop(key)
        self.timers.cancel(key)

    def _check(self, incident: OpenIncident, news: AlertNews) -> None:
        now, members = self._cluster.now, self._grouping.alerts_of(incident)
        for alert in members:
            self._alerts.check_severity(alert, news)
        alerts = extent.by_subject(each for each in members if extent.counts(self._index, each))
        known = self._known.get(incident.key) or self._first_extent(incident, alerts)
        if known is None:
            return
        self.timers.set(incident.key, now + _CHECK_EVERY)
        if now < known.settles:
            self.timers.no_later_than(incident.key, known.settles)

        stored = known.copy()
        added = self._follow_scale_ups(known, alerts)
        feared = {key: extent.feared(self._index, self._cases, its, added[key]) for key, its in alerts.items()}
        if now < known.settles + TICK:
            known.widen(self._expected(known, alerts, feared))
        else:
            late = {key: feared[key] for key, its in alerts.items() if _was_noticed_late(known, its)}
            known.widen(self._expected(known, alerts, late))
            known.ease(feared, now)
        excess = known.exceeded_by({key: self._own_share(incident, known, alerts[key], added[key]) for key in alerts})
        since = self._lasted_since(known, excess, alerts)
        if excess is not None and since is not None:
            self._escalate(incident, excess, alerts, since, news)
            self._settle_anew(known, alerts)
        if known != stored:
            self._known.touch(incident.key)

    def _first_extent(self, incident: OpenIncident, alerts: _BySubject) -> KnownExtent | None:
        firing = [alert for its in alerts.values() for alert in its if alert.fired is not None]
        if not firing:  # learned alerts alone have paged no one
            return None
        known = KnownExtent(max(min(alert.began for alert in firing) + SETTLING, self._cluster.now + _FOUND_LATE))
        self._known.put(incident.key, known)
        return known

    def _follow_scale_ups(self, known: KnownExtent, subjects: Iterable[Key]) -> dict[Key, Added]:
        followed = {key: scale_ups.follow(self._cluster, key, known.sizes.get(key)) for key in subjects}
        known.sizes = {key: size for key, (size, _) in followed.items() if size is not None}
        return {key: added for key, (_, added) in followed.items()}

    def _expected(self, known: KnownExtent, alerts: _BySubject, feared: Mapping[Key, Extent]) -> Mapping[Key, Extent]:
        """Returns as much of the extents as an id that is still settling takes in."""
        if known.outages is None:
            return feared
        outages, highest, expected = set(known.outages), known.severity, {}
        for subject, reached in feared.items():
            causes = {step.key for alert in alerts[subject] for step in self._diagnoses.of(alert).chain}
            follows_from_an_outage = not outages.isdisjoint(causes)
            no_higher = severity.lowest((reached.severity, highest))
            expected[subject] = replace(reached, is_down=reached.is_down and follows_from_an_outage, severity=no_higher)
        return expected

    def _settle_anew(self, known: KnownExtent, alerts: _BySubject) -> None:
        """Makes all that the incident has reached the known extent of its new id."""
        feared = {subject: extent.feared(self._index, self._cases, its) for subject, its in alerts.items()}
        known.outages = tuple(key for key in feared if feared[key].is_down and not known.of(key).is_down)
        known.settles, known.worse_since, known.mostly_down_since = self._cluster.now + SETTLING, None, None
        known.widen(feared)
        known.sizes = {}
        self._follow_scale_ups(known, alerts)

    def _lasted_since(self, known: KnownExtent, excess: Excess | None, alerts: _BySubject) -> float | None:
        """Times the excess, and returns when it began once it has lasted long enough to be told."""
        now = self._cluster.now
        if excess is None:
            known.worse_since = known.mostly_down_since = None
            return None
        if excess.growth is Growth.MOSTLY_DOWN:
            known.worse_since = None
            since = known.mostly_down_since = known.mostly_down_since or now
            wait = _MOSTLY_DOWN_FOR
        else:
            since = known.worse_since = known.worse_since or now
            wait = LASTING
        # An alert that is about to be sent has done its waiting, and should not go out under the old id first.
        is_being_sent = any(_is_about_to_be_sent(alerts[subject]) for subject in excess.worse_off)
        return since if is_being_sent or now - since >= wait else None

    def _own_share(
        self, incident: OpenIncident, known: KnownExtent, alerts: Sequence[AlertState], added: Added
    ) -> Extent:
        """Returns the extent of one subject, less any further loss that a newer incident on it has reported."""
        proved, before = extent.proved(self._index, self._cases, alerts, added), known.of(alerts[0].subject)
        stays_down = proved.is_down and before.is_down  # it cannot be more down, however many pods it is scaled to
        if stays_down or self._has_newer_incident(incident, alerts):
            return replace(before, severity=proved.severity)
        return proved

    def _has_newer_incident(self, incident: OpenIncident, alerts: Sequence[AlertState]) -> bool:
        began = max(alert.began for alert in alerts)
        for other in self._index.alerts_on(alerts[0].subject):
            theirs = self._grouping.incident_of(other)
            if theirs is None or theirs is incident or theirs.key not in self._known.rows:
                continue
            if other.serious and other.began > began and extent.shows_a_loss(self._index, other):
                return True
        return False

    def _escalate(
        self, incident: OpenIncident, excess: Excess, alerts: _BySubject, time: float, news: AlertNews
    ) -> None:
        """Sends what is worse off, and the incident's primary alert, under a new id."""
        subjects = [excess.subject] if excess.subject else alerts
        failing = sum(extent.proved(self._index, self._cases, alerts[subject]).failing for subject in subjects)
        worsening = Worsening(excess.growth, excess.subject, failing, excess.failing_before, time, incident.id)
        self._grouping.renew(incident, worsening)
        members = self._incidents.members(incident)
        incident.inquiry, incident.blamed = None, 0  # what made it worse is a new question
        for alert in members:
            is_worse_off = alert.subject in excess.worse_off
            is_news = is_worse_off or alert.key == incident.primary_alert
            if is_news and alert.is_sent and alert.resolves is None:
                # One that is about to turn critical does so now, or it would take yet another id.
                self._alerts.send_anew(alert, alert.severity if alert.critical_since is None else "critical", news)
            if is_worse_off and alert.key in news.resent:
                self._alerts.lead_with_new_cases(alert, time - SETTLING, time, news)


def _was_noticed_late(known: KnownExtent, alerts: Sequence[AlertState]) -> bool:
    """Whether the alerts' subject is new to the incident, though its trouble began while that was settling."""
    if alerts[0].subject in known.subjects:
        return False
    return all(alert.began <= known.settles for alert in alerts)


def _is_about_to_be_sent(alerts: Iterable[AlertState]) -> bool:
    return any(alert.fired is not None and not alert.is_sent for alert in alerts)
