"""Remembers incidents as they were told at their worst, for the incident view and for "has this been seen before?"."""

from collections import deque
from collections.abc import Iterable

from msgspec.structs import replace

from detector.engine.base.history import History
from detector.engine.base.tables import Tables
from detector.engine.incidents.archive import Archive
from detector.engine.incidents.ended_alerts import Ended, EndedAlerts
from detector.engine.incidents.open_incident import OpenIncident
from detector.engine.incidents.register import Register
from detector.engine.model.cluster import Cluster
from detector.engine.output import Alert, Incident, Subject
from detector.engine.paging import severity


class IncidentHistory:
    """Has the last week's incidents at hand, and hands each to the archive as it closes."""

    def __init__(self, cluster: Cluster, register: Register, tables: Tables, keep_history: bool) -> None:
        self.archive = Archive(cluster, register, tables, keep_history)
        self.ended_alerts = EndedAlerts(tables, keep_history)
        self._at_worst = tables.open("incidents-at-worst", Incident)  # of the open ones
        self._closed = History(tables, "closed", Incident, keep_history, dropped=self._forget)
        self._by_cause: dict[tuple[Subject, str], deque[float]] = {}  # when each closed, the oldest first
        for incident in self._closed:
            self._note(incident)

    def start_archive(self, resolved: Iterable[Alert]) -> None:
        """Fills the archive from the last week's incidents and alerts, if the state is of a release that had none."""
        if self.archive.has_begun or self.ended_alerts:
            return
        by_id: dict[str, list[Alert]] = {}
        for alert in resolved:
            by_id.setdefault(alert.labels.get("incident", ""), []).append(alert)
        for incident in self._closed:
            alerts = (alert for id in (incident.id, *incident.merged) for alert in by_id.pop(id, ()))
            self.archive.add(incident, Ended(tuple(alerts)))
        for alerts_of_open_incident in by_id.values():
            for alert in alerts_of_open_incident:
                self.ended_alerts.add(alert)

    def remember(self, incident: OpenIncident, told: Incident, is_at_its_worst: bool) -> None:
        """Keeps the account of an open incident that has the most alerts, and the deepest root."""
        known = self._at_worst.get(incident.key)
        if known is None:
            self._at_worst.put(incident.key, told)
            return
        if told.root == known.root:
            is_as_bad = is_at_its_worst and _size(told) == _size(known)
            account = told if is_as_bad or _size(told) > _size(known) else known
            if is_as_bad and (told.changes, told.confident) == (known.changes, known.confident):
                account = replace(account, probable_cause=known.probable_cause)  # a later one may be of the repair
        else:  # a deeper root is the better one; that of what was left once the root had recovered is not
            account = told if len(incident.causes) > 1 else known
        firing, pending = max(_size(told), _size(known))
        worst = severity.highest((told.severity, known.severity))
        account = replace(account, severity=worst, firing=firing, pending=pending, impact=told.impact)
        account = replace(account, began=told.began, namespaces=tuple(sorted({*known.namespaces, *told.namespaces})))
        self._at_worst.put(incident.key, replace(account, id=told.id, merged=told.merged))

    def close(self, incident: OpenIncident, now: float) -> None:
        known = self._at_worst.get(incident.key)
        self._at_worst.drop(incident.key)
        if known is not None and not incident.merged_away:
            closed = replace(known, id=incident.id, merged=incident.merged, closed=now, firing=0, pending=0, hints=0)
            self._note(closed)
            self._closed.add(now, closed)
            self.archive.add(closed, self.ended_alerts.take((closed.id, *closed.merged)))

    def trim(self, now: float) -> None:
        self._closed.trim(now)
        self.archive.trim(now)

    def latest_first(self) -> list[Incident]:
        return list(self._closed)[::-1]

    def like(self, root: Subject, alertname: str) -> tuple[int, float | None]:
        """Returns how many closed incidents had this alert on this root, and when the last of them closed."""
        times = self._by_cause.get((root, alertname))
        return (len(times), times[-1]) if times else (0, None)

    def _note(self, incident: Incident) -> None:
        self._by_cause.setdefault(_cause_of(incident), deque()).append(incident.closed or incident.opened)

    def _forget(self, incident: Incident) -> None:
        times = self._by_cause[_cause_of(incident)]
        times.popleft()
        if not times:
            del self._by_cause[_cause_of(incident)]


def _cause_of(incident: Incident) -> tuple[Subject, str]:
    return incident.root, incident.chain[0].trouble


def _size(incident: Incident) -> tuple[int, int]:
    return incident.firing, incident.pending
