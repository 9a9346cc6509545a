"""The last five minutes' events, by reason, namespace and node."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from detector.config.values import MINUTE
from detector.engine.base.keys import node_key
from detector.engine.learners.learner import LONGEST_REASON, LearnerContext
from detector.engine.learners.rates.series import WINDOW
from detector.engine.model.relations import NODE
from detector.engine.model.totals import Occurrences
from detector.observations.facts import Deployment, Event, Pod

MOST_CELLS = 20_000
_MINUTES = int(WINDOW // MINUTE)
_FIRST_OBJECTS = 8
_STARTING_UP = 3 * MINUTE  # probes fail over and over while a pod is this young, and mean nothing
_CONTAINERS_A_POD = 2  # a sidecar is common, and a node's containers are not worth counting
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

    def keep_only(self, minutes: range) -> None:
        self.minutes = {minute: count for minute, count in self.minutes.items() if minute in minutes}
        self.objects = {minute: objects for minute, objects in self.objects.items() if minute in minutes}


class Share(NamedTuple):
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
        self._containers: Counter[str] = Counter()  # by namespace
        self._counted: dict[str, int] = {}  # by pod, so that the sums are right whichever of its states were seen
        for key, known in context.cluster.objects.rows.items():
            if isinstance(known.state, Pod) and known.gone is None:
                self.resize(key, known.state, False)

    def __bool__(self) -> bool:
        return bool(self._cells.rows)

    @property
    def containers(self) -> int:
        return self._containers.total()

    def resize(self, key: str, pod: Pod, deleted: bool) -> None:
        containers = 0 if deleted else len(pod.containers)
        change = containers - self._counted.get(key, 0)
        if not change:
            return
        if containers:
            self._counted[key] = containers
        else:
            del self._counted[key]
        self._containers[pod.namespace] += change
        if not self._containers[pod.namespace]:
            del self._containers[pod.namespace]

    def count(self, event: Event, key: str, occurrences: Occurrences) -> None:
        count, _, last, _ = occurrences
        if last < self._context.now - WINDOW:
            return
        is_repeated_warning = event.warning and event.count > 1
        if is_repeated_warning and self._is_coming_or_going(key):
            return
        about = event.about
        node = about.name if key.startswith("Node/") else event.host
        namespace = about.name if key.startswith("Namespace/") else about.namespace
        cell = self._cell(f"{namespace}/{node}/{event.reason[:LONGEST_REASON]}")
        if cell is None:
            return
        cell.warning |= event.warning
        if count == 1:
            cell.add(int(last // MINUTE), key, 1)
        else:
            self._spread(cell, key, occurrences)
        if key in cell.first_objects or len(cell.first_objects) < _FIRST_OBJECTS:
            cell.first_objects[key] = cell.first_objects.get(key, 0) + count
        if about.kind in _CHURNING and not is_repeated_warning:
            self._note_churn(cell, about.kind, namespace, node)

    def _cell(self, name: str) -> Cell | None:
        cell = self._cells.get(name)
        if cell is None:
            if len(self._cells.rows) >= MOST_CELLS:
                return None
            cell = self._cells.rows[name] = Cell({}, {})
        self._cells.touch(name)
        return cell

    def _spread(self, cell: Cell, key: str, occurrences: Occurrences) -> None:
        """Puts occurrences back in their minutes. A throttled kubelet reports five minutes' events in one write."""
        count, first, last, previous = occurrences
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
        size = self._containers[namespace]
        if kind == "Deployment" and len(cell.first_objects) < _FIRST_OBJECTS:
            size = min(size, sum(map(self._rollout_steps, cell.first_objects)))
        if size > cell.namespace_size:
            cell.namespace_size = size
        if node:
            pods = self._cluster.source_keys(Pod, NODE, node_key(node))
            cell.node_size = max(cell.node_size, _CONTAINERS_A_POD * len(pods))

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
        kept = range(current - _MINUTES, current + 1)
        shares: dict[str, list[Share]] = {}
        for name, cell in sorted(self._cells.rows.items()):
            if min(cell.minutes) not in kept or max(cell.minutes) not in kept:
                cell.keep_only(kept)
            if not cell.minutes:
                self._cells.drop(name)
            elif events := sum(cell.minutes.values()) - cell.minutes.get(current, 0):
                namespace, node, reason = name.split("/", 2)
                shares.setdefault(reason, []).append(Share(namespace, node, events, cell))
        yield from sorted(shares.items())
