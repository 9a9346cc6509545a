"""The clusters of one ordered stream: their engines, their checkpoint, and what delivery is told.

A change is saved before it is delivered. So a restart never takes back what was said, and a consumer that has been
fenced finds out before it speaks.
"""

import asyncio
import logging
import math
import time
from collections.abc import Iterable
from itertools import groupby
from operator import attrgetter

from msgspec import Struct

from detector.checkpoints.journal import Head, Journal, clusters_in, read_head, take_chunks
from detector.checkpoints.store import Fenced, Store, StoreFailed
from detector.config.settings import Settings
from detector.delivery import Delivery
from detector.delivery.notices import LIFETIME
from detector.engine.engine import Engine
from detector.engine.output import Alert
from detector.engine.state.tables import UnreadableState
from detector.observations.facts import Heartbeat, Observation
from detector.service import metrics

log = logging.getLogger(__name__)

CHECKPOINT_INTERVAL = 5.0
_AWAITING_LIST = "waiting for its watcher's next full list; restart the watcher to have one now"


class _Told(Struct):
    until: float = 0.0  # alerts that began by this stream time have been released to delivery


class _Member:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.told = engine.tables.open("told", _Told).one(_Told())
        self.changes: list[Alert] = []
        self.warm: set[str] = set()


class Shard:
    def __init__(self, settings: Settings, delivery: Delivery, source: str, *, live: bool = True) -> None:
        """`source` names what offsets count in. A stream that is not `live` is never blind, and may begin anywhere."""
        self._settings, self._delivery, self._source, self._live = settings, delivery, source, live
        self._members: dict[str, _Member] = {}
        self._journal: Journal | None = None
        self._unsaved: set[str] = set()
        self._heard: dict[str, str] = {}  # since the last `settle`, with what is out of sight
        self._saved_at = self._reported_at = self._complained_at = -math.inf
        self._stalls = delivery.stalls
        self.clusters: set[str] = set()  # all that it answers for, with an engine or not
        self.offset: int | None = None

    @property
    def engines(self) -> list[Engine]:
        return [member.engine for member in list(self._members.values())]

    def expect(self, cluster: str) -> None:
        """From now on, silence from this cluster is blindness."""
        self.clusters.add(cluster)
        self._delivery.mirror(cluster)

    async def restore(self, store: Store) -> None:
        """Replaces all that is in memory. Raises `UnreadableState`."""
        self._members, self._unsaved, self._journal, self.offset = {}, set(), None, None
        entries = await store.load()
        stored = clusters_in(entries)
        for cluster in self.clusters - stored:
            self._release(cluster)
        self.clusters = stored
        head = read_head(entries)
        if head.volumes and head.source != self._source:
            raise UnreadableState(f"the state belongs to {head.source}, not to {self._source}")
        members = {}
        for cluster, volume in head.volumes.items():
            try:
                # In a thread, so that Kafka's heartbeats and the other partitions go on.
                chunks = take_chunks(entries, cluster, volume)
                members[cluster] = _Member(await asyncio.to_thread(Engine, cluster, self._settings, chunks))
            except UnreadableState as error:
                raise UnreadableState(f"cluster {cluster}: {error}") from None
            if self._live and time.time() - head.saved > LIFETIME:
                members[cluster].told.until = 0.0  # Alertmanager has let them expire, so they would page anew
        head = head if head.source == self._source else Head(source=self._source)
        self._members, self.offset = members, head.offset
        self._journal = Journal(store, head, metrics.CHECKPOINT_BYTES.inc)
        if members:
            log.info("restored a checkpoint", extra={"clusters": len(members), "offset": head.offset})
        for cluster, member in members.items():
            self._show_lag(cluster, member.engine)
            if self._stalls == self._delivery.stalls:
                self._adopt(cluster, member)

    def _show_lag(self, cluster: str, engine: Engine) -> None:
        sight = engine.watch_status
        metrics.LAG.labels(cluster).set_function(lambda: max(0.0, time.time() - sight.now) if self._live else 0.0)

    def _adopt(self, cluster: str, member: _Member) -> None:
        engine, told = member.engine, member.told.until
        just_resolved = [
            alert
            for alert in engine.resolved()
            if engine.now - LIFETIME < (alert.ends_at or 0) and (alert.starts_at or 0) <= told
        ]
        self._delivery.mirror(cluster).replace_all(engine.firing(), just_resolved, told)

    def feed(self, observations: Iterable[Observation]) -> None:
        for name, group in groupby(observations, attrgetter("cluster")):
            cluster, batch = name or self._settings.cluster or "default", list(group)
            if cluster not in self._members and not (batch := self._admit(cluster, batch)):
                continue
            engine = self._members[cluster].engine
            heard, ignored = engine.watch_status.heard, engine.watch_status.impostor
            observe = engine.observe
            for observation in batch:
                try:
                    observe(observation)
                except Exception as error:  # one record must not stop its cluster, or the others, for ever
                    self.skip(f"the engine failed on a {observation.fact.kind}: {error!r}")
            self._unsaved.add(cluster)
            metrics.OBSERVATIONS.labels(cluster).inc(len(batch))
            if engine.watch_status.heard != heard or engine.watch_status.heard is None:
                self._heard[cluster] = _out_of_sight(engine)
            elif engine.watch_status.impostor and batch[-1].run != engine.watch_status.run:
                self._heard.setdefault(
                    cluster, f"another cluster uses its name (kube-system UID {engine.watch_status.impostor})"
                )
            if engine.watch_status.impostor != ignored:
                log.error("two clusters claim one name: the second is ignored", extra={"cluster": cluster})

    def _admit(self, cluster: str, batch: list[Observation]) -> list[Observation]:
        """A watcher's run makes sense only from its start, where everything is listed."""
        self.clusters.add(cluster)
        for index, observation in enumerate(batch):
            fact = observation.fact
            if not self._live or not observation.run or (isinstance(fact, Heartbeat) and fact.starting):
                member = self._members[cluster] = _Member(Engine(cluster, self._settings))
                self._show_lag(cluster, member.engine)
                return batch[index:]
        self._heard[cluster] = _AWAITING_LIST
        return []

    def skip(self, problem: str) -> None:
        metrics.MALFORMED.inc()
        if time.monotonic() - self._complained_at > 1:
            self._complained_at = time.monotonic()
            log.error("skipped a record", extra={"reason": problem[:500], "offset": self.offset})

    def advance(self, cluster: str, time: float) -> None:
        self._members[cluster].engine.advance(time)
        self._unsaved.add(cluster)

    def finish(self) -> None:
        for cluster, member in self._members.items():
            member.engine.finish()
            self._unsaved.add(cluster)

    def distrust(self) -> None:
        for cluster, member in self._members.items():
            member.engine.distrust()
            self._unsaved.add(cluster)

    async def settle(self, *, behind: bool = False, save: bool = False) -> bool:
        """Saves if that is due, then delivers. Whether any alert changed. Raises `StoreFailed`, having said nothing."""
        news = False
        for cluster in self._unsaved:
            member = self._members[cluster]
            member.changes += member.engine.take_changes()
            news |= bool(member.changes)
            if not behind and not member.engine.watch_status.paused:
                member.told.until = member.engine.now
        touched = list(self._unsaved)
        stalls = self._delivery.stalls
        stalled = stalls != self._stalls
        if news or save or stalled or time.monotonic() - self._saved_at > CHECKPOINT_INTERVAL:
            await self._save(even_if_idle=stalled)
        if stalls != self._delivery.stalls:
            return news  # it froze during the save: the next call proves ownership again
        if stalled:
            self._stalls = stalls
            for cluster in self.clusters:
                self.expect(cluster)
            for cluster, member in self._members.items():
                member.changes = []
                self._adopt(cluster, member)
        for cluster in touched:
            member = self._members[cluster]
            changes, member.changes = member.changes, []
            self._delivery.mirror(cluster).update(changes, member.told.until)
        for cluster in self.clusters if behind or not self._live else ():
            self._heard[cluster] = ""  # lag is not blindness
        for cluster, problem in self._heard.items():
            self._delivery.mirror(cluster).blindness.report(problem)
        self._heard = {}
        self._report_warm_up()
        return news

    async def _save(self, *, even_if_idle: bool) -> None:
        started = self._saved_at = time.monotonic()
        changed = {cluster: self._members[cluster].engine for cluster in sorted(self._unsaved)}
        if self._journal is None:
            for engine in changed.values():
                engine.tables.forget_changes()
        elif changed or even_if_idle or self.offset != self._journal.head.offset:
            try:
                await self._journal.save(self.offset, changed)
            except StoreFailed as error:
                metrics.CHECKPOINTS.labels("fenced" if isinstance(error, Fenced) else "failed").inc()
                if self._journal.store.is_shared:
                    raise
                log.error("cannot save a checkpoint; alerts go out all the same", extra={"reason": str(error)})
                return
            metrics.CHECKPOINTS.labels("saved").inc()
            metrics.CHECKPOINT_SECONDS.observe(time.monotonic() - started)
        self._unsaved.clear()

    def _report_warm_up(self) -> None:
        if time.monotonic() - self._reported_at > CHECKPOINT_INTERVAL:
            self._reported_at = time.monotonic()
            for cluster, member in self._members.items():
                for name, progress in member.engine.warm_up().items():
                    if progress >= 1 and name not in member.warm:
                        member.warm.add(name)
                        log.info("a learner has warmed up", extra={"cluster": cluster, "alertname": name})

    def release(self) -> None:
        """Falls silent about its clusters, without resolving anything."""
        for cluster in self.clusters:
            self._release(cluster)
        self._members, self._unsaved, self._heard, self.clusters = {}, set(), {}, set()

    def _release(self, cluster: str) -> None:
        self._delivery.release(cluster)
        for metric in (metrics.LAG, metrics.OBSERVATIONS):
            metric.remove_by_labels({"cluster": cluster})


def _out_of_sight(engine: Engine) -> str:
    sight = engine.watch_status
    if sight.distrusted:
        return f"records were lost; {_AWAITING_LIST}"
    by_reason: dict[str, list[str]] = {}
    for kind, reason in sight.unseen.items():
        by_reason.setdefault(reason, []).append(kind)
    return "; ".join(f"{', '.join(kinds)}: {reason}" for reason, kinds in by_reason.items())[:2000]
