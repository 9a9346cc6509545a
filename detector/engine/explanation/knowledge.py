"""Says what the engine knows of an object, and what it cannot know."""

from collections.abc import Iterable, Iterator, Sequence

from detector.engine.base import words
from detector.engine.base.keys import Key, kind_of, subject_of, title
from detector.engine.model.cluster import Cluster
from detector.engine.model.object_state import ObjectState, Signal
from detector.observations.facts import Condition, Conditioned, Container, CustomResource, Object, Pod, Workload

_MOST_PODS, _MOST_SIGNALS = 3, 8
_OF_THE_WHOLE = ("Ready", "Available")  # the conditions that sum up the others


def state(cluster: Cluster, key: Key, family: Sequence[Key]) -> Iterator[str]:
    """Yields how the object and its pods are now."""
    if (record := cluster.objects.get(key)) is not None and key != cluster.key:
        yield from _existence(record, cluster.now)
        if owners := cluster.lineage(key)[1:]:
            yield f"It belongs to {title(owners[-1])}, and its alerts are about that."
        if record.state is not None and record.gone is None:
            yield from _state(record.state, cluster.now)
    pods = [pod for each in family if each != key and (pod := cluster.state(each, Pod))]
    if pods:
        unready = [pod for pod in pods if not pod.ready and pod.phase != "Succeeded"]
        yield f"It has {words.counted(len(pods), 'pod')}, {len(pods) - len(unready)} ready or finished."
        for pod in unready[:_MOST_PODS]:
            yield f"Pod {pod.name}: {' '.join(_pod(pod))}"
        if len(unready) > _MOST_PODS:
            yield f"And {words.counted(len(unready) - _MOST_PODS, 'more pod')}, not ready."


def internals(cluster: Cluster, key: Key, family: Sequence[Key]) -> Iterator[str]:
    """Yields when the object was observed, its other conditions, and the signals that the rules read."""
    record, now = cluster.objects.get(key), cluster.now
    if record is not None and record.state is not None and record.gone is None:
        created = f"Created at {words.clock(record.state.created, now)}. " if record.state.created else ""
        yield f"{created}Its state was last observed at {words.clock(record.seen, now)}."
        if isinstance(record.state, Conditioned):
            yield from (_condition(each, now) for each in record.state.conditions if each.type not in _OF_THE_WHOLE)
    yield from _signals(cluster, key, family)


def _existence(record: ObjectState, now: float) -> Iterator[str]:
    if record.gone is not None:
        yield f"It was deleted at {words.clock(record.gone, now)}."
    elif record.state is None:
        yield "It is known from events alone: its state has not been seen."
    elif record.state.deleting:
        yield f"It is being deleted, with a deadline of {words.clock(record.state.deleting, now)}."


def _state(state: Object, now: float) -> Iterator[str]:
    if isinstance(state, Pod):
        yield from _pod(state)
    if isinstance(state, Workload) and state.desired is not None:
        yield f"{state.ready or 0} of {words.counted(state.desired, 'replica')} ready."
    if isinstance(state, CustomResource) and state.health:
        yield f"Its status reads as {state.health.state}."
    if isinstance(state, Conditioned):
        yield from (_condition(each, now) for each in state.conditions if each.type in _OF_THE_WHOLE)


def _condition(condition: Condition, now: float) -> str:
    since = f" since {words.clock(condition.since, now)}" if condition.since else ""
    return words.because(f"{condition.type} is {condition.status}{since}", condition.message) + "."


def _pod(pod: Pod) -> Iterator[str]:
    place = f" on node {pod.node}" if pod.node else ""
    yield f"{pod.phase or 'Its phase is unknown'}{place}, {'ready' if pod.ready else 'not ready'}."
    if pod.unscheduled:
        yield words.because("It has no node", pod.unscheduled.message) + "."
    yield from (_container(container) for container in pod.containers if container.state)


def _container(container: Container) -> str:
    name = f"Container {container.name}" if container.name else "A container"
    reason = f" ({container.reason})" if container.reason else ""
    restarts = f", after {words.counted(container.restarts, 'restart')}" if container.restarts else ""
    return f"{name} is {container.state}{reason}{restarts}."


def _signals(cluster: Cluster, key: Key, family: Sequence[Key]) -> Iterator[str]:
    """Yields a line for the latest signal of each sort, since a workload's pods mostly say the same."""
    latest: dict[str, tuple[Signal, Key]] = {}
    for each in family:
        record = cluster.objects.get(each)
        for name, signal in (record.signals or {}).items() if record else ():
            if name not in latest or signal.last > latest[name][0].last:
                latest[name] = signal, each
    for name, (signal, each) in sorted(latest.items(), key=lambda item: -item[1][0].last)[:_MOST_SIGNALS]:
        where = "" if each == key else f" on {title(each)}"
        times, last = words.counted(signal.count(0), "time"), words.clock(signal.last, cluster.now)
        yield words.because(f'Noted "{name}"{where} {times}, last at {last}', signal.message) + "."


def absence(cluster: Cluster, key: Key, *, is_named: bool) -> Iterator[str]:
    """Yields why an object is not known. What `is_named` by an incident may be no object at all, but an image."""
    namespace, kind = subject_of(key).namespace, kind_of(key)
    if not cluster.watch_status.covers(namespace):
        yield f"Namespace {namespace} is not watched: the watcher's kubernetes.namespaces leaves it out."
    elif cluster.is_listed(key):
        yield f"Every {kind} has been listed, so it does not exist."
    elif not is_named:
        yield f"No complete list of {kind} has been seen, and no event is about it."


def blindness(cluster: Cluster, kinds: Iterable[str]) -> Iterator[str]:
    """Yields what the detector cannot see at present. `kinds` are those that the object's rules read."""
    status = cluster.watch_status
    if status.distrusted:
        yield "Records were lost, so nothing is judged until the watcher has listed everything again."
    elif status.paused:
        yield "The watcher is listing the cluster, and nothing is judged until it has finished."
    unseen = status.unseen | status.unseen_optional
    for kind in sorted(unseen.keys() & set(kinds)):
        yield words.because(f"{kind} is out of sight, so the rules that read it are paused", unseen[kind]) + "."
