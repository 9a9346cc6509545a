"""What is over, kept for the incident view and for "has this been seen before?"."""

import math
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

from detector.config.values import DAY
from detector.engine.base.tables import Table, Tables

V = TypeVar("V")

KEPT_FOR = 7 * DAY
KEPT_ENTRIES = 2000


class History(Generic[V]):
    """Entries in the order they were added. With `whole`, none expires."""

    def __init__(
        self, tables: Tables, name: str, entry_type: type[V], whole: bool, dropped: Callable[[V], None] | None = None
    ) -> None:
        row_type: Any = tuple[float, entry_type]  # type: ignore[valid-type]
        self._table: Table[tuple[float, V]] = tables.open(name, row_type)
        self._whole, self._dropped = whole, dropped
        self._first = min(map(int, self._table.rows), default=0)

    def add(self, now: float, entry: V) -> None:
        self._table.put(str(self._first + len(self._table.rows)), (now, entry))
        self.trim(-math.inf)

    def trim(self, now: float) -> None:
        rows = self._table.rows
        while rows and not self._whole:
            added, oldest = rows[str(self._first)]
            if len(rows) <= KEPT_ENTRIES and added >= now - KEPT_FOR:
                return
            self._table.drop(str(self._first))
            self._first += 1
            if self._dropped is not None:
                self._dropped(oldest)

    def added_since(self, moment: float) -> Iterator[V]:
        """Yields the entries that were added since then, the latest first."""
        for number in reversed(range(self._first, self._first + len(self._table.rows))):
            added, entry = self._table.rows[str(number)]
            if added < moment:
                return
            yield entry

    def __iter__(self) -> Iterator[V]:
        rows = self._table.rows
        return (rows[str(number)][1] for number in range(self._first, self._first + len(rows)))
