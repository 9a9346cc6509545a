"""The resolved alerts of incidents that are still open, which go into the archive with them."""

from collections import Counter
from collections.abc import Iterable, Set
from typing import NamedTuple

from msgspec import Struct

from detector.engine.base.index import Index
from detector.engine.base.tables import Tables
from detector.engine.output import Alert

# An alert takes about 2 kB. One incident that flaps for weeks must leave room for those of the others.
MOST_FOR_AN_ID = 1000
MOST_IN_ALL = 4000


class Ended(NamedTuple):
    alerts: tuple[Alert, ...]
    left_out: int = 0
    namespaces: tuple[str, ...] = ()  # of those that were left out


class _LeftOut(Struct, frozen=True):
    count: int = 0
    namespaces: tuple[str, ...] = ()


class EndedAlerts:
    def __init__(self, tables: Tables, whole: bool) -> None:
        """Opens the tables. With `whole`, no alert is left out."""
        self._alerts = tables.open("ended-alerts", Alert)  # by "id|number"
        self._left_out = tables.open("ended-alerts-left-out", _LeftOut)  # by id
        self._whole = whole
        self._counts: Counter[str] = Counter()
        self._namespaces = Index()
        for alert in self._alerts.rows.values():
            self._note(alert)

    def __bool__(self) -> bool:
        return bool(self._counts)

    def add(self, alert: Alert) -> None:
        id = alert.labels.get("incident", "")
        has_room = self._counts[id] < MOST_FOR_AN_ID and len(self._alerts.rows) < MOST_IN_ALL
        is_first = not self._counts[id]  # so that every page is remembered
        if has_room or is_first or self._whole:
            self._alerts.put(f"{id}|{self._counts[id]}", alert)
            self._note(alert)
            return
        before = self._left_out.get(id, _LeftOut())
        namespaces = {*before.namespaces, alert.labels.get("namespace", "")}
        self._left_out.put(id, _LeftOut(before.count + 1, tuple(sorted(namespaces))))

    def _note(self, alert: Alert) -> None:
        id = alert.labels.get("incident", "")
        self._counts[id] += 1
        self._namespaces.add(id, alert.labels.get("namespace", ""))

    def of(self, ids: tuple[str, ...]) -> Ended:
        """Returns the alerts that were sent with any of these ids."""
        alerts = tuple(self._alerts.rows[f"{id}|{number}"] for id in ids for number in range(self._counts[id]))
        left_out = [self._left_out.get(id, _LeftOut()) for id in ids]
        namespaces = tuple(namespace for each in left_out for namespace in each.namespaces)
        return Ended(alerts, sum(each.count for each in left_out), namespaces)

    def namespaces(self, ids: Iterable[str]) -> set[str]:
        found: set[str] = set()
        for id in ids:
            if id in self._counts:
                found.update(self._namespaces.of(id), self._left_out.get(id, _LeftOut()).namespaces)
        return found

    def take(self, ids: tuple[str, ...]) -> Ended:
        ended = self.of(ids)
        for id in ids:
            self._drop(id)
        return ended

    def keep_only(self, ids: Set[str]) -> None:
        for id in self._counts.keys() - ids:
            self._drop(id)

    def _drop(self, id: str) -> None:
        for number in range(self._counts.pop(id, 0)):
            self._alerts.drop(f"{id}|{number}")
        self._left_out.drop(id)
        self._namespaces.pop(id, None)
