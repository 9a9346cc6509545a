"""The stream's time, who speaks for the cluster, and what they can see."""

from collections import Counter

from msgspec import Struct

from detector.config.values import MINUTE
from detector.engine.state.tables import Tables
from detector.observations.facts import Heartbeat, Observation

SILENCE = MINUTE  # longer than this between heartbeats, and the watcher was not watching
_REWIND = 5 * MINUTE
_RUNS_REMEMBERED = 50


class WatchStatus(Struct):
    now: float = 0.0
    heard: float | None = None  # the last heartbeat; None in a stream that has none
    run: str = ""
    superseded: list[str] = []
    cluster_uid: str = ""
    impostor: str = ""  # the UID of another cluster that has used this one's name
    server_version: str = ""
    sees: tuple[str, ...] = ()
    unseen: dict[str, str] = {}
    paused: bool = False  # what is known may be out of date, so nothing is judged
    distrusted: bool = False  # records were lost: stay paused until a new list has begun


class WatchTracker:
    def __init__(self, tables: Tables) -> None:
        self.record = tables.open("sight", WatchStatus).one(WatchStatus())
        self.ignored: Counter[str] = Counter()

    def admits_run(self, observation: Observation) -> bool:
        """Called for a record that is not of the current run. A new run opens with a heartbeat."""
        record, fact = self.record, observation.fact
        if not observation.run or not record.run:
            record.run = record.run or observation.run
            return True
        if isinstance(fact, Heartbeat) and observation.run not in record.superseded:
            if fact.cluster_uid and record.cluster_uid and fact.cluster_uid != record.cluster_uid:
                record.impostor = fact.cluster_uid
            else:
                record.superseded = [*record.superseded[-_RUNS_REMEMBERED:], record.run]
                record.run = observation.run
                return True
        self.ignored["superseded" if observation.run in record.superseded else "other_cluster"] += 1
        return False

    def is_break(self, time: float) -> bool:
        """Whether a heartbeat at this time follows a silence, or a clock that was set."""
        heard = self.record.heard
        return heard is not None and not -_REWIND <= time - heard <= SILENCE

    def hear(self, time: float, heartbeat: Heartbeat) -> None:
        record = self.record
        broken = self.is_break(time)
        if broken:
            record.now = time
        elif record.heard is not None and time < record.heard:
            return  # a repeat
        record.distrusted &= not heartbeat.starting
        record.paused = heartbeat.starting or broken or record.distrusted
        record.heard, record.sees, record.unseen = time, heartbeat.sees, heartbeat.unseen
        record.cluster_uid = record.cluster_uid or heartbeat.cluster_uid
        record.server_version = heartbeat.server_version or record.server_version
