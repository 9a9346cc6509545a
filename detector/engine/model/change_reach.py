"""Finds the changes that bear on an object, and the workloads that a change touches."""

from bisect import bisect_left
from collections.abc import Hashable, Iterator
from functools import cached_property
from itertools import islice

from detector.engine.base.keys import Key, kind_of
from detector.engine.model import fields
from detector.engine.model.audiences import tracking_of
from detector.engine.model.change_log import Audience, ChangeRow, ChangeType, Circle, in_order
from detector.engine.model.cluster import Cluster
from detector.engine.model.influence import Found, Influence, influence_of
from detector.engine.model.kept_answers import KeptAnswers
from detector.engine.model.likely_workloads import WORKLOADS, LikelyWorkloads
from detector.engine.model.past_changes import rows_of
from detector.engine.model.relations import NODE
from detector.engine.model.subjects import ANY_NODE, Bond, Subject, Tie
from detector.observations import facts
from detector.observations.tracking import Harm

_MOST_TOUCHED = 50
_MOST_CLOSED = 40  # nodes, on either side of a time; well over the number of writes that a search weighs

_Applied = tuple[ChangeRow, Audience]
_Nodes = frozenset[Key] | None  # those whose cordons and taints count, or None for all


class ChangeReach:
    """Answers for one moment, and works each thing out once. Do not keep it while the cluster changes."""

    def __init__(self, cluster: Cluster, kept_subjects: KeptAnswers[Subject]) -> None:
        self._cluster, self._kept_subjects = cluster, kept_subjects
        self._likely_workloads = LikelyWorkloads(cluster)
        self._subjects: dict[Key, Subject] = {}
        self._rows: dict[Key, list[ChangeRow]] = {}
        self._applied: dict[tuple[Circle, str], list[_Applied]] = {}
        self._influences: dict[Hashable, Influence] = {}
        self._bearing: dict[tuple[Key, _Nodes], list[Influence]] = {}
        self._touched: dict[tuple[Key, float, Tie], list[Key]] = {}

    def bearing_on(self, key: Key, around: float) -> list[Influence]:
        """Returns the known writes that bear on the object, the oldest first.

        Of many closed nodes it has only those that were closed nearest to the time `around`.
        """
        subject = self._subject(key)
        nodes = self._nodes_closed_around(subject, around)
        if (key, nodes) not in self._bearing:
            writes: dict[tuple[float, Key], list[Found]] = {}
            for found in self._rows_for(subject, nodes):
                writes.setdefault(in_order(found.row), []).append(found)
            self._bearing[key, nodes] = [self._influence(writes[each], subject.namespace) for each in sorted(writes)]
        return self._bearing[key, nodes]

    def touched_by(self, influence: Influence) -> list[Key]:
        """Returns the top owners of the workloads on which the write bears, up to a bound."""
        write = influence.rows[0].key, influence.rows[0].time, influence.tie
        if write not in self._touched:
            self._touched[write] = self._find_touched(influence)
        return self._touched[write]

    def _subject(self, key: Key) -> Subject:
        if key not in self._subjects:
            lineage = self._cluster.lineage(key)  # the tracker does not see what this reads
            self._subjects[key] = self._kept_subjects.get(tuple(lineage), lambda: Subject(self._cluster, lineage))
        return self._subjects[key]

    def _rows_of(self, key: Key) -> list[ChangeRow]:
        if key not in self._rows:
            self._rows[key] = rows_of(self._cluster, key)
        return self._rows[key]

    def _applied_to(self, circle: tuple[Circle, str]) -> list[_Applied]:
        if circle not in self._applied:
            self._applied[circle] = self._cluster.changes_for(*circle, only=self._remaining_nodes(circle))
        return self._applied[circle]

    def _remaining_nodes(self, circle: tuple[Circle, str]) -> _Nodes:
        """Returns the closed nodes that still exist. An autoscaler leaves many more behind, which bear on nothing."""
        if circle != ANY_NODE:
            return None
        closed = self._cluster.change_log.keys_for(*ANY_NODE)
        return frozenset(key for key in closed if self._cluster.state(key, facts.Node))

    # From an object to the writes.

    def _influence(self, found: list[Found], namespace: str) -> Influence:
        """Returns a write's influence, which is the same for all that it bears on in the same ways."""
        # The rows are kept by the log or by `_rows`, so no other takes the identity of one.
        ways = namespace, *[(id(each.row), each.bond, each.through) for each in found]
        if (influence := self._influences.get(ways)) is None:
            influence = self._influences[ways] = influence_of(self._cluster, found, namespace)
        return influence

    @cached_property
    def _closures(self) -> list[_Applied]:
        """Returns the cordons and taints of all remaining nodes, the latest first."""
        return sorted(self._applied_to(ANY_NODE), key=_latest_first)

    def _nodes_closed_around(self, subject: Subject, time: float) -> _Nodes:
        """Returns the nodes that were closed to the subject nearest to that time, if there is a need to choose.

        An update of a node group closes every node, and each of them bears on every workload.
        """
        if ANY_NODE not in subject.circles or len(self._closures) <= _MOST_CLOSED:
            return None
        split = bisect_left(self._closures, -time, key=_latest_first)
        nearest: set[Key] = set()
        for side in (self._closures[split:], reversed(self._closures[:split])):
            closed = (row.key for row, audience in side if subject.bond_with(row, audience))
            nearest.update(islice(closed, _MOST_CLOSED))
        return frozenset(nearest)

    def _rows_for(self, subject: Subject, nodes: _Nodes) -> Iterator[Found]:
        """Yields the rows that bear on the subject, each perhaps in several ways."""
        for key, bonds in subject.bonds.items():
            if rows := self._rows_of(key):
                yield from (Found(row, bond) for bond in bonds for row in rows if _reaches(row, bond))
        for circle in filter(self._cluster.change_log.circles.__contains__, subject.circles):
            is_narrowed = circle == ANY_NODE and nodes is not None
            applied = self._cluster.changes_for(*circle, only=nodes) if is_narrowed else self._applied_to(circle)
            for row, audience in applied:
                if tied := subject.bond_with(row, audience):
                    yield Found(row, tied, audience.by_way_of)
        yield from self._holding_its_pods(subject.key)

    def _holding_its_pods(self, node: Key) -> Iterator[Found]:
        """Yields the rows of what can keep a node's pods from being evicted."""
        if kind_of(node) != facts.Node.kind:
            return
        for pod in self._cluster.sources(facts.Pod, NODE, node):
            for row, audience in self._applied_to((Circle.SELECTED, pod.namespace)):
                is_selected = all(term.admits(pod.labels or {}) for term in audience.match.selector)
                if is_selected and Harm.HOLDS_DRAIN in tracking_of(row.key).typically:
                    yield Found(row, Bond(Tie.SELECTOR, "has a pod that is selected by"))

    # From a write to the workloads.

    def _find_touched(self, influence: Influence) -> list[Key]:
        first = influence.rows[0]
        if influence.tie is Tie.SAME and not first.applied_to and kind_of(first.key) != facts.Namespace.kind:
            is_a_workload = any(kind_of(first.key) == kind.kind for kind in WORKLOADS)
            return [self._cluster.top_owner(first.key)] if is_a_workload else []
        write = [row for row in self._rows_of(first.key) if row.time == first.time]
        touched: set[Key] = set()
        for subject in map(self._subject, self._likely_workloads.of(influence)):
            if self._bears_on(write, subject):
                touched.add(subject.lineage[-1])
            if len(touched) >= _MOST_TOUCHED:
                break
        return sorted(touched)

    def _bears_on(self, write: list[ChangeRow], subject: Subject) -> bool:
        """Returns whether `_rows_for` would yield one of these rows."""
        for row in write:
            for audience in row.applied_to:
                if (audience.circle, audience.name) in subject.circles and subject.bond_with(row, audience):
                    return True
            for bond in subject.bonds.get(row.key, ()):
                if _reaches(row, bond):
                    return True
        return any(each.row is row for each in self._holding_its_pods(subject.key) for row in write)


def _latest_first(applied: _Applied) -> float:
    return -applied[0].time


def _reaches(row: ChangeRow, bond: Bond) -> bool:
    """Returns whether a row of a node or a namespace concerns what is in it. Any other object's row does."""
    if bond.tie is Tie.SAME:
        return True
    if kind_of(row.key) == facts.Node.kind:  # its taints and cordons reach only those that do not tolerate them
        return row.aspect == fields.LABEL
    return kind_of(row.key) != facts.Namespace.kind or row.type != ChangeType.CREATED
