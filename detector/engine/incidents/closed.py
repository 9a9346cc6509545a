"""Incidents that are over, for the incident view and for "has this been seen before?"."""

from collections import deque

from detector.engine.base.history import History
from detector.engine.base.tables import Tables
from detector.engine.output import Incident, Subject


class ClosedIncidents:
    def __init__(self, tables: Tables, keep_history: bool) -> None:
        self._history = History(tables, "closed", Incident, keep_history, dropped=self._forget)
        self._by_cause: dict[tuple[Subject, str], deque[float]] = {}  # when each closed, the oldest first
        for incident in self._history:
            self._note(incident)

    def add(self, now: float, incident: Incident) -> None:
        self._note(incident)
        self._history.add(now, incident)

    def trim(self, now: float) -> None:
        self._history.trim(now)

    def latest_first(self) -> list[Incident]:
        return list(self._history)[::-1]

    def like(self, root: Subject, alertname: str) -> tuple[int, float | None]:
        """How many had this root with this trouble, and when the last of them closed."""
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
    if incident.chain:
        return incident.root, incident.chain[0].trouble
    # The first release kept no chain. Its first line of evidence starts with the name of the root's alert.
    return incident.root, "".join(incident.evidence[:1]).partition(":")[0]
