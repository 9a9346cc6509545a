"""Finds incidents, open or archived, without a look at the others. It is rebuilt on restore, never stored."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Callable, Collection, Iterable, Set
from itertools import islice

from msgspec import Struct

from detector.config.rules import Severity
from detector.engine.base.index import CompactIndex, Index
from detector.engine.base.keys import Key
from detector.engine.output import STATES, State

EXPECTED = "expected"  # in the index of states, beside "pending"
Rank = tuple[float, ...]  # the lowest is listed first


class Entry(Struct, frozen=True, gc=False, omit_defaults=True):
    """All by which an incident can be found."""

    ids: tuple[str, ...]  # its own, and then those that were merged into it
    state: State
    severity: Severity
    namespaces: tuple[str, ...]  # each that it touches or has touched
    writes: tuple[tuple[Key, float], ...]  # the object and time of each change that is, or may be, its cause
    opened: float
    closed: float | None = None
    began: float | None = None
    fleet_cause: str = ""  # its id
    is_expected: bool = False  # it is pending, and held for planned work


class Register:
    def __init__(self) -> None:
        self.entries: dict[str, Entry] = {}
        self.ranks: dict[str, Rank] = {}
        self.by_state, self.by_severity, self.by_namespace = Index(), Index(), Index()
        self.by_id, self.by_fleet_cause, self._by_write = CompactIndex(), CompactIndex(), CompactIndex()
        self._open_with_writes = Index()
        self._in_order: list[tuple[Rank, str]] = []
        self._by_closing: list[tuple[float, str]] = []

    def put(self, key: str, entry: Entry, urgency: Iterable[float]) -> None:
        """Enters an incident. `urgency` orders it among those of its state."""
        rank = STATES.index(entry.state), *map(float, urgency)  # a cursor holds no bool
        if entry == self.entries.get(key) and rank == self.ranks[key]:
            return
        self.drop(key)
        self.entries[key], self.ranks[key] = entry, rank
        insort(self._in_order, (rank, key))
        for index, term in self._terms(entry):
            index.add(term, key)
        if entry.closed is not None:
            insort(self._by_closing, (entry.closed, key))

    def drop(self, key: str) -> None:
        if (entry := self.entries.pop(key, None)) is None:
            return
        del self._in_order[bisect_left(self._in_order, (self.ranks.pop(key), key))]
        for index, term in self._terms(entry):
            index.remove(term, key)
        if entry.closed is not None:
            del self._by_closing[bisect_left(self._by_closing, (entry.closed, key))]

    def _terms(self, entry: Entry) -> list[tuple[Index | CompactIndex, str]]:
        return [
            (self.by_state, entry.state),
            *([(self.by_state, EXPECTED)] if entry.is_expected else []),
            *([(self._open_with_writes, "")] if entry.writes and entry.closed is None else []),
            (self.by_severity, entry.severity),
            *((self.by_namespace, namespace) for namespace in entry.namespaces),
            *([(self.by_fleet_cause, entry.fleet_cause)] if entry.fleet_cause else []),
            *((self.by_id, id) for id in entry.ids),
            *((self._by_write, _write_term(key, time)) for key, time in entry.writes),
        ]

    def first(
        self, keys: Set[str], count: int, is_wanted: Callable[[tuple[Rank, str]], bool]
    ) -> list[tuple[Rank, str]]:
        """Returns the first of these incidents with their ranks. `is_wanted` is false up to a place, and then true."""
        are_few = len(keys) <= count
        in_order = sorted((self.ranks[key], key) for key in keys) if are_few else self._in_order
        onwards = islice(in_order, bisect_right(in_order, False, key=is_wanted), None)
        return list(islice((each for each in onwards if each[1] in keys), count))

    def suspecting(self, key: Key, time: float) -> Set[str]:
        """Returns the incidents of which this write is, or may be, the cause."""
        return self._by_write.of(_write_term(key, time))

    def suspects_of_open_incidents(self) -> set[Key]:
        return {key for each in self._open_with_writes.of("") for key, _ in self.entries[each].writes}

    def matching(
        self,
        namespace: str = "",
        states: Collection[str] = (),
        severities: Collection[str] = (),
        since: float | None = None,
        until: float | None = None,
    ) -> Set[str]:
        """Returns the incidents that meet every given condition, and that were open at some time in the span.

        The set may be one of the register's own, and so holds only until the engine moves on.
        """
        # Each condition is met by the members of any of its sets. Only those of the narrowest are gone through.
        conditions: list[list[Set[str]]] = [
            [index.of(term) for term in terms]
            for index, terms in (
                (self.by_namespace, [namespace] if namespace else []),
                (self.by_state, states),
                (self.by_severity, severities),
            )
            if terms
        ]
        everything: list[Set[str]] = [self.entries.keys()]
        narrowest = min(conditions, key=_size, default=everything)
        over = 0 if since is None else bisect_left(self._by_closing, (since, ""))  # so many had closed by then
        if over and len(self.entries) - over < _size(narrowest):
            still_open = [self.by_state.of(state) for state in STATES if state != "resolved"]
            narrowest, over = [*still_open, {key for _, key in self._by_closing[over:]}], 0
        keys = _union(narrowest)
        for sets in conditions:
            if sets is not narrowest:
                keys = _union([keys & each for each in sets])
        if since is not None and over:
            keys = {key for key in keys if (self.entries[key].closed or since) >= since}
        if until is not None:
            keys = {key for key in keys if self.entries[key].opened <= until}
        return keys


def _union(sets: list[Set[str]]) -> Set[str]:
    filled = [each for each in sets if each]
    return filled[0] if len(filled) == 1 else set[str]().union(*filled)


def _size(sets: Iterable[Set[str]]) -> int:
    return sum(map(len, sets))


def _write_term(key: Key, time: float) -> str:
    return f"{key}|{float(time)}"
