"""Keeps what the rules read when they last ran on each object, and so finds the objects that a change concerns."""

from detector.engine.base.dependencies import Dependents
from detector.engine.base.keys import Key, namespace_key, namespace_of
from detector.engine.base.tables import Tables
from detector.engine.model import graph
from detector.engine.model.cluster import Cluster
from detector.observations.facts import Object


def settings_of(key: Key) -> str:
    """Names the dependency on an object's annotations and labels, through which settings reach what it holds."""
    return f"|settings|{key}"


def note_inherited_settings(cluster: Cluster, key: Key) -> None:
    """Makes the running rule depend on the settings of the object's owners and namespace."""
    if (reads := cluster.tracker.current) is not None:
        holders = (*cluster.lineage(key)[1:], namespace_key(namespace_of(key)))
        reads.dependencies.update(map(settings_of, holders))


class RuleDependents(Dependents):
    def __init__(self, tables: Tables) -> None:
        # How many sets are read of each kind, and of each family. Where there are none, a change costs nothing.
        self.kinds: dict[str, int] = {}
        self._families: dict[str, int] = {}
        super().__init__(tables, "reads")

    def sets_read(self, kind: str, before: Object | None, after: Object) -> list[str]:
        """Returns the sets that two states under one key are in, as far as a rule has read them."""
        entries = graph.entries_among(self._families, kind, after)
        if before is not None and not graph.are_in_the_same_sets(before, after):
            entries += graph.entries_among(self._families, kind, before)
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
        if dependency.count("|") >= 2:  # a set, and not one object
            _tally(self.kinds, dependency.partition("|")[0], change)
            _tally(self._families, graph.family_of(dependency), change)


def _tally(counts: dict[str, int], key: str, change: int) -> None:
    """Changes a count. A key is there only while its count is above zero."""
    counts[key] = counts.get(key, 0) + change
    if not counts[key]:
        del counts[key]
