"""The table of changes: what was done to objects, by whom and when."""

from bisect import bisect_left, insort
from collections.abc import Iterator
from enum import StrEnum
from typing import Any

from msgspec import Struct

from detector.config.values import DAY
from detector.engine.base.clock import Time
from detector.engine.base.keys import Key
from detector.engine.base.tables import Table, Tables

CONTROL_PLANE = "control-plane"  # `old`, in the deletion of such a node
KEPT_FOR = 8 * DAY  # so that a weekly habit shows
_FOR_EACH_OBJECT = 24  # an autoscaler's work on one workload must not push out the rest
_MOST_OBJECTS = 10_000


class ChangeType(StrEnum):
    """What sort of thing was done to an object. The values are stored."""

    CREATED = "creation"
    DELETING = "deletion-request"  # finalizers hold it yet
    DELETED = "deletion"
    SCALED = "scaling"
    ROLLOUT = "rollout"  # a field of a pod template
    EDITED = "edit"
    CORDONED = "cordon"
    UPGRADED = "upgrade"
    REBOOTED = "reboot"


class ChangeRow(Struct, gc=False, omit_defaults=True):
    time: Time
    key: Key
    type: ChangeType
    field: str = ""  # "replicas", "image of container main"
    old: str = ""  # both are empty where the values may not leave the watcher
    new: str = ""
    writer: str = ""  # the field manager; unknown for a deletion
    created: float | None = None  # as the object itself says
    owner: Key = ""  # of the object, which a deletion takes with it
    labels: dict[str, str] = {}  # of a deleted workload's pods, by which a Service had selected them
    planned: bool = False  # a deleted node had been cordoned, tainted for removal, or was a spot node


_Rows: Any = list[ChangeRow]


class ChangeLog:
    def __init__(self, tables: Tables, whole: bool) -> None:
        """Opens the table. With `whole`, no row expires."""
        self._table: Table[list[ChangeRow]] = tables.open("changes", _Rows)
        self._whole = whole
        self._index()

    def _index(self) -> None:
        """Builds the index by type anew. A row that has been dropped stays in it until then."""
        self._by_type: dict[ChangeType, list[ChangeRow]] = {type: [] for type in ChangeType}
        for row in sorted(self, key=in_order):
            self._by_type[row.type].append(row)

    def __iter__(self) -> Iterator[ChangeRow]:
        return (row for rows in self._table.rows.values() for row in rows)

    def add(self, row: ChangeRow) -> None:
        rows = self._table.get(row.key) or []
        if row in rows[-_FOR_EACH_OBJECT:]:
            return
        rows.append(row)
        if len(rows) > _FOR_EACH_OBJECT and not self._whole:
            rows.remove(_least_telling(rows))
        self._table.put(row.key, rows)
        insort(self._by_type[row.type], row, key=in_order)
        if len(self._table.rows) > _MOST_OBJECTS and not self._whole:
            self._drop_stalest(_MOST_OBJECTS // 10)

    def of(self, key: Key) -> list[ChangeRow]:
        """Returns the object's changes, the oldest first."""
        return self._table.get(key) or []

    def of_type(self, type: ChangeType, since: float) -> list[ChangeRow]:
        """Returns all changes of this type since that time, the oldest first."""
        rows = self._by_type[type]
        recent = rows[bisect_left(rows, since, key=lambda row: row.time) :]
        return [row for row in recent if any(row is kept for kept in reversed(self.of(row.key)))]

    def trim(self, now: float) -> list[Key]:
        """Returns the objects whose rows have gone."""
        if self._whole:
            return []
        stale = [key for key, rows in self._table.rows.items() if rows[-1].time < now - KEPT_FOR]
        for key in stale:
            self._table.drop(key)
        self._index()
        return stale

    def _drop_stalest(self, count: int) -> None:
        for key in sorted(self._table.rows, key=lambda key: in_order(self.of(key)[-1]))[:count]:
            self._table.drop(key)
        self._index()


def in_order(row: ChangeRow) -> tuple[float, Key]:
    return row.time, row.key


def _least_telling(rows: list[ChangeRow]) -> ChangeRow:
    """Returns the oldest ordinary scaling, of which there can be hundreds a day, else the oldest row."""
    ordinary = (row for row in rows[:-1] if row.type == ChangeType.SCALED and "0" not in (row.old, row.new))
    return next(ordinary, rows[0])
