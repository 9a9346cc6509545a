"""The last five minutes' events, by reason, namespace and node."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from msgspec import Struct, structs

from detector.config.values import MINUTE
from detector.engine.base.keys import node_key
from detector.engine.learners.learner import LONGEST_REASON, LearnerContext
from detector.engine.learners.rates.series import WINDOW
from detector.engine.model.graph import source_entry
from detector.engine.model.relations import NODE
from detector.engine.model.totals import Occurrences
from detector.observations.facts import Deployment, Event, Pod

MOST_CELLS = 20_000
_MINUTES = int(WINDOW // MINUTE)
_FIRST_OBJECTS = 8
_STARTING_UP = 3 * MINUTE  # probes fail over and over while a pod is this young, and mean nothing
_CONTAINERS_A_POD = 2  # a sidecar is common, and a node's containers are not worth counting
_PODS_ON = source_entry(Pod.kind, NODE, node_key(""))  # the entry of a node's pods, up to its name
# Replacing a pod makes each of these report a thing or two.
_CHURNING = frozenset({"Pod", "ReplicaSet", "ReplicationController", "Deployment", "StatefulSet", "DaemonSet", "Job"})


class Cell(Struct, gc=False, array_like=True):
    """The events of one reason, in one namespace, from one node."""

    minutes: dict[int, int]
    first_objects: dict[str, int]  # the first few that they were about, and how many each has had
    churn: bool = False  # pods that come and go would cause these
    namespace_size: int = 0  # in containers, at its largest
    node_size: int = 0
    objects: dict[int, dict[str, int]] = {}  # by minute, all that they were about
    warning: bool = False  # some were Warnings

    def add(self, minute: int, key: str, count: int) -> None:
        self.minutes[minute] = self.minutes.get(minute, 0) + count
        objects = self.objects.get(minute)
        if objects is None:
            self.objects[minute] = {key: count}
        else:
            objects[key] = objects.get(key, 0) + count

    def keep_only(self, minutes: set[int]) -> None:
        self.minutes = {minute: count for minute, count in self.minutes.items() if minute in minutes}
        self.objects = {minute: objects for minute, objects in self.objects.items() if minute in minutes}


class Share(Struct, gc=False):
    """A cell's part of the window that is being evaluated."""

    namespace: str
    node: str
    events: int
    cell: Cell


def is_brief(shares: list[Share], now: float) -> bool:
    """Returns whether two minutes of the five hold four fifths of the events."""
    minutes: Counter[int] = Counter()
    for share in shares:
        minutes.update(share.cell.minutes)
    del minutes[int(now // MINUTE)]
    return sum(count for _, count in minutes.most_common(2)) > 0.8 * minutes.total()


def is_routine(shares: list[Share]) -> bool:
    """Returns whether nothing but their number speaks against the events.

    Churn is evaluated by the number of pods instead.
    """
    return not any(share.cell.warning or share.cell.churn for share in shares)


def objects_of(shares: list[Share], now: float) -> Counter[str]:
    """Returns how many of the window's events each object has."""
    objects: Counter[str] = Counter()
    for share in shares:
        for minute, counts in share.cell.objects.items():
            if minute != now // MINUTE:
                objects.update(counts)
    return +objects


class Tally:
    def __init__(self, context: LearnerContext) -> None:
        self._context, self._cluster = context, context.cluster
        self._cells = context.tables.open("tally", Cell)  # by "namespace/node/reason"
        self._containers: dict[str, int] = {}  # by namespace
        self._counted: dict[str, int] = {}  # by pod, so that the sums are right whichever of its states were seen
        for key, known in context.cluster.objects.rows.items():
            if isinstance(known.state, Pod) and known.gone is None:
                self.resize(key, known.state, False)

    def __bool__(self) -> bool:
        return bool(self._cells.rows)

    @property
    def containers(self) -> int:
        return sum(self._containers.values())

    def resize(self, key: str, pod: Pod, deleted: bool) -> None:
        containers = 0 if deleted else len(pod.containers)
        change = containers - self._counted.get(key, 0)
        if not change:
            return
        if containers:
            self._counted[key] = containers
        else:
            del self._counted[key]
        if total := self._containers.get(pod.namespace, 0) + change:
            self._containers[pod.namespace] = total
        else:
            del self._containers[pod.namespace]

    def count(self, event: Event, key: str, occurrences: Occurrences) -> None:
        count, last = occurrences.number, occurrences.last
        if last < self._context.now - WINDOW:
            return
        is_repeated_warning = event.warning and event.count > 1
        if is_repeated_warning and self._is_coming_or_going(key):
            return
        about = event.about
        namespace, node = about.namespace, event.host
        if about.kind == "Node" and key.startswith("Node/"):
            node = about.name
        elif about.kind == "Namespace" and key.startswith("Namespace/"):
            namespace = about.name
        name = f"{namespace}/{node}/{event.reason[:LONGEST_REASON]}"
        cell = self._cells.get(name) or self._new_cell(name)
        if cell is None:
            return
        self._cells.touch(name)
        if event.warning:
            cell.warning = True
        if count == 1:
            cell.add(int(last // MINUTE), key, 1)
        else:
            self._spread(cell, key, occurrences)
        first_objects = cell.first_objects
        if key in first_objects:
            first_objects[key] += count
        elif len(first_objects) < _FIRST_OBJECTS:
            first_objects[key] = count
        if about.kind in _CHURNING and not is_repeated_warning:
            self._note_churn(cell, about.kind, namespace, node)

    def _new_cell(self, name: str) -> Cell | None:
        if len(self._cells.rows) >= MOST_CELLS:
            return None
        cell = self._cells.rows[name] = Cell({}, {})
        return cell

    def _spread(self, cell: Cell, key: str, occurrences: Occurrences) -> None:
        """Puts occurrences back in their minutes. A throttled kubelet reports five minutes' events in one write."""
        count, first, last, previous = structs.astuple(occurrences)
        if previous is None or not self._context.watches("Event"):  # then most of them may be history
            in_window = (last - self._context.now + WINDOW) / max(last - first, 1.0)
            count = max(1, int(count * min(1.0, in_window)))
        began = max(previous or first, last - WINDOW)
        minutes = max(1, min(_MINUTES, round((last - began) / MINUTE)))
        each, rest = divmod(count, minutes)
        for back in range(minutes):
            cell.add(int(last // MINUTE) - back, key, each + 1 if back < rest else each)

    def _note_churn(self, cell: Cell, kind: str, namespace: str, node: str) -> None:
        cell.churn = True
        size = self._containers.get(namespace, 0)
        if kind == "Deployment" and len(cell.first_objects) < _FIRST_OBJECTS:
            size = min(size, sum(map(self._rollout_steps, cell.first_objects)))
        if size > cell.namespace_size:
            cell.namespace_size = size
        if node:
            size = _CONTAINERS_A_POD * self._cluster.graph.members.count(_PODS_ON + node)
            if size > cell.node_size:
                cell.node_size = size

    def _rollout_steps(self, key: str) -> int:
        """Returns how many steps the Deployment's rollout takes: one for each pod, or any number if it is not known."""
        deployment = self._cluster.state(key, Deployment)
        return 1 + (deployment.desired or 0) if deployment else self.containers

    def _is_coming_or_going(self, key: str) -> bool:
        known = self._cluster.objects.get(key)
        if known is None or not isinstance(pod := known.state, Pod):
            return False
        return pod.deleting is not None or (pod.created or 0) > self._cluster.now - _STARTING_UP

    def by_reason(self) -> Iterator[tuple[str, list[Share]]]:
        """Yields each reason's events of the five whole minutes before now, in a fixed order. Forgets what is older."""
        current = int(self._context.now // MINUTE)
        kept = set(range(current - _MINUTES, current + 1))
        shares: defaultdict[str, list[Share]] = defaultdict(list)
        for name in sorted(self._cells.rows):
            cell = self._cells.rows[name]
            if not kept.issuperset(cell.minutes):
                cell.keep_only(kept)
            if not cell.minutes:
                self._cells.drop(name)
            elif events := sum(cell.minutes.values()) - cell.minutes.get(current, 0):
                namespace, node, reason = name.split("/", 2)
                shares[reason].append(Share(namespace, node, events, cell))
        yield from sorted(shares.items())
