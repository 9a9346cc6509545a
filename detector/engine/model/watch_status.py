"""The stream's time, who speaks for the cluster, and what they can see."""

import math
from collections import Counter

from msgspec import Struct

from detector.config.values import MINUTE
from detector.engine.base.clock import Time
from detector.engine.base.keys import Key
from detector.engine.base.tables import Tables
from detector.observations.facts import Heartbeat, Observation

SILENCE = MINUTE  # longer than this between heartbeats, and the watcher was not watching
_REPEATED = 5 * MINUTE  # a heartbeat of the same run that is up to this old has been delivered again
_CLOCKS_DIFFER = 3.0  # two watchers read the API server's clock to about a second each
_RUNS_REMEMBERED = 50


class WatchStatus(Struct):
    now: Time = 0.0
    heard: Time | None = None  # the last heartbeat; None in a stream that has none
    run: str = ""
    superseded: list[str] = []
    cluster_uid: str = ""
    impostor: str = ""  # the UID of another cluster that has used this one's name
    server_version: str = ""
    context: str = ""  # of the watcher's kubeconfig
    sees: tuple[str, ...] = ()
    unseen: dict[str, str] = {}  # required kinds, with the reason
    unseen_optional: dict[str, str] = {}
    scope: Heartbeat | None = None  # with the namespaces alone, where the watcher leaves some out
    paused: bool = False  # what is known may be out of date, so nothing is evaluated
    distrusted: bool = False  # records were lost: stay paused until a new list has begun
    catching_up: bool = False  # that list is a routine one, which pauses no one else
    stepped_at: Time = -math.inf  # when the API server's clock last jumped, by its new time
    stepped_by: float = 0.0
    given_up: tuple[str, ...] = ()  # kinds that have been unwatched for so long that their alerts end

    def covers(self, namespace: str) -> bool:
        """Returns whether the watcher sends the objects of this namespace, or of none."""
        return not namespace or self.scope is None or self.scope.covers(namespace)

    def covers_object(self, key: Key) -> bool:
        """Returns whether the object is neither a namespace that the watcher leaves out, nor in one."""
        if self.scope is None:
            return True
        kind, namespace, name = key.split("/", 2)
        return self.covers(name if kind == "Namespace" else namespace)

    def is_unwatched(self, kind: str) -> bool:
        return kind in self.unseen or kind in self.unseen_optional


class WatchTracker:
    def __init__(self, tables: Tables) -> None:
        self.status = tables.open("sight", WatchStatus).one(WatchStatus())
        self.ignored: Counter[str] = Counter()

    def admits_run(self, observation: Observation) -> bool:
        """Returns whether to take a record that is not of the current run. A new run opens with a heartbeat."""
        status, fact = self.status, observation.fact
        if not observation.run:
            return True
        if not status.run:
            status.run = observation.run
            return True
        if observation.run in status.superseded:
            self.ignored["superseded"] += 1
            return False
        if isinstance(fact, Heartbeat):
            if self._is_same_cluster(fact):
                status.superseded = [*status.superseded[-_RUNS_REMEMBERED:], status.run]
                status.run = observation.run
                return True
            status.impostor = fact.cluster_uid
        self.ignored["other_cluster"] += 1
        return False

    def _is_same_cluster(self, heartbeat: Heartbeat) -> bool:
        if not heartbeat.cluster_uid or not self.status.cluster_uid:
            return True
        return heartbeat.cluster_uid == self.status.cluster_uid

    def clock_step(self, time: float, heartbeat: Heartbeat, opens_run: bool) -> float:
        """Returns how far the clock has jumped, if this heartbeat shows that it has.

        A jump ahead looks like a silence, so only the watcher can tell of one. A jump back shows by itself.
        """
        status = self.status
        if status.heard is None:
            return 0.0
        moved = time - status.now
        if abs(moved - heartbeat.clock_step) < abs(moved) and abs(moved - heartbeat.clock_step) <= SILENCE:
            return heartbeat.clock_step
        tolerated = _CLOCKS_DIFFER if opens_run else _REPEATED
        return moved if time < status.heard - tolerated else 0.0

    def note_clock_step(self, seconds: float) -> None:
        self.status.stepped_at, self.status.stepped_by = self.status.now, seconds

    def hear(self, time: float, heartbeat: Heartbeat, opens_run: bool) -> None:
        status = self.status
        is_first = status.heard is None
        if status.heard is not None and time < status.heard and not opens_run:
            return  # a repeat
        follows_silence = status.heard is not None and time > status.heard + SILENCE
        if follows_silence:
            status.now = time
        if heartbeat.starting:
            status.distrusted = False
        if not heartbeat.relisting:
            status.catching_up = False
        elif is_first or (status.distrusted and opens_run):
            status.catching_up, status.distrusted = True, False
        status.paused = heartbeat.starting or follows_silence or status.distrusted or status.catching_up
        status.heard, status.sees, status.context = time, heartbeat.sees, heartbeat.context
        status.unseen, status.unseen_optional = heartbeat.unseen, heartbeat.unseen_optional
        status.scope = _scope_of(heartbeat)
        status.cluster_uid = status.cluster_uid or heartbeat.cluster_uid
        status.server_version = heartbeat.server_version or status.server_version


def _scope_of(heartbeat: Heartbeat) -> Heartbeat | None:
    if not (heartbeat.namespaces or heartbeat.included or heartbeat.excluded):
        return None
    return Heartbeat(namespaces=heartbeat.namespaces, included=heartbeat.included, excluded=heartbeat.excluded)
