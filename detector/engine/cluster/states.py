"""Folds the state of objects into objects."""

from collections.abc import Callable

from detector.engine.cluster import transitions
from detector.engine.cluster.model import Cluster
from detector.engine.cluster.object_state import ObjectState
from detector.engine.keys import key_of
from detector.observations.facts import Listed, Pod, State

# What a pod leaves to the next one of its name.
_INHERITED = ("evicted", "preempted")


class StateFolder:
    """`changed` is told the key of each other view that the rules should look at again."""

    def __init__(self, cluster: Cluster, changed: Callable[[str], None]) -> None:
        self._cluster, self._changed = cluster, changed

    def fold(self, key: str, state: State, time: float, deleted: bool) -> tuple[ObjectState, State | None] | None:
        """The view and the state that it had, or None if nothing is new."""
        cluster = self._cluster
        view = cluster.objects.get(key)
        if view is None:
            view = cluster.objects.rows[key] = ObjectState()
        elif time < view.seen <= cluster.now:
            return None
        cluster.objects.touch(key)
        view.seen = time
        before, existed = view.state, view.gone is None
        if before is not None and before.uid == state.uid:
            if view.gone is None:
                if not deleted and before == state:
                    return None
            elif deleted or time <= view.gone:
                return None
            if isinstance(state, Pod) and isinstance(before, Pod) and before.deleting and state.deleting:
                # The kubelet's last delete rewrites both, which would hide how long the pod was given.
                state.deleting, state.grace = before.deleting, before.grace
            view.changed = time
        elif before is not None and deleted and existed and state.uid:
            return None  # of an earlier object of this name
        else:
            self._begin(key, view, state, time)
        indexed = before if existed else None
        if indexed is None or deleted or not _is_indexed_alike(indexed, state):
            if indexed is not None:
                cluster.unindex(key, indexed)
            if not deleted:
                cluster.index(key, state)
        if before is not None and before.uid != state.uid:
            before = None
        view.state, view.gone = state, time if deleted else None
        transitions.note(cluster, key, view, before, self._changed)
        return view, before

    def _begin(self, key: str, view: ObjectState, state: State, time: float) -> None:
        """An object is new, though its name may not be."""
        earlier = view.state
        if isinstance(state, Pod):
            if isinstance(earlier, Pod) and self._cluster.is_static(key, view):
                if earlier.manifest_hash == state.manifest_hash:
                    view.note("recreated", time)
                    return
                view.signals = None
            elif view.signals and (earlier or (state.uid and view.uid not in ("", state.uid, state.manifest_hash))):
                view.signals = {name: signal for name, signal in view.signals.items() if name in _INHERITED} or None
        elif earlier or (state.kind != "Node" and state.uid and view.uid not in ("", state.uid)):
            view.signals = None
        view.first_seen, view.changed, view.marks, view.uid = time, None, None, ""

    def missing(self, listed: Listed) -> list[tuple[str, State]]:
        """What a complete list shows to have been deleted unseen."""
        self._cluster.listed.put(f"{listed.of}/{listed.namespace}", listed.started)
        prefix = key_of(listed.of, listed.namespace, "") if listed.namespace else f"{listed.of}/"
        if not self._cluster.counts[listed.of]:
            return []
        return sorted(
            (key, view.state)
            for key, view in self._cluster.objects.rows.items()
            if view.seen < listed.started and view.state is not None and view.gone is None and key.startswith(prefix)
        )


def _is_indexed_alike(before: State, after: State) -> bool:
    if isinstance(before, Pod) and isinstance(after, Pod):
        return before.node == after.node and before.owner == after.owner
    return before.kind != "Node" and before.owner == after.owner
