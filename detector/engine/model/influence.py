"""Finds the changes that bear on an object, and the workloads that a change touches."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence, Set
from itertools import groupby, islice
from typing import NamedTuple

from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.keys import Key, kind_of, name_of, namespace_key, namespace_of
from detector.engine.model import fields, harms, targets
from detector.engine.model.audiences import tracking_of
from detector.engine.model.change_log import Audience, ChangeRow, ChangeType, Circle, in_order
from detector.engine.model.cluster import Cluster
from detector.engine.model.past_changes import rows_of
from detector.engine.model.relations import NODE, POD_LABEL, USES
from detector.engine.model.subjects import Bond, Subject, Subjects
from detector.engine.model.subjects import Tie as Tie
from detector.observations import facts
from detector.observations.facts import Object
from detector.observations.kubernetes.access import ANY, PERMISSION
from detector.observations.tracking import Harm, Reach

_WORKLOADS: tuple[type[Object], ...] = (facts.Deployment, facts.StatefulSet, facts.DaemonSet, facts.CronJob)
_MOST_TOUCHED = 50
_MOST_ASKED = 200  # workloads, whether a write bears on them
_MOST_CLOSED = 40  # nodes, on either side of a time; well over the number of writes that a search weighs
_ANY_NODE = Circle.NODES, ""
LOOSENESS = {tie: rank for rank, tie in enumerate(Tie)}
_SHORTEST_NAME = 4  # a shorter one turns up in messages by chance
_NAMED_IN_ERRORS = ("key", "env", fields.LABEL, fields.TAINT)  # the aspects whose parts are
_NAMED_OTHERWISE = {"pod-security.kubernetes.io/enforce": "PodSecurity"}


class Influence(NamedTuple):
    """One write to one object, as it bears on a subject."""

    rows: tuple[ChangeRow, ...]  # one for each field; all have the same key and time
    tie: Tie
    phrase: str  # completes "<the subject> ... <the changed object>"; empty if they are the same
    can_cause: frozenset[FailureMode]  # any other is impossible
    fits: frozenset[FailureMode]  # those that a change of these very fields typically has
    needs_restart: bool  # it may do nothing until the subject's next pod is made or started
    names: tuple[str, ...] = ()  # besides the object's own: words by which an error would name what changed
    undone: float | None = None  # when later writes had put all of it back, unless it has been done again since

    @property
    def rival(self) -> str:
        """Returns the writer with whom this one keeps undoing each other, if there is one."""
        return next((row.rival for row in self.rows if row.rival), "")


class _Found(NamedTuple):
    row: ChangeRow
    bond: Bond
    through: Key = ""  # the binding by way of which it applies


def bearing_on(subjects: Subjects, key: Key, nodes: Set[Key] | None = None) -> list[Influence]:
    """Returns the known writes that bear on the subject, the oldest first.

    With `nodes`, the cordons and taints of all other nodes are left out.
    """
    cluster, subject = subjects.cluster, subjects[key]
    found = sorted(_rows_for(cluster, subject, nodes), key=lambda each: in_order(each.row))
    writes = groupby(found, key=lambda each: in_order(each.row))
    return [_influence(cluster, subject, list(rows)) for _, rows in writes]


def node_closures(cluster: Cluster) -> list[tuple[ChangeRow, Audience]]:
    """Returns the cordons and taints of all nodes, the latest first."""
    return sorted(cluster.changes_for(*_ANY_NODE), key=lambda each: -each[0].time)


def nodes_closed_around(
    subject: Subject, closures: Sequence[tuple[ChangeRow, Audience]], time: float
) -> frozenset[Key] | None:
    """Returns the nodes that were closed to the subject nearest to that time, or None if there is no need to choose.

    An update of a node group closes every node, and each of them bears on every workload.
    """
    if len(closures) <= _MOST_CLOSED or _ANY_NODE not in subject.circles:
        return None
    split = bisect_left(closures, -time, key=lambda each: -each[0].time)
    nearest: set[Key] = set()
    for side in (closures[split:], reversed(closures[:split])):
        closed = (row.key for row, audience in side if subject.bond_with(row, audience))
        nearest.update(islice(closed, _MOST_CLOSED))
    return frozenset(nearest)


def touched_by(subjects: Subjects, influence: Influence) -> list[Key]:
    """Returns the top owners of the workloads on which the write bears, up to a bound."""
    cluster, first = subjects.cluster, influence.rows[0]
    if influence.tie is Tie.SAME and not first.applied_to and kind_of(first.key) != facts.Namespace.kind:
        is_a_workload = any(kind_of(first.key) == kind.kind for kind in _WORKLOADS)
        return [cluster.top_owner(first.key)] if is_a_workload else []
    write = [row for row in rows_of(cluster, first.key) if row.time == first.time]
    touched: dict[Key, None] = {}
    for key in _distinct(_possibly_touched(cluster, influence), _MOST_ASKED):
        if any(_bears_on(cluster, subjects[key], row) for row in write):
            touched[subjects[key].lineage[-1]] = None
        if len(touched) >= _MOST_TOUCHED:
            break
    return sorted(touched)


def _bears_on(cluster: Cluster, subject: Subject, row: ChangeRow) -> bool:
    """Returns whether `_rows_for` would yield this row."""
    for audience in row.applied_to:
        if (audience.circle, audience.name) in subject.circles and subject.bond_with(row, audience):
            return True
    if any(key == row.key and _reaches(row, bond) for key, bond in _objects_for(subject)):
        return True
    return any(each.row is row for each in _holding_its_pods(cluster, subject.key))


def _rows_for(cluster: Cluster, subject: Subject, nodes: Set[Key] | None) -> Iterator[_Found]:
    """Yields the rows that bear on the subject, each perhaps in several ways."""
    for key, bond in _objects_for(subject):
        for row in rows_of(cluster, key):
            if _reaches(row, bond):
                yield _Found(row, bond)
    for circle in subject.circles:
        for row, audience in cluster.changes_for(*circle, only=nodes if circle == _ANY_NODE else None):
            if tied := subject.bond_with(row, audience):
                yield _Found(row, tied, audience.by_way_of)
    yield from _holding_its_pods(cluster, subject.key)


def _holding_its_pods(cluster: Cluster, node: Key) -> Iterator[_Found]:
    """Yields the rows of what can keep a node's pods from being evicted."""
    if kind_of(node) != facts.Node.kind:
        return
    for pod in cluster.sources(facts.Pod, NODE, node):
        for row, audience in cluster.changes_for(Circle.SELECTED, pod.namespace):
            is_selected = all(term.admits(pod.labels or {}) for term in audience.match.selector)
            if is_selected and Harm.HOLDS_DRAIN in tracking_of(row.key).typically:
                yield _Found(row, Bond(Tie.SELECTOR, "has a pod that is selected by"))


def _objects_for(subject: Subject) -> Iterator[tuple[Key, Bond]]:
    yield from ((key, Bond(Tie.SAME, "" if key == subject.key else "belongs to")) for key in subject.lineage)
    yield from subject.used.items()
    yield from ((node, Bond(Tie.CONVENTION, "has a pod on")) for node in sorted(subject.nodes))
    if subject.namespace:
        yield namespace_key(subject.namespace), Bond(Tie.CONVENTION, "is in")


def _reaches(row: ChangeRow, bond: Bond) -> bool:
    """Returns whether a row of a node or a namespace concerns what is in it. Any other object's row does."""
    if bond.tie is Tie.SAME:
        return True
    if kind_of(row.key) == facts.Node.kind:  # its taints and cordons reach only those that do not tolerate them
        return row.aspect == fields.LABEL
    return kind_of(row.key) != facts.Namespace.kind or row.type != ChangeType.CREATED


def _influence(cluster: Cluster, subject: Subject, found: list[_Found]) -> Influence:
    closest = min(found, key=lambda each: LOOSENESS[each.bond.tie])
    tie, key = closest.bond.tie, closest.row.key
    bearing = {id(each.row): each.row for each in found if each.bond.tie is tie}
    rows, is_own = tuple(bearing.values()), tie is Tie.SAME
    # The parameters of an admission policy do what the policy does.
    is_parameter = bool(closest.through) and tracking_of(closest.through).applies_to is Reach.REQUESTS
    tracking = tracking_of(closest.through if is_parameter else key)
    is_bystander = kind_of(key) == facts.Node.kind and closest.row.aspect == fields.LABEL and tie is Tie.CONVENTION
    evicts = any(row.aspect == fields.TAINT and "NoExecute" in row.new for row in rows)
    return Influence(
        rows,
        tie,
        closest.bond.phrase,
        frozenset().union(*(harms.can_cause(row, tracking, is_own=is_own) for row in rows)),
        frozenset().union(*(harms.fits(row, tracking, is_own=is_own) for row in rows if not is_bystander)),
        tracking.needs_restart and not evicts,
        _names(cluster, subject, rows),
        _when_undone(rows, cluster.changes(key)),
    )


def _names(cluster: Cluster, subject: Subject, rows: tuple[ChangeRow, ...]) -> tuple[str, ...]:
    names = [name for row in rows for name in _names_in(row, subject)]
    state = cluster.state(rows[0].key, Object)
    if isinstance(state, facts.WebhookConfiguration):
        names += [webhook.name for webhook in state.webhooks]
    elif state is not None and tracking_of(rows[0].key).applies_to is Reach.REQUESTS:
        names += map(name_of, targets.named(state))
    return tuple(name for name in dict.fromkeys(names) if len(name) >= _SHORTEST_NAME)


def _names_in(row: ChangeRow, subject: Subject) -> Iterator[str]:
    if row.aspect in _NAMED_IN_ERRORS:
        yield _NAMED_OTHERWISE.get(row.part, row.part)
        if len(row.part) < _SHORTEST_NAME:
            yield f"{row.aspect} {row.part}"  # as in "couldn't find key url"
    elif row.type == ChangeType.CORDONED:
        yield "unschedulable"  # as the scheduler calls such nodes
    elif row.aspect == "image":
        yield row.new
    elif row.aspect == PERMISSION and row.old != fields.NONE:
        yield f'resource "{row.part.partition(".")[0]}"'
    is_a_loss = row.type != ChangeType.CREATED and row.old != fields.NONE
    for audience in row.applied_to:
        if is_a_loss and audience.circle is Circle.ACCOUNT and audience.name.startswith(f"{subject.namespace}/"):
            yield "system:serviceaccount:" + audience.name.replace("/", ":")


def _when_undone(rows: tuple[ChangeRow, ...], history: list[ChangeRow]) -> float | None:
    times = []
    for row in rows:
        later = [each for each in history if each.time > row.time and each.concerns_the_same(row)]
        if not later or not later[-1].undoes(row):
            return None
        times.append(later[-1].time)
    return max(times)


def _possibly_touched(cluster: Cluster, influence: Influence) -> Iterator[Key]:
    """Yields workloads to ask, the likeliest first."""
    key = influence.rows[0].key
    yield from _sources(cluster, key)
    audiences = dict.fromkeys(audience for row in influence.rows for audience in row.applied_to)
    for audience in audiences:
        yield from _in_audience(cluster, audience)
    if kind_of(key) == facts.Namespace.kind:
        yield from _workloads(cluster, name_of(key))
    elif not audiences:  # it may be named by way of another object, as a claim's class is
        yield from _workloads(cluster, namespace_of(key) or None)


def _in_audience(cluster: Cluster, audience: Audience) -> Iterable[Key]:
    name = audience.name
    match audience.circle:
        case Circle.TARGET:
            return [name]
        case Circle.ACCOUNT | Circle.USERS if not name.endswith(ANY):
            return _sources(cluster, f"ServiceAccount/{name}")
        case Circle.ACCOUNT | Circle.USERS if not name.startswith(ANY):
            return _workloads(cluster, name.partition("/")[0])
        case Circle.KIND:
            return sorted(cluster.graph.keys(name))
        case Circle.NODE_LABEL if "=" in name:
            return _sources(cluster, targets.node_label_key(name))
        case Circle.SELECTED | Circle.NAMESPACE:
            return _selectable(cluster, name, audience)
    return _in_matched_namespaces(cluster, audience)


def _selectable(cluster: Cluster, namespace: str, audience: Audience) -> Iterable[Key]:
    term = next((term for term in audience.match.selector if term.operator == "In"), None)
    if term is None:
        return _workloads(cluster, namespace)
    labels = [targets.label_key(namespace, term.key, value) for value in term.values]
    return sorted(key for kind in _WORKLOADS for label in labels for key in cluster.source_keys(kind, POD_LABEL, label))


def _in_matched_namespaces(cluster: Cluster, audience: Audience) -> Iterator[Key]:
    if not audience.match.namespaces or not cluster.graph.keys(facts.Namespace.kind, ""):
        yield from _workloads(cluster, None)
        return
    for namespace in cluster.selected(facts.Namespace, "", audience.match.namespaces):
        yield from _workloads(cluster, namespace.name)


def _sources(cluster: Cluster, target: Key) -> list[Key]:
    return sorted(key for kind in _WORKLOADS for key in cluster.source_keys(kind, USES, target))


def _workloads(cluster: Cluster, namespace: str | None) -> list[Key]:
    return sorted(key for kind in _WORKLOADS for key in cluster.graph.keys(kind.kind, namespace))


def _distinct(keys: Iterable[Key], most: int) -> Iterator[Key]:
    seen: set[Key] = set()
    for key in islice(keys, 10 * most):  # the same few may be offered again and again
        if key not in seen and len(seen) < most:
            seen.add(key)
            yield key
