"""Tracks what a computation reads, so that it can be done again when any of that changes.

A *dependency* is a string that names one thing that can be read: an object's key, or a set of objects or alerts. Rules
are scheduled by their dependencies on objects, and the search for a cause by its dependencies on alerts.
"""

from collections.abc import Callable, Hashable, Set
from typing import Any

from msgspec import Struct

from detector.engine.base.index import Index
from detector.engine.base.tables import Table, Tables

_MOST_SHARED = 100  # dependencies that one shared answer hands to each of those that ask for it
_Dependencies: Any = tuple[str, ...]


class Reads(Struct, gc=False):
    """What one computation has read."""

    dependencies: set[str] = set()
    size: int = 0  # how many members the sets among them had


class SharedAnswer(Struct, frozen=True):
    value: Any
    reads: Reads
    is_partly_noted: bool  # the single things that it read are left out, so a change to one may go unnoticed


class _Recording(Struct, gc=False):
    tracker: "Tracker"
    outer: Reads | None

    def __enter__(self) -> Reads:
        reads = self.tracker.current = Reads()
        return reads

    def __exit__(self, *_: object) -> None:
        self.tracker.current = self.outer


class Tracker:
    """Notes reads while a computation is being recorded. `is_single` tells a single thing from a set."""

    def __init__(self, is_single: Callable[[str], bool] = lambda _: False) -> None:
        self.current: Reads | None = None
        self._is_single = is_single
        self._answers: dict[Hashable, SharedAnswer] = {}

    def note(self, dependency: str) -> None:
        if self.current is not None:
            self.current.dependencies.add(dependency)

    def note_size(self, members: int) -> None:
        if self.current is not None:
            self.current.size += members

    def recording(self) -> _Recording:
        """Collects the reads of a `with` block, apart from those of any recording around it."""
        return _Recording(self, self.current)

    def shared(self, question: Hashable, compute: Callable[[], object]) -> SharedAnswer:
        """Computes an answer once until `forget_answers`, and notes its reads for each caller."""
        answer = self._answers.get(question)
        if answer is None:
            answer = self._answers[question] = self._answer(compute)
        if self.current is not None:
            self.current.dependencies |= answer.reads.dependencies
            self.current.size += answer.reads.size
        return answer

    def _answer(self, compute: Callable[[], object]) -> SharedAnswer:
        with self.recording() as reads:
            value = compute()
        if len(reads.dependencies) <= _MOST_SHARED:
            return SharedAnswer(value, reads, is_partly_noted=False)
        # Each of a thousand dead nodes would be noted as a reader of all the others. The sets that they are in will do.
        reads.dependencies = {each for each in reads.dependencies if not self._is_single(each)}
        return SharedAnswer(value, reads, is_partly_noted=True)

    def forget_answers(self) -> None:
        self._answers.clear()


class Dependents:
    """Stores each computation's latest dependencies under its key, and finds the keys that have a dependency."""

    def __init__(self, tables: Tables, name: str) -> None:
        self._table: Table[tuple[str, ...]] = tables.open(name, _Dependencies)
        self.keys = self._table.rows.keys()  # of the computations that have any
        self.readers = Index()  # by dependency
        for key, dependencies in self._table.rows.items():
            for dependency in dependencies:
                self._add(dependency, key)

    def __contains__(self, key: str) -> bool:
        return key in self._table.rows

    def of(self, key: str) -> tuple[str, ...]:
        return self._table.get(key, ())

    def replace(self, key: str, dependencies: Set[str]) -> None:
        before = self._table.get(key, ())
        if not before and not dependencies:
            return
        kept = dependencies & set(before)
        if len(kept) == len(before) == len(dependencies):
            return
        for dependency in before:
            if dependency not in kept:
                self._remove(dependency, key)
        for dependency in dependencies - kept:
            self._add(dependency, key)
        if dependencies:
            self._table.put(key, tuple(sorted(dependencies)))
        else:
            self._table.drop(key)

    def _add(self, dependency: str, key: str) -> None:
        self.readers.add(dependency, key)

    def _remove(self, dependency: str, key: str) -> None:
        self.readers.remove(dependency, key)
