"""Deadlines in stream time."""

import heapq
import math

from detector.engine.base.clock import Time
from detector.engine.base.tables import Table, Tables


class Timers:
    """At most one deadline for each key. `due` is never later than the earliest of them."""

    def __init__(self, tables: Tables, name: str) -> None:
        self._table: Table[float] = tables.open(name, Time)
        self._table.after_shift.append(self._rebuild)
        self._rebuild()

    def _rebuild(self) -> None:
        self._heap = sorted((due, key) for key, due in self._table.rows.items())
        self.due = self._heap[0][0] if self._heap else math.inf

    def set(self, key: str, due: float) -> None:
        if due == math.inf:
            self.cancel(key)
        elif self._table.get(key) != due:
            self._put(key, due)

    def no_later_than(self, key: str, due: float) -> None:
        if due < self._table.get(key, math.inf):
            self._put(key, due)

    def _put(self, key: str, due: float) -> None:
        self._table.put(key, due)
        heapq.heappush(self._heap, (due, key))
        if due < self.due:
            self.due = due
        if len(self._heap) > 2 * len(self._table.rows) + 1000:  # mostly replaced deadlines
            self._rebuild()

    def cancel(self, key: str) -> None:
        if key in self._table.rows:
            self._table.drop(key)

    def __contains__(self, key: str) -> bool:
        return key in self._table.rows

    def deadline(self, key: str) -> float | None:
        return self._table.get(key)

    def keys(self) -> list[str]:
        return list(self._table.rows)

    def take(self, now: float) -> list[str]:
        """Removes and returns the keys whose deadline has come."""
        if self.due > now:
            return []
        heap, keys = self._heap, []
        while heap and heap[0][0] <= now:
            due, key = heapq.heappop(heap)
            if self._table.get(key) == due:
                self._table.drop(key)
                keys.append(key)
        self.due = heap[0][0] if heap else math.inf
        return keys
