"""What the rules read when they last ran on each object, and so which objects a change concerns.

A *topic* is the key of one object, or the entry of a set of them (see `graph/index.py`).
"""

from collections import Counter
from collections.abc import Iterable, Set
from typing import Any

from detector.engine.base.index import Index
from detector.engine.base.keys import Key
from detector.engine.base.tables import Table, Tables
from detector.engine.model import graph as index
from detector.engine.model.graph import Graph
from detector.observations.facts import Object

_Topics: Any = tuple[str, ...]


def settings_entry(key: Key) -> str:
    """Returns the name under which an object's annotations and labels are read.

    The user's settings reach what it owns or holds through them.
    """
    return f"|settings|{key}"


class Reads:
    def __init__(self, tables: Tables) -> None:
        self._table: Table[tuple[str, ...]] = tables.open("reads", _Topics)
        self.readers = Index()  # by topic
        # How many topics there are for sets of each kind, and by label. Where there are none, a change costs nothing.
        self._sets: Counter[str] = Counter()
        self._by_label: Counter[str] = Counter()
        for key, topics in self._table.rows.items():
            for topic in topics:
                self._add(topic, key)

    def replace(self, key: Key, topics: Set[str]) -> None:
        before = self._table.get(key, ())
        after = tuple(sorted(topics))
        if before == after:
            return
        for topic in before:
            self._remove(topic, key)
        for topic in after:
            self._add(topic, key)
        if after:
            self._table.put(key, after)
        else:
            self._table.drop(key)

    def __contains__(self, key: Key) -> bool:
        return key in self._table.rows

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

    def _add(self, topic: str, key: Key) -> None:
        if topic not in self.readers:
            self._count(topic, 1)
        self.readers.add(topic, key)

    def _remove(self, topic: str, key: Key) -> None:
        self.readers.remove(topic, key)
        if topic not in self.readers:
            self._count(topic, -1)

    def _count(self, topic: str, change: int) -> None:
        kind, is_set, rest = topic.partition("|")
        if is_set:
            counter = self._by_label if rest.startswith("label|") else self._sets
            counter[kind] += change
