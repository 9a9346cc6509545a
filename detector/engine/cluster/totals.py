"""Events carry running totals. This turns them into what is new, so that a repeated observation is nothing."""

from typing import Any

from detector.config.values import HOUR
from detector.engine.state.tables import Table, Tables
from detector.observations.facts import Event

# Past any event's TTL. One that has repeated may come back after it, with its old count.
_KEPT_HOURS, _KEPT_HOURS_IF_REPEATED = 4, 24
_Total: Any = tuple[int, float, int]  # count, last seen, the hour in which to forget it


class Totals:
    def __init__(self, tables: Tables) -> None:
        self._table: Table[tuple[int, float, int]] = tables.open("events", _Total)
        self._by_hour: dict[int, list[str]] = {}
        for key, (_, _, hour) in self._table.rows.items():
            self._by_hour.setdefault(hour, []).append(key)

    def add(self, event: Event, now: float) -> tuple[int, float, float, float | None] | None:
        """How many occurrences are new, the times of the first and the last, and of the one before them if known."""
        key, count = f"{event.namespace}/{event.name}", event.count
        known = self._table.get(key)
        hour = int(now // HOUR) + 1 + (_KEPT_HOURS if count == 1 else _KEPT_HOURS_IF_REPEATED)
        if known is not None and count <= known[0]:
            if hour > known[2] + 1:  # still alive, so a later list must not make it new
                self._put(key, (known[0], known[1], hour), known[2])
            return None
        # The writer's clock may be wrong; the API server's bounds it on both sides.
        written = now if event.last is None else event.last
        floor = known[1] if known else event.created if count == 1 and event.created else 0.0
        last = min(now, max(written, floor))
        self._put(key, (count, last, hour), known[2] if known else None)
        if known is None:
            return count, last - max(0.0, written - (event.first or written)), last, None
        if last == known[1]:
            last = max(last, now) if written < known[1] else last
        new = count - known[0]
        return new, known[1] + (last - known[1]) / new, last, known[1]

    def _put(self, key: str, total: tuple[int, float, int], previous_hour: int | None) -> None:
        self._table.put(key, total)
        if total[2] != previous_hour:
            self._by_hour.setdefault(total[2], []).append(key)

    def expire(self, now: float) -> None:
        for hour in [hour for hour in self._by_hour if hour * HOUR <= now]:
            for key in self._by_hour.pop(hour):
                if (total := self._table.get(key)) and total[2] == hour:
                    self._table.drop(key)
