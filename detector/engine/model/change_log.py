"""The table of changes: what was done to objects, by whom and when."""

from bisect import bisect_left, bisect_right, insort
from collections import Counter
from collections.abc import Iterator, Set
from enum import StrEnum
from typing import Any

from msgspec import Struct

from detector.config.values import DAY
from detector.engine.base.clock import Time
from detector.engine.base.index import CompactIndex, Index
from detector.engine.base.keys import Key, name_of, namespace_key, namespace_of
from detector.engine.base.tables import Table, Tables
from detector.engine.model.remains import Remains
from detector.observations.facts import Applier, Match

CONTROL_PLANE = "control-plane"  # `old`, in the deletion of such a node
KEPT_FOR = 8 * DAY  # so that a weekly habit shows
_FOR_EACH_OBJECT = 24  # an autoscaler's work on one workload must not push out the rest
_MOST_OBJECTS = 10_000
_ROOM_MADE = _MOST_OBJECTS // 10  # at a time, as choosing what to drop takes a look at all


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


_OF_EXISTENCE = (ChangeType.CREATED, ChangeType.DELETED)


class Circle(StrEnum):
    """A sort of set that a change can apply to, and what names one such set. The values are stored."""

    ACCOUNT = "account"  # the pods that run as "namespace/name", where either may be "*"
    USERS = "users"  # likewise, as users of a custom kind
    TARGET = "target"  # one object, by key
    SELECTED = "selected"  # the pods of a namespace that a selector admits
    NAMESPACE = "namespace"
    REQUESTS = "requests"  # whatever asks the API server for a resource
    KIND = "kind"
    DEFAULT = "default"  # whatever names no class of this kind
    NODE_LABEL = "node-label"  # the pods that are placed by "key", or by "key=value"
    NODES = "nodes"  # the pods that could run on the changed node


class Audience(Struct, frozen=True, gc=False, omit_defaults=True):
    """One set of objects that a change applied to."""

    circle: Circle
    name: str = ""
    match: Match = Match()
    by_way_of: Key = ""  # a binding


def circle_entry(circle: Circle, name: str) -> str:
    return f"|circle|{circle}|{name}"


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
    planned: bool = False  # a deleted node had been cordoned, tainted for removal or emptied, or was a spot node
    remains: Remains = Remains()  # of a deleted workload
    aspect: str = ""  # the field as the kind's row calls it: "image", "key", "label"
    part: str = ""  # which one of those: a variable's name, a label's key
    digests: tuple[int | None, int | None] = (None, None)  # of the old and the new value
    applied_to: tuple[Audience, ...] = ()  # before or after the change, besides the objects that name this one
    applier: Applier | None = None
    cause: str = ""  # its kubernetes.io/change-cause
    chart: str = ""  # the chart and version that the write brought, if its labels show a new one
    version: str = ""  # likewise, the application's version
    rival: str = ""  # the writer with whom this one keeps undoing each other
    fields_left_out: int = 0  # that the same write changed too, and that have no row

    @property
    def is_restart(self) -> bool:
        return self.type == ChangeType.ROLLOUT and not self.field and not self.new

    def concerns_the_same(self, other: "ChangeRow") -> bool:
        """Returns whether two rows of one object are of the same field, or both of its existence."""
        if self.type in _OF_EXISTENCE:
            return other.type in _OF_EXISTENCE
        return self.field == other.field and self.type == other.type

    def undoes(self, earlier: "ChangeRow") -> bool:
        """Returns whether this row is known to have put back what an earlier one of its field had changed."""
        if self.type in _OF_EXISTENCE:
            return self.type != earlier.type
        was = earlier.old, earlier.digests[0]
        return was != ("", None) and was == (self.new, self.digests[1])


_Rows: Any = list[ChangeRow]


class ChangeLog:
    def __init__(self, tables: Tables, whole: bool) -> None:
        """Opens the table. With `whole`, no row expires."""
        self._table: Table[list[ChangeRow]] = tables.open("changes", _Rows)
        self._whole = whole
        self._index()

    def _index(self) -> None:
        """Builds the indexes anew. An object whose row has been dropped stays in its circles until then."""
        self._by_circle: dict[tuple[Circle, str], set[Key]] = {}  # the keys of changed objects
        self._by_namespace, self._by_name = Index(), CompactIndex()  # likewise
        self.full: set[Key] = set()  # the objects that may have lost rows
        for key in self._table.rows:
            self._index_key(key)
        self._by_type: dict[ChangeType, list[ChangeRow]] = {type: [] for type in ChangeType}
        self._by_time = sorted(self, key=in_order)
        for row in self._by_time:
            self._by_type[row.type].append(row)
            self._index_circles(row)

    def _index_key(self, key: Key) -> None:
        self._by_namespace.add(namespace_of(key), key)
        self._by_name.add(name_of(key), key)
        if len(self.of(key)) >= _FOR_EACH_OBJECT and not self._whole:
            self.full.add(key)

    def _index_circles(self, row: ChangeRow) -> None:
        for audience in row.applied_to:
            self._by_circle.setdefault((audience.circle, audience.name), set()).add(row.key)

    def __iter__(self) -> Iterator[ChangeRow]:
        return (row for rows in self._table.rows.values() for row in rows)

    def add(self, row: ChangeRow) -> None:
        rows = self._table.get(row.key) or []
        if row in rows[-_FOR_EACH_OBJECT:]:
            return
        rows.append(row)
        insort(self._by_time, row, key=in_order)
        insort(self._by_type[row.type], row, key=in_order)
        if len(rows) > _FOR_EACH_OBJECT and not self._whole:
            dropped = rows.pop(rows.index(_least_telling(rows)))
            _remove(self._by_time, dropped)
            _remove(self._by_type[dropped.type], dropped)
        self._table.put(row.key, rows)
        self._index_key(row.key)
        self._index_circles(row)
        if len(self._table.rows) > _MOST_OBJECTS and not self._whole:
            self._make_room(_ROOM_MADE)

    def add_cause(self, key: Key, cause: str, since: float) -> None:
        """Gives a change cause to the object's last write, if that was since then and has none."""
        rows = self.of(key)
        for row in rows:
            if row.time == rows[-1].time and row.time >= since and not row.cause:
                row.cause = cause
                self._table.touch(key)

    def of(self, key: Key) -> list[ChangeRow]:
        """Returns the object's changes, the oldest first."""
        return self._table.get(key) or []

    def keys(self) -> Set[Key]:
        return self._table.rows.keys()

    def keys_in(self, namespace: str) -> Set[Key]:
        return self._by_namespace.of(namespace)

    def keys_named(self, name: str) -> Set[Key]:
        return self._by_name.of(name)

    def count_between(self, earliest: float, latest: float) -> int:
        first = bisect_left(self._by_time, earliest, key=_time)
        return max(0, bisect_right(self._by_time, latest, key=_time) - first)

    def keys_of_last(self, count: int, latest: float) -> set[Key]:
        """Returns the objects of every row at that time, and of at least so many of the last rows before it."""
        rows = self._by_time
        first = max(0, bisect_left(rows, latest, key=_time) - count)
        if first:  # the rows of one moment go together
            first = bisect_left(rows, rows[first].time, key=_time)
        return {row.key for row in rows[first : bisect_right(rows, latest, key=_time)]}

    @property
    def may_have_dropped_objects(self) -> bool:
        return not self._whole and len(self._table.rows) > _MOST_OBJECTS - _ROOM_MADE

    @property
    def expires(self) -> bool:
        return not self._whole

    def of_type(self, type: ChangeType, since: float) -> list[ChangeRow]:
        """Returns all changes of this type since that time, the oldest first."""
        rows = self._by_type[type]
        return rows[bisect_left(rows, since, key=_time) :]

    @property
    def circles(self) -> Set[tuple[Circle, str]]:
        """Returns the circles for which `for_circle` may have a row."""
        return self._by_circle.keys()

    def keys_for(self, circle: Circle, name: str) -> Set[Key]:
        """Returns the objects that may have a row for the circle."""
        return self._by_circle.get((circle, name), frozenset())

    def for_circle(
        self, circle: Circle, name: str, only: Set[Key] | None = None
    ) -> Iterator[tuple[ChangeRow, Audience]]:
        """Yields the rows that applied to a circle, by object. `only` keeps to these objects'."""
        for key in sorted(self.keys_for(circle, name) if only is None else only):
            for row in self.of(key):
                for audience in row.applied_to:
                    if audience.circle is circle and audience.name == name:
                        yield row, audience

    def trim(self, now: float) -> list[Key]:
        """Returns the objects whose rows have gone."""
        if self._whole:
            return []
        stale = [key for key, rows in self._table.rows.items() if rows[-1].time < now - KEPT_FOR]
        for key in stale:
            self._table.drop(key)
        self._index()
        return stale

    def _make_room(self, count: int) -> None:
        """Drops what has come and gone, and then the stalest objects of the namespaces that have the most."""
        newest_first = sorted(self._table.rows, key=lambda key: in_order(self.of(key)[-1]), reverse=True)
        in_namespace: Counter[str] = Counter()
        claims = []
        for place, key in enumerate(newest_first):
            in_namespace[namespace_of(key)] += 1
            is_transient = self._was_transient(key)
            claims.append((is_transient, 0 if is_transient else in_namespace[namespace_of(key)], place, key))
        for *_, key in sorted(claims)[-count:]:
            self._table.drop(key)
        self._index()

    def _was_transient(self, key: Key) -> bool:
        """Returns whether the object, or its namespace, was deleted within a day of being made."""
        for rows in (self.of(key), self.of(namespace_key(namespace_of(key)))):
            if rows and rows[-1].type == ChangeType.DELETED and rows[-1].time - (rows[-1].created or -DAY) < DAY:
                return True
        return False


def _time(row: ChangeRow) -> float:
    return row.time


def in_order(row: ChangeRow) -> tuple[float, Key]:
    return row.time, row.key


def _remove(ordered: list[ChangeRow], row: ChangeRow) -> None:
    first_of_write = bisect_left(ordered, in_order(row), key=in_order)
    del ordered[ordered.index(row, first_of_write)]


def _least_telling(rows: list[ChangeRow]) -> ChangeRow:
    """Returns the oldest ordinary scaling, of which a day can have hundreds, else the busiest field's oldest row."""
    for row in rows[:-1]:
        if row.type == ChangeType.SCALED and "0" not in (row.old, row.new):
            return row
    changes = Counter((row.type, row.field) for row in rows)
    return max(rows, key=lambda row: changes[row.type, row.field])
