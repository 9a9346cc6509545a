"""Lets go of what is no longer watched, whose alerts could otherwise never resolve. That is no deletion."""

from collections.abc import Callable, Iterable

from detector.config.values import HOUR
from detector.engine.base.clock import Time
from detector.engine.base.keys import Key, kind_of, namespace_of
from detector.engine.base.tables import Tables
from detector.engine.model.cluster import Cluster
from detector.observations.facts import Heartbeat
from detector.observations.kinds import BY_NAME

_UNWATCHED_FOR_GOOD = HOUR  # while other kinds are watched: its grant or its definition has been taken away


class Pruner:
    """Drops the objects and lists that are no longer watched.

    `forget` is given each object to drop, and `watched_kind_changed` each kind of which less is now known.
    """

    def __init__(
        self,
        cluster: Cluster,
        tables: Tables,
        forget: Callable[[Key], None],
        watched_kind_changed: Callable[[str], None],
    ) -> None:
        self._cluster, self._status = cluster, cluster.watch_status
        self._forget, self._watched_kind_changed = forget, watched_kind_changed
        self._lost_since = tables.open("kinds-out-of-sight", Time)
        self._applied = tables.open("applied-scope", Heartbeat)

    def apply_scope(self) -> bool:
        """Forgets at once what the watcher now leaves out on purpose. Returns whether it leaves out anything new."""
        scope = self._status.scope
        if scope == self._applied.get("scope"):
            return False
        if scope is None:
            self._applied.drop("scope")
            return False
        self._applied.put("scope", scope)
        cluster = self._cluster
        self._drop_lists(filter(self._is_list_left_out, cluster.listed.rows))
        for key in sorted({*cluster.objects.rows, *cluster.deleted.rows} - {cluster.key}):
            if not self._status.covers_object(key) or (scope.namespaces and not namespace_of(key)):
                self._forget(key)
        return True

    def _is_list_left_out(self, listed: str) -> bool:
        kind, _, namespace = listed.partition("/")
        if kind in BY_NAME and not BY_NAME[kind].namespaced:
            return bool(self._status.scope and self._status.scope.namespaces)
        return not self._status.covers(namespace)

    def note_watched_kinds(self) -> None:
        """Ends the count for each kind that is back. With nothing watched, the fault is no one kind's."""
        status = self._status
        for kind in list(self._lost_since.rows):
            if kind in status.sees or (not status.sees and kind not in status.given_up):
                self._lost_since.drop(kind)
        status.given_up = tuple(kind for kind in status.given_up if kind not in status.sees)

    def give_up_lost_kinds(self) -> bool:
        """Returns whether there was a kind that has now been unwatched for too long."""
        status, now = self._status, self._cluster.now
        self.note_watched_kinds()
        if not status.sees:  # a file, or an API server that cannot be reached
            return False
        known = {*map(kind_of, self._cluster.listed.rows), *status.unseen, *status.unseen_optional}
        lost = known - set(status.sees)
        for kind in self._lost_since.rows.keys() - lost:
            self._lost_since.drop(kind)
        for kind in lost - self._lost_since.rows.keys():
            self._lost_since.put(kind, now)
        overdue = sorted(kind for kind in lost if now - self._lost_since.rows[kind] >= _UNWATCHED_FOR_GOOD - 1)
        is_news = not set(overdue) <= set(status.given_up)
        status.given_up = tuple(overdue)
        for kind in overdue:
            if kind not in status.unseen:  # a required kind is awaited, and DetectorBlind says so
                self._forget_kind(kind)
        return is_news

    def _forget_kind(self, kind: str) -> None:
        cluster = self._cluster
        self._drop_lists(listed for listed in cluster.listed.rows if kind_of(listed) == kind)
        for key in sorted(cluster.graph.keys(kind)):
            self._forget(key)

    def _drop_lists(self, lists: Iterable[str]) -> None:
        for listed in list(lists):
            self._cluster.listed.drop(listed)
            self._watched_kind_changed(kind_of(listed))
