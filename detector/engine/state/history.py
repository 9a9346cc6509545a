"""What is over, kept for the incident view and for "has this been seen before?"."""

import math
from collections.abc import Iterator
from typing import Any, Generic, TypeVar

from detector.config.values import DAY
from detector.engine.state.tables import Table, Tables

V = TypeVar("V")

KEPT_FOR = 7 * DAY
KEPT_ENTRIES = 2000


class History(Generic[V]):
    """Entries in the order they were added. Unless `whole`, old ones go."""

    def __init__(self, tables: Tables, name: str, entry_type: type[V], whole: bool) -> None:
        row_type: Any = tuple[float, entry_type]  # type: ignore[valid-type]
        self._table: Table[tuple[float, V]] = tables.open(name, row_type)
        self._whole = whole
        self._first = min(map(int, self._table.rows), default=0)

    def add(self, now: float, entry: V) -> None:
        self._table.put(str(self._first + len(self._table.rows)), (now, entry))
        self.trim(-math.inf)

    def trim(self, now: float) -> None:
        rows = self._table.rows
        while rows and not self._whole and (len(rows) > KEPT_ENTRIES or rows[str(self._first)][0] < now - KEPT_FOR):
            self._table.drop(str(self._first))
            self._first += 1

    def __iter__(self) -> Iterator[V]:
        rows = self._table.rows
        return (rows[str(number)][1] for number in range(self._first, self._first + len(rows)))
