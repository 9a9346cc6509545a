"""All engine state: keyed tables of plain data that know what changed since the last checkpoint."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, Generic, TypeVar

import msgspec
import msgspec.inspect

from detector.engine.base.clock import ClockStep, holds_moments

V = TypeVar("V")

STATE_VERSION = 3  # `migrations` converts the earlier ones
CHUNK_BYTES = 512 * 1024
_CHUNK_ROWS = 500


class UnreadableState(ValueError):
    pass


class Chunk(msgspec.Struct):
    version: int
    table: str
    rows: msgspec.Raw  # key to value, or to nil for a deleted row


class Table(Generic[V]):
    """Rows by key, which knows the keys that have changed.

    Read `rows` freely. Write through `put` and `drop`, or change a value in place and `touch` its key.

    The order of `rows` differs after a restore: sort before order can reach an alert.
    """

    __slots__ = ("after_shift", "changed", "decoder", "get", "row_type", "rows", "touch")

    def __init__(self, row_type: Any) -> None:
        self.rows: dict[str, V] = {}
        self.changed: set[str] = set()
        self.decoder = msgspec.msgpack.Decoder(dict[str, row_type | None])
        self.row_type = row_type
        self.after_shift: list[Callable[[], None]] = []  # each rebuilds an index of the rows' times
        self.get = self.rows.get
        self.touch = self.changed.add

    def put(self, key: str, value: V) -> None:
        self.rows[key] = value
        self.changed.add(key)

    def drop(self, key: str) -> None:
        if self.rows.pop(key, None) is not None:
            self.changed.add(key)

    def one(self, default: V) -> V:
        """Returns the only row of a table that holds a single record. It is part of every checkpoint."""
        return self.rows.setdefault("", default)

    def shift(self, step: ClockStep) -> None:
        declared = msgspec.inspect.type_info(self.row_type)
        if not holds_moments(declared):
            return
        for key, row in self.rows.items():
            self.put(key, step.moved(row, declared))
        for rebuild in self.after_shift:
            rebuild()


class Tables:
    """Opens tables, and turns them into chunks and back. Chunks applied in order give the state they were cut from."""

    def __init__(self, chunks: Iterable[bytes] = ()) -> None:
        self._tables: dict[str, Table[Any]] = {}
        self._stored: dict[str, list[msgspec.Raw]] = {}
        for chunk in map(decode_chunk, chunks):
            self._stored.setdefault(chunk.table, []).append(chunk.rows)

    def open(self, name: str, row_type: type[V]) -> Table[V]:
        """Returns the table with its stored rows. A row may gain a field with a default; any more needs a migration."""
        table = self._tables[name] = Table[V](row_type)
        self._load(name, table)
        return table

    def _load(self, name: str, table: Table[V]) -> None:
        stored = self._stored.pop(name, [])[::-1]
        while stored:
            try:
                rows = table.decoder.decode(stored.pop())
            except msgspec.DecodeError as error:
                raise UnreadableState(f"table {name} is damaged: {error}") from None
            for key, value in rows.items():
                if value is None:
                    table.rows.pop(key, None)
                else:
                    table.rows[key] = value

    def chunks(self, *, whole: bool) -> Iterator[bytes]:
        """Yields what changed since the last call, or everything.

        Nothing may be written until the last chunk is taken.
        """
        for name, table in self._tables.items():
            is_single_record = "" in table.rows
            keys: Iterable[str] = table.rows if whole or is_single_record else table.changed
            yield from _chunks(name, table, iter(keys))
            table.changed.clear()

    def copy(self) -> Iterator[list[bytes]]:
        """Yields everything, a few rows at a time, each as it is when taken. The tables may be written in between.

        Together with all the changes from its start on, in the order of taking, this gives the whole state.
        """
        for name, table in list(self._tables.items()):
            keys = list(table.rows)
            for start in range(0, len(keys), _CHUNK_ROWS):
                yield list(_chunks(name, table, iter(keys[start : start + _CHUNK_ROWS])))

    def shift(self, seconds: float) -> None:
        """Moves every stored `Time` in every open table, after a step of the cluster's clock."""
        step = ClockStep(seconds)
        for table in self._tables.values():
            table.shift(step)

    def forget_changes(self) -> None:
        for table in self._tables.values():
            table.changed.clear()


def _chunks(name: str, table: Table[V], keys: Iterator[str]) -> Iterator[bytes]:
    while rows := {key: table.get(key) for key in islice(keys, _CHUNK_ROWS)}:
        yield from encode_rows(name, rows)


def encode_rows(table: str, rows: dict[str, Any]) -> Iterator[bytes]:
    body = msgspec.msgpack.encode(rows)
    if len(body) <= CHUNK_BYTES or len(rows) == 1:
        yield msgspec.msgpack.encode(Chunk(STATE_VERSION, table, msgspec.Raw(body)))
    else:
        items = list(rows.items())
        yield from encode_rows(table, dict(items[: len(items) // 2]))
        yield from encode_rows(table, dict(items[len(items) // 2 :]))


def decode_chunk(chunk: bytes) -> Chunk:
    try:
        decoded = msgspec.msgpack.decode(chunk, type=Chunk)
    except msgspec.DecodeError as error:
        raise UnreadableState(f"a chunk is damaged: {error}") from None
    if decoded.version > STATE_VERSION:
        raise UnreadableState(f"state version {decoded.version} is newer than this release reads ({STATE_VERSION})")
    return decoded
