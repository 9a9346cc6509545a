"""The last five minutes' events, by reason, namespace and node."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from detector.config.values import MINUTE
from detector.engine.cluster.events import Occurrences
from detector.engine.learners.baseline import WINDOW
from detector.engine.learners.learner import LearnerContext
from detector.observations.facts import Deployment, Event, Pod

MOST_CELLS = 20_000
_MINUTES = int(WINDOW // MINUTE)
_NAMED_OBJECTS = 8
_STARTING_UP = 3 * MINUTE
# Replacing a pod makes each of these report a thing or two.
_CHURNING = frozenset({"Pod", "ReplicaSet", "ReplicationController", "Deployment", "StatefulSet", "DaemonSet", "Job"})


class Cell(Struct, gc=False, array_like=True):
    minutes: dict[int, int]
    objects: dict[str, int]  # the first few, and what each has added
    churn: bool = False  # pods that come and go would cause these
    namespace_size: int = 0  # in containers, at its largest
    node_size: int = 0


class Share(NamedTuple):
    namespace: str
    node: str
    events: int
    cell: Cell


def is_flurry(shares: list[Share], now: float) -> bool:
    """Whether two minutes of the five hold nearly all the events."""
    minutes: Counter[int] = Counter()
    for share in shares:
        minutes.update(share.cell.minutes)
    del minutes[int(now // MINUTE)]
    return sum(count for _, count in minutes.most_common(2)) > 0.8 * minutes.total()


class Tally:
    def __init__(self, context: LearnerContext) -> None:
        self._context, self._cluster = context, context.cluster
        self._cells = context.tables.open("tally", Cell)
        self._containers: Counter[str] = Counter()  # by namespace
        self._counted: dict[str, int] = {}  # by pod, so that the sums are right whichever of its states were seen
        for key, view in context.cluster.objects.rows.items():
            if isinstance(view.state, Pod) and view.gone is None:
                self.resize(key, view.state, False)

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
        cluster, about = self._cluster, event.about
        now = self._context.now
        count, first, last, previous = occurrences
        if last < now - WINDOW:
            return
        if count > 1:
            if previous is None or cluster.watch_status.paused or "Event" in cluster.watch_status.unseen:
                count = max(1, int(count * min(1.0, (last - now + WINDOW) / max(last - first, 1.0))))  # mostly history
            first = max(previous or first, last - WINDOW)  # a throttled kubelet reports five minutes in one lump
        if event.count > 1 and event.warning and about.kind == "Pod" and self._is_coming_or_going(key):
            return
        node = about.name if about.kind == "Node" else event.host
        namespace = about.name if about.kind == "Namespace" else about.namespace
        name = f"{namespace}/{node}/{event.reason[:128]}"
        cell = self._cells.get(name)
        if cell is None:
            if len(self._cells.rows) >= MOST_CELLS:
                return
            cell = self._cells.rows[name] = Cell({}, {})
        self._cells.touch(name)
        minutes, minute = cell.minutes, int(last // MINUTE)
        if count == 1:
            minutes[minute] = minutes.get(minute, 0) + 1
        else:
            spread = max(1, min(_MINUTES, round((last - first) / MINUTE)))
            for back in range(spread):
                minutes[minute - back] = minutes.get(minute - back, 0) + count // spread + (back < count % spread)
        if key in cell.objects or len(cell.objects) < _NAMED_OBJECTS:
            cell.objects[key] = cell.objects.get(key, 0) + count
        if about.kind in _CHURNING and (event.count == 1 or not event.warning):
            cell.churn = True
            size = self._containers[namespace]
            if about.kind == "Deployment" and len(cell.objects) < _NAMED_OBJECTS:  # a rollout has a step for each pod
                size = min(size, sum(map(self._replicas, cell.objects)))
            cell.namespace_size = max(cell.namespace_size, size)
            if node:
                cell.node_size = max(cell.node_size, 2 * len(cluster.on_node.of(node)))

    def _replicas(self, key: str) -> int:
        deployment = self._cluster.state(key, Deployment)
        return 1 + (deployment.desired or 0) if deployment else MOST_CELLS

    def _is_coming_or_going(self, key: str) -> bool:
        """Probes fail over and over then, and mean nothing."""
        view = self._cluster.objects.get(key)
        if view is None or view.state is None:
            return False
        return view.state.deleting is not None or (view.state.created or 0) > self._cluster.now - _STARTING_UP

    def by_reason(self) -> Iterator[tuple[str, list[Share]]]:
        """The five whole minutes before now, in a fixed order. Forgets what is older."""
        current = int(self._context.now // MINUTE)
        shares: dict[str, list[Share]] = {}
        for name, cell in sorted(self._cells.rows.items()):
            if min(cell.minutes) < current - _MINUTES or max(cell.minutes) > current:
                cell.minutes = {minute: n for minute, n in cell.minutes.items() if 0 <= current - minute <= _MINUTES}
            if not cell.minutes:
                self._cells.drop(name)
            elif events := sum(cell.minutes.values()) - cell.minutes.get(current, 0):
                namespace, node, reason = name.split("/", 2)
                shares.setdefault(reason, []).append(Share(namespace, node, events, cell))
        yield from sorted(shares.items())

    def __bool__(self) -> bool:
        return bool(self._cells.rows)
