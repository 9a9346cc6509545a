"""Keeps what the rules read when they last ran on each object, and so finds the objects that a change concerns."""

from collections import Counter
from collections.abc import Iterable

from detector.engine.base.dependencies import Dependents
from detector.engine.base.keys import Key
from detector.engine.base.tables import Tables
from detector.engine.model import graph as index
from detector.engine.model.graph import Graph
from detector.observations.facts import Object


def settings_of(key: Key) -> str:
    """Names the dependency on an object's annotations and labels, through which settings reach what it holds."""
    return f"|settings|{key}"


class RuleDependents(Dependents):
    def __init__(self, tables: Tables) -> None:
        # How many sets of each kind are read, and how many by label. Where there are none, a change costs nothing.
        self._sets: Counter[str] = Counter()
        self._by_label: Counter[str] = Counter()
        super().__init__(tables, "reads")

    def sets_read(self, graph: Graph, kind: str, states: Iterable[Object | None]) -> list[str]:
        """Returns the sets that these states of one object are in, as far as a rule has read them."""
        entries: list[str] = []
        for state in states:
            if state is None:
                continue
            if self._sets.get(kind) or self._sets.get(state.kind):
                entries += graph.entries(kind, state)
                entries.append(index.kind_entry(kind))
            if self._by_label.get(kind):
                entries += index.label_entries(state)
        return [entry for entry in entries if entry in self.readers]

    def _add(self, dependency: str, key: Key) -> None:
        if dependency not in self.readers:
            self._count(dependency, 1)
        super()._add(dependency, key)

    def _remove(self, dependency: str, key: Key) -> None:
        super()._remove(dependency, key)
        if dependency not in self.readers:
            self._count(dependency, -1)

    def _count(self, dependency: str, change: int) -> None:
        kind, is_set, rest = dependency.partition("|")
        if is_set:
            counter = self._by_label if rest.startswith("label|") else self._sets
            counter[kind] += change
