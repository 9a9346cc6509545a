"""The two-way index of the relations. It is derived from the objects, and never stored.

Every set of objects that can be asked for has a name, its *entry*. A rule that reads a set is run again when any of its
members changes, comes or goes, so entries are also what the scheduler keeps track of.
"""

from collections.abc import Callable, Container, Iterable, Mapping, Set
from functools import cache
from itertools import chain
from operator import attrgetter
from typing import Any

from msgspec import Struct

from detector.engine.base.index import CompactIndex, Index
from detector.engine.base.keys import Key
from detector.engine.model.relation import Relation, Subset
from detector.engine.model.relations import RELATIONS, SUBSETS
from detector.observations.facts import Object, Requirement


def kind_entry(kind: str, namespace: str | None = None) -> str:
    """Returns the name of the set of all objects of a kind, or of those in one namespace."""
    return f"{kind}|all|" if namespace is None else f"{kind}|in|{namespace}"


def source_entry(kind: str, relation: Relation, target: Key) -> str:
    return f"{kind}|{relation.name}|{target}"


def subset_entry(subset: Subset) -> str:
    return f"{subset.kind.kind}|is|{subset.name}"


def label_entry(kind: str, namespace: str, label: str, value: str) -> str:
    return f"{kind}|label|{namespace}/{label}={value}"


def label_entries(state: Object) -> list[str]:
    return [label_entry(state.kind, state.namespace, label, value) for label, value in (state.labels or {}).items()]


def family_of(entry: str) -> str:
    """Returns the start of an entry, which it shares with the other sets of its kind and relation: `Pod|node|`."""
    kind, sort, _ = entry.split("|", 2)
    return f"{kind}|{sort}|"


class _Row(Struct, gc=False):
    """A relation or a subset, as it applies to one type of fact."""

    family: str
    read: Callable[[Object], object]  # gives the fields on which it depends
    ask: Callable[[Any], Any]  # gives a relation's targets, or whether a subset holds
    subset: str = ""  # the entry, if it is one


class _Layout(Struct, gc=False):
    """All that places the facts of one type in sets, beside their kind, namespace and labels."""

    rows: list[_Row]
    read: Callable[[Object], object]  # gives the fields of all rows


@cache
def _layout_of(fact: type[Object]) -> _Layout:
    def reader(fields: Iterable[str]) -> Callable[[Object], object]:
        return attrgetter(*(field for field in dict.fromkeys(fields) if field in fact.__struct_fields__))

    relations = [relation for relation in RELATIONS if issubclass(fact, relation.sources)]
    subsets = [subset for subset in SUBSETS if fact is subset.kind]
    rows = [_Row(source_entry(fact.kind, each, ""), reader(each.fields), each.targets) for each in relations]
    for subset in subsets:
        entry = subset_entry(subset)
        rows.append(_Row(family_of(entry), reader(subset.fields), subset.holds, entry))
    return _Layout(rows, reader(chain(*(each.fields for each in relations), *(each.fields for each in subsets))))


def _entries_by(rows: list[_Row], state: Object) -> list[str]:
    entries = []
    for row in rows:
        if answer := row.ask(state):
            if row.subset:
                entries.append(row.subset)
            else:
                for target in answer:
                    entries.append(row.family + target)
    return entries


def entries_among(families: Container[str], kind: str, state: Object) -> list[str]:
    """Returns the sets of these families that the object is in, and those of its kind. `kind` is as its key has it."""
    entries = _entries_by([row for row in _layout_of(type(state)).rows if row.family in families], state)
    entries += kind_entry(kind), kind_entry(kind, state.namespace)
    if f"{kind}|label|" in families:
        entries += label_entries(state)
    return entries


def are_in_the_same_sets(before: Object, after: Object) -> bool:
    """Returns whether two states under one key are sure to be. Most differ in their status alone."""
    if type(before) is not type(after):
        return False
    read = _layout_of(type(after)).read
    return read(before) == read(after) and before.labels == after.labels


class Graph:
    def __init__(self) -> None:
        self.members = CompactIndex()  # keys, by entry
        self.namespaces = Index()  # those that have objects of a kind, by the kind as keys name it
        # Pods have many labels, and selectors ask for few. So each label is indexed, by namespace, on first use.
        self._indexed_labels: dict[str, set[str]] = {}

    def add(self, key: Key, kind: str, state: Object) -> None:
        """Puts an object that has come into being in its sets."""
        for entry in self._entries(kind, state):
            self.members.add(entry, key)
        self.namespaces.add(kind, state.namespace)

    def remove(self, key: Key, kind: str, state: Object) -> None:
        entries = self._entries(kind, state)
        for entry in entries:
            self.members.remove(entry, key)
        if (scope := entries[-1]) not in self.members:
            self.namespaces.remove(kind, state.namespace)
            self._indexed_labels.pop(scope, None)

    def move(self, key: Key, kind: str, before: Object, after: Object) -> None:
        """Moves the object to the sets of its new state. A row is asked only if what it reads has changed."""
        layout = _layout_of(type(after))
        if type(before) is not type(after):
            self._exchange(key, self._entries(kind, before), self._entries(kind, after))
            return
        if layout.read(before) != layout.read(after):
            rows = [row for row in layout.rows if row.read(before) != row.read(after)]
            self._exchange(key, _entries_by(rows, before), _entries_by(rows, after))
        if self._indexed_labels and before.labels != after.labels:
            self._exchange(key, self._indexed_label_entries(kind, before), self._indexed_label_entries(kind, after))

    def _exchange(self, key: Key, old: list[str], new: list[str]) -> None:
        if old != new:
            for entry in old:
                self.members.remove(entry, key)
            for entry in new:
                self.members.add(entry, key)

    def _entries(self, kind: str, state: Object) -> list[str]:
        """Returns all the sets that the object is in. The last is that of its kind in its namespace."""
        entries = _entries_by(_layout_of(type(state)).rows, state)
        if self._indexed_labels:
            entries += self._indexed_label_entries(kind, state)
        entries.append(kind_entry(kind, state.namespace))
        return entries

    def _indexed_label_entries(self, kind: str, state: Object) -> list[str]:
        indexed, labels = self._indexed_labels.get(kind_entry(kind, state.namespace), ()), state.labels or {}
        return [label_entry(kind, state.namespace, label, labels[label]) for label in indexed if label in labels]

    def narrowest_entry(
        self, kind: str, namespace: str, selector: Iterable[Requirement], labels_of: Callable[[Key], Mapping[str, str]]
    ) -> str:
        """Returns the smallest set that holds every object which the selector can admit."""
        exact = [term for term in selector if term.operator == "In" and len(term.values) == 1]
        for term in exact:
            self._index_label(kind, namespace, term.key, labels_of)
        entries = [label_entry(kind, namespace, term.key, term.values[0]) for term in exact]
        return min(entries, key=self.members.count, default=kind_entry(kind, namespace))

    def _index_label(
        self, kind: str, namespace: str, label: str, labels_of: Callable[[Key], Mapping[str, str]]
    ) -> None:
        scope = kind_entry(kind, namespace)
        if scope not in self.members or label in self._indexed_labels.get(scope, ()):
            return
        self._indexed_labels.setdefault(scope, set()).add(label)
        for key in self.members.of(scope):
            if (value := labels_of(key).get(label)) is not None:
                self.members.add(label_entry(kind, namespace, label, value), key)

    def keys(self, kind: str, namespace: str | None = None) -> Set[Key]:
        if namespace is not None:
            return self.members.of(kind_entry(kind, namespace))
        return {key for each in self.namespaces.of(kind) for key in self.members.of(kind_entry(kind, each))}

    def counts(self) -> dict[str, int]:
        return {
            kind: sum(self.members.count(kind_entry(kind, namespace)) for namespace in namespaces)
            for kind, namespaces in sorted(self.namespaces.items())
        }
