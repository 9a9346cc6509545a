"""Gives each alert its incident: that of its cause. The label of an alert that has been sent never changes."""

import hashlib
from collections.abc import Iterable

from detector.config.values import MINUTE
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.alerts.store import AlertNews
from detector.engine.base.index import Index
from detector.engine.base.keys import Key
from detector.engine.base.tables import Tables
from detector.engine.causes.diagnoses import Diagnoses, Revised
from detector.engine.causes.diagnosis import Cause, Diagnosis
from detector.engine.causes.timing import LONG_AGO, TOGETHER
from detector.engine.incidents.open_incident import OpenIncident, Worsening
from detector.engine.learners.wordings import are_alike

SETTLING = 15 * MINUTE  # what one cause brings in this time is one incident, and a recovery this long is believed
_RELAPSE = 5 * MINUTE  # a root that is back this soon after it recovered is the same outage


class Grouping:
    def __init__(self, diagnoses: Diagnoses, tables: Tables) -> None:
        self._diagnoses, self._index = diagnoses, diagnoses.index
        self.incidents = tables.open("incidents", OpenIncident)
        self._memberships = tables.open("memberships", str)  # the key of each alert's incident
        self.members = Index()  # alerts, by incident
        self._by_cause = Index()
        for incident in self.incidents.rows.values():
            for cause in incident.causes:
                self._by_cause.add(cause, incident.key)
        for alert_key, incident_key in self._memberships.rows.items():
            self.members.add(incident_key, alert_key)
        self._vacated: dict[Key, str] = {}  # pending incidents that have lost an alert in this tick, by root
        self._outlasting: set[str] = set()
        # Since the caller last emptied them:
        self.touched: set[str] = set()  # the caller marks these for the checkpoint
        self.rerooted: set[str] = set()
        self.merges: list[tuple[str, str]] = []  # an incident, and the one that it has become part of

    def incident_of(self, alert: AlertState) -> OpenIncident | None:
        """Returns the alert's incident. It has none only until it is assigned, or if that has failed."""
        return self.incidents.get(self._memberships.get(alert.key, ""))

    def alerts_of(self, incident: OpenIncident) -> list[AlertState]:
        return [self._index.alerts[key] for key in sorted(self.members.of(incident.key))]

    def update(self, news: AlertNews, revised: Revised) -> None:
        updated = [alert for key in news.updated if (alert := self._index.alerts.get(key))]
        for alert in updated:
            self.touch(alert)
        self.assign(
            revised, {*news.firing, *(alert.key for alert in updated if alert.key not in self._memberships.rows)}
        )

    def take_outlasting(self) -> set[str]:
        """Returns the alerts that have been found to go on, though their cause on another object is over."""
        keys, self._outlasting = self._outlasting, set()
        return keys

    def assign(self, revised: Revised, also: Iterable[str]) -> None:
        """Places the alerts that have a new diagnosis, and `also` those others."""
        alerts = [self._index.alerts[key] for key in {*revised, *also}]
        alerts.sort(key=lambda alert: (alert.opened, alert.key))
        # Incidents follow their alerts first, so that a root which is noticed late finds one and joins it.
        for alert in alerts:
            if alert.key in revised and (incident := self.incident_of(alert)):
                self._follow(incident, alert, revised[alert.key])
                self.touch(alert)
        for alert in alerts:
            if not alert.is_sent:
                self._move(alert, self._open_for(alert) or self._take_over(alert) or self._open(alert))
        self._vacated.clear()

    def touch(self, alert: AlertState) -> None:
        if incident := self.incident_of(alert):
            self.touched.add(incident.key)

    def _cause_of(self, alert: AlertState) -> Cause:
        return self._diagnoses.of(alert).cause

    # An incident goes where its alerts' cause does.

    def _follow(self, incident: OpenIncident, alert: AlertState, old: Diagnosis | None) -> None:
        diagnosis, root = self._diagnoses.of(alert), self._diagnoses.root_of(alert)
        if diagnosis.cause.id in incident.causes:
            return
        if not incident.fired:
            # No one knows of it yet, so its alerts can simply move. It stays for a better reason on the same root.
            if root == incident.root and self._open_for(alert) is None:
                self._reroot(incident, alert, keep=())
            return
        if not alert.is_sent:  # it was not sent with the others, and need not stay with them
            return
        if old and old.cause.is_inferred and not diagnosis.chain:
            incident.fellow_roots = (*incident.fellow_roots, alert.key)
        if old and old.cause.id in incident.causes and diagnosis.reaches_root_of(old, alert.key):
            if self._index.is_learned(alert):  # an early sign can be days older than the outage
                incident.began = max(incident.began, diagnosis.cause.began)
            self._reroot(incident, alert, keep=incident.causes)
        elif self._has_lost_its_root(incident):
            is_known_root = root == incident.root or diagnosis.cause.id in incident.fellow_roots
            if old and _was_seen_elsewhere(old) and not is_known_root:
                self._outlasting |= self.members.of(incident.key)
            else:
                self._reroot(incident, alert, keep=())

    def _has_lost_its_root(self, incident: OpenIncident) -> bool:
        return all(self._cause_of(member).id not in incident.causes for member in self.alerts_of(incident))

    def _reroot(self, incident: OpenIncident, alert: AlertState, keep: tuple[str, ...]) -> None:
        other = self._open_for(alert)
        self._set_causes(incident, (*keep, self._cause_of(alert).id))
        incident.root, incident.root_ended = self._diagnoses.root_of(alert), None
        self.rerooted.add(incident.key)
        if other is not None:
            self._merge(incident, other)

    def _merge(self, one: OpenIncident, other: OpenIncident) -> None:
        """Joins two incidents that have the same root. Later alerts take the id that people have known longest."""
        kept, gone = sorted((one, other), key=self._first_page)
        gone.merged_away = True
        if gone.fired:
            kept.merged += (gone.id, *gone.merged)
        self.merges.append((gone.key, kept.key))
        for alert in self.alerts_of(gone):
            self._move(alert, kept)

    def _first_page(self, incident: OpenIncident) -> tuple[bool, bool, float]:
        """Orders incidents by when they first paged. An incident of learned alerts alone has paged no one."""
        alerts = self.alerts_of(incident)
        return min((not alert.is_sent, self._index.is_learned(alert), alert.fired or 0.0) for alert in alerts)

    def _set_causes(self, incident: OpenIncident, causes: tuple[str, ...]) -> None:
        for cause in incident.causes:
            self._by_cause.remove(cause, incident.key)
        incident.causes = causes
        for cause in causes:
            self._by_cause.add(cause, incident.key)

    # Finding an alert its incident.

    def _move(self, alert: AlertState, incident: OpenIncident) -> None:
        if alert.key in incident.causes[-1:]:  # its root is back
            incident.root_ended = None
        self._leave(alert)
        self._join(alert, incident)

    def _leave(self, alert: AlertState) -> None:
        self.touch(alert)
        self.members.remove(self._memberships.get(alert.key, ""), alert.key)
        self._memberships.drop(alert.key)

    def _join(self, alert: AlertState, incident: OpenIncident) -> None:
        self.members.add(incident.key, alert.key)
        self._memberships.put(alert.key, incident.key)
        self.touch(alert)

    def _open_for(self, alert: AlertState) -> OpenIncident | None:
        """Returns the open incident of the alert's cause. If that cause has had several, it is the latest."""
        candidates = (self.incidents.rows[key] for key in self._by_cause.of(self._cause_of(alert).id))
        fitting = [incident for incident in candidates if self._is_same_outage(incident, alert)]
        return max(fitting, key=lambda incident: (incident.opened, incident.key), default=None)

    def _is_same_outage(self, incident: OpenIncident, alert: AlertState) -> bool:
        cause = self._cause_of(alert)
        if incident.key not in self.members:
            return False
        if incident.root_ended is not None and cause.began > incident.root_ended + _RELAPSE:
            return False
        is_late = incident.fired and cause.began > incident.began + SETTLING
        if is_late and cause.is_inferred:
            # Nothing shows that one fault of the root has lasted until now, unless its victims keep coming.
            others = (self._index.alerts[key] for key in self.members.of(incident.key) if key != alert.key)
            return any(_is_more_of_the_same(cause, self._cause_of(other)) for other in others)
        return cause.began - incident.began <= LONG_AGO

    def _take_over(self, alert: AlertState) -> OpenIncident | None:
        """Returns a pending incident that the alert's predecessor on the same root has left, so that its link lasts."""
        key = self._vacated.pop(self._diagnoses.root_of(alert), None)
        if key is None or key in self.members:
            return None
        incident = self.incidents.rows[key]
        self._set_causes(incident, (self._cause_of(alert).id,))
        return incident

    def _open(self, alert: AlertState) -> OpenIncident:
        cluster, cause, root = self._index.cluster, self._cause_of(alert), self._diagnoses.root_of(alert)
        id = self._unused_id(f"{cluster.name}|{root}|{alert.name}|{cluster.now}")
        incident = OpenIncident(id, id, root, cluster.now, cause.began)
        self.incidents.put(id, incident)
        self._set_causes(incident, (cause.id,))
        return incident

    def _unused_id(self, seed: str) -> str:
        id = _id_from(seed)
        while id in self.incidents.rows:  # two troubles of one object, at one moment
            id = _id_from(id)
        return id

    # Other turns in the life of an alert or an incident.

    def renew(self, incident: OpenIncident, worsening: Worsening) -> None:
        """Gives the incident a new id. The old one joins those that were merged into it."""
        incident.merged, incident.worsening = (incident.id, *incident.merged), worsening
        incident.id = self._unused_id(f"{incident.id}|{self._index.cluster.now}")
        self.touched.add(incident.key)

    def replace(self, alert: AlertState, successor: AlertState) -> None:
        if incident := self.incident_of(alert):
            self._leave(alert)
            self._join(successor, incident)

    def remove(self, alert: AlertState) -> None:
        incident = self.incident_of(alert)
        if incident is None:
            return
        self._leave(alert)
        if not incident.fired:
            self._vacated[incident.root] = incident.key
        elif alert.key in incident.causes[-1:]:
            incident.root_ended = self._index.cluster.now
        elif self._index.is_learned(alert):
            # The next alert of this name on its subject may be about anything, and must not lead this incident away.
            self._set_causes(incident, tuple(cause for cause in incident.causes if cause != alert.key))

    def close(self, incident: OpenIncident) -> None:
        """Drops the incident. Any hints that are left go on in incidents of their own."""
        self._set_causes(incident, ())
        for hint in self.alerts_of(incident):
            self._move(hint, self._open_for(hint) or self._open(hint))
        self.incidents.drop(incident.key)


def _was_seen_elsewhere(old: Diagnosis) -> bool:
    """Whether the cause was a fault seen on another object. An inferred one lapses as its other victims recover."""
    return bool(old.chain) and not old.cause.is_inferred


def _is_more_of_the_same(cause: Cause, earlier: Cause) -> bool:
    return abs(cause.began - earlier.began) <= TOGETHER and are_alike(cause.error, earlier.error)


def _id_from(seed: str) -> str:
    return hashlib.blake2s(seed.encode(errors="replace"), digest_size=5).hexdigest()
