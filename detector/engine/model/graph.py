"""The two-way index of the relations. It is derived from the objects, and never stored.

Every set of objects that can be asked for has a name, its *entry*. A rule that reads a set is run again when any of its
members changes, comes or goes, so entries are also what the scheduler keeps track of.
"""

from collections.abc import Callable, Iterable, Mapping, Set

from detector.engine.base.index import CompactIndex, Index
from detector.engine.base.keys import Key
from detector.engine.model.relation import Relation, Subset
from detector.engine.model.relations import RELATIONS, SUBSETS
from detector.observations.facts import Object, Pod, Requirement, Workload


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


class Graph:
    def __init__(self) -> None:
        self.members = CompactIndex()  # keys, by entry
        self.namespaces = Index()  # those that have objects of a kind, by the kind as keys name it
        # Pods have many labels, and selectors ask for few. So each label is indexed, by namespace, on first use.
        self._indexed_labels: dict[str, set[str]] = {}
        self._rows: dict[type, tuple[list[Relation], list[Subset]]] = {}

    def entries(self, kind: str, state: Object) -> list[str]:
        """Returns the sets that the object is in, labels apart. `kind` is as its key has it."""
        relations, subsets = self._rows.get(type(state)) or self._rows_for(type(state))
        entries = [kind_entry(kind, state.namespace)]
        for relation in relations:
            for target in relation.targets(state):
                entries.append(source_entry(state.kind, relation, target))
        for subset in subsets:
            if subset.holds(state):
                entries.append(subset_entry(subset))
        return entries

    def _rows_for(self, fact: type[Object]) -> tuple[list[Relation], list[Subset]]:
        relations = [relation for relation in RELATIONS if issubclass(fact, relation.sources)]
        subsets = [subset for subset in SUBSETS if fact is subset.kind]
        self._rows[fact] = relations, subsets
        return relations, subsets

    def update(self, key: Key, kind: str, before: Object | None, after: Object | None) -> None:
        """Moves the object to the sets of its new state. None stands for an object that does not exist."""
        if before is not None and after is not None and _differ_in_status_alone(before, after):
            return
        # Both are worked out first, so that a state which a row cannot read leaves the index as it was.
        old = self._all_entries(kind, before) if before else []
        new = self._all_entries(kind, after) if after else []
        if old == new:
            return
        for entry in old:
            self.members.remove(entry, key)
        for entry in new:
            self.members.add(entry, key)
        if after is not None:
            self.namespaces.add(kind, after.namespace)
        elif before is not None and old[0] not in self.members:
            self.namespaces.remove(kind, before.namespace)
            self._indexed_labels.pop(old[0], None)

    def _all_entries(self, kind: str, state: Object) -> list[str]:
        entries, labels = self.entries(kind, state), state.labels or {}
        for label in self._indexed_labels.get(entries[0], ()):
            if label in labels:
                entries.append(label_entry(kind, state.namespace, label, labels[label]))
        return entries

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


def _differ_in_status_alone(before: Object, after: Object) -> bool:
    """Returns whether the two states are sure to be in the same sets.

    Most notifications are of a pod's or a workload's status, and no relation reads that.
    """
    if before.owner != after.owner or before.labels != after.labels:
        return False
    if type(before) is Pod and type(after) is Pod:
        return before.node == after.node and before.claims == after.claims
    if isinstance(before, Workload) and isinstance(after, Workload):
        return before.template is after.template or before.template == after.template
    return False
