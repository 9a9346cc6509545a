"""Folds the state of objects into what is known of them."""

from msgspec.structs import replace

from detector.engine.base.keys import Key, kind_of
from detector.engine.model.cluster import Cluster
from detector.engine.model.object_state import ObjectState
from detector.engine.model.signal_names import Mark, SignalName
from detector.observations.facts import Listed, Pod, State

# What a pod leaves to the next one of its name.
_INHERITED = (SignalName.EVICTED, SignalName.PREEMPTED)


# What is known of an object; the last state of this same object; and what existed under its key until now, which may
# be an earlier object of its name.
Folded = tuple[ObjectState, State | None, State | None]


class StateFolder:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._objects, self._graph = cluster, cluster.objects, cluster.graph

    def fold(self, key: Key, kind: str, state: State, time: float, deleted: bool) -> Folded | None:
        """Stores the object's new state, and returns it with the old one. Returns None if nothing is new."""
        known = self._objects.get(key)
        if known is None:
            return self._first_sight(key, kind, state, time, deleted)
        if time < known.seen <= self._cluster.now:
            return None
        known.seen = time
        self._objects.touch(key)
        last = known.state
        replaced = last if known.gone is None else None
        before = last if last is not None and last.uid == state.uid else None
        if before is not None:
            if _is_repeat(known, state, time, deleted):
                return None
            if type(state) is Pod and (state.terminating or state.deleting):
                state = _as_ending(known, before, state, time)
        elif replaced is not None and deleted and state.uid:
            return None  # the deletion of an earlier object of this name
        if replaced is None:
            if not deleted:
                self._graph.add(key, kind, state)
        elif deleted:
            self._graph.remove(key, kind, replaced)
        else:
            self._graph.move(key, kind, replaced, state)
        if before is None:
            self._begin(key, known, state, time)
        else:
            known.changed = time
        known.state, known.gone = state, time if deleted else None
        return known, before, replaced

    def _first_sight(self, key: Key, kind: str, state: State, time: float, deleted: bool) -> Folded:
        """Starts the record of an object under a key of which nothing is known, not even from events."""
        if not deleted:
            self._graph.add(key, kind, state)
        known = ObjectState(state, first_seen=time, seen=time, gone=time if deleted else None)
        self._objects.put(key, known)
        self._cluster.deleted.drop(key)
        return known, None, None

    def _begin(self, key: Key, known: ObjectState, state: State, time: float) -> None:
        """Starts the record of a new object, whose name has been used before or is known from events."""
        earlier = known.state
        if isinstance(state, Pod) and isinstance(earlier, Pod) and self._cluster.is_static(key, known):
            if earlier.manifest_hash == state.manifest_hash:
                known.note(SignalName.RECREATED, time)
                return
            known.signals = None
        elif known.signals and (earlier is not None or _had_events_of_another(known, state)):
            inherited = _INHERITED if isinstance(state, Pod) else ()
            known.signals = {name: signal for name, signal in known.signals.items() if name in inherited} or None
        self._cluster.deleted.drop(key)
        known.first_seen, known.changed, known.marks, known.uid = time, None, None, ""

    def missing(self, listed: Listed) -> list[tuple[Key, State]]:
        """Notes a complete list, and returns the known objects that it lacks."""
        cluster = self._cluster
        cluster.listed.put(f"{listed.of}/{listed.namespace}", listed.started)
        rows = ((key, cluster.objects.rows[key]) for key in cluster.graph.keys(listed.of, listed.namespace or None))
        stale = {key: known.state for key, known in rows if known.state and known.seen < listed.started}
        return [(key, stale[key]) for key in sorted(stale)]

    def forget(self, key: Key) -> State | None:
        """Drops an object that is no longer watched, without a trace. Returns its state, if it existed."""
        cluster = self._cluster
        known = cluster.objects.get(key)
        state = known.state if known is not None and known.gone is None else None
        if state is not None:
            cluster.graph.remove(key, kind_of(key), state)
        cluster.objects.drop(key)
        cluster.deleted.drop(key)
        return state


def _is_repeat(known: ObjectState, state: State, time: float, deleted: bool) -> bool:
    if known.gone is None:
        return not deleted and known.state == state
    return deleted or time <= known.gone


def _as_ending(known: ObjectState, before: State, pod: Pod, time: float) -> Pod:
    """Notes when a terminating pod has no grace left, and returns the state that is to be kept of it."""
    has_no_grace_left = pod.terminating and pod.grace == 0  # the kubelet is done with it, or its deletion was forced
    if has_no_grace_left and known.mark(Mark.GRACE_ENDED) is None:
        known.set_mark(Mark.GRACE_ENDED, time)
    return _with_first_deadline(before, pod) if type(before) is Pod else pod


def _with_first_deadline(before: Pod, state: Pod) -> Pod:
    """Returns the state with the deadline that a terminating pod was first given.

    The kubelet's last delete rewrites a pod's deadline, which would hide how long it was given.

    A grace period that someone has shortened does count.
    """
    if not before.deleting or not state.deleting:
        return state
    if state.grace and state.deleting < before.deleting:
        return state
    return replace(state, deleting=before.deleting, grace=before.grace)


def _had_events_of_another(known: ObjectState, state: State) -> bool:
    if state.kind == "Node":  # the kubelet's events give its name for its UID
        return False
    if not state.uid or not known.uid:
        return False
    return known.uid != state.uid and not (isinstance(state, Pod) and known.uid == state.manifest_hash)
