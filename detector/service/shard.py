"""The clusters of one ordered stream: their engines, their checkpoint, and what is passed to delivery.

That an alert fires or resolves is saved before it is delivered. So a restart never takes back what was sent, and a
consumer that has been fenced finds out before it sends. If saving fails for another reason, it is delivered anyway.
"""

import asyncio
import logging
import math
import time
from collections.abc import Iterable
from itertools import groupby
from operator import attrgetter

from detector.checkpoints.journal import Head, Journal, StreamPosition, clusters_in, read_head, take_chunks
from detector.checkpoints.store import Store
from detector.config.settings import Settings
from detector.config.values import MINUTE
from detector.delivery import Delivery
from detector.delivery.mirror import Mirror
from detector.delivery.notices import LIFETIME
from detector.engine.base.tables import UnreadableState
from detector.engine.engine import Engine
from detector.observations.facts import Observation
from detector.service import metrics
from detector.service.checkpointer import Checkpointer
from detector.service.cluster_runner import AWAITING_LIST, ClusterRunner, starts_a_run

log = logging.getLogger(__name__)

_BEHIND = "the consumer is reading a backlog, and holds new alerts until it has caught up"
_WARM_UP_INTERVAL = MINUTE  # learners take days
_COMPLAINT_INTERVAL = 1.0  # a topic full of rubbish must not fill the log
_LONGEST_COMPLAINT = 500


class Shard:
    def __init__(self, settings: Settings, delivery: Delivery, source: str, *, live: bool = True) -> None:
        """Starts empty. `source` names the stream that offsets refer to.

        A stream that is not `live` never raises DetectorBlind, and may begin anywhere.
        """
        self._settings = settings
        self._delivery = delivery
        self._clock = delivery.timing.clock
        self._source = source
        self._live = live
        self.clusters: set[str] = set()  # all that it answers for, with an engine or not
        self.position = StreamPosition()
        self.checkpointer = Checkpointer(self._clock)
        self._expected: set[str] = set()
        self._runners: dict[str, ClusterRunner] = {}
        self._fed: set[str] = set()  # since the last delivery, as is the next
        self._skipped_clusters: dict[str, str] = {}  # the clusters whose records did not reach an engine, and why
        self._stalls = delivery.stalls  # those after which ownership has been proved
        self._complained_at = self._warm_up_checked_at = -math.inf

    @property
    def engines(self) -> list[Engine]:
        return [runner.engine for runner in list(self._runners.values())]

    def expect(self, cluster: str) -> None:
        """Adds a cluster whose silence raises DetectorBlind from now on."""
        self._expected.add(cluster)
        self.clusters.add(cluster)
        self._mirror(cluster)

    def report_fault(self, fault: str) -> None:
        """Records why the stream cannot be read, as the reason for DetectorBlind. An empty `fault` clears it."""
        for cluster in list(self.clusters):
            self._mirror(cluster).blindness.report_fault(fault)

    def _mirror(self, cluster: str) -> Mirror:
        mirror = self._delivery.mirror(cluster)
        mirror.blindness.is_exempt = not self._live
        return mirror

    # Restoring

    async def restore(self, store: Store) -> None:
        """Replaces all that is in memory. Raises `UnreadableState`."""
        self._forget()
        entries = await store.load()
        kept = clusters_in(entries) | self._expected
        for cluster in self.clusters - kept:
            self._release(cluster)
        self.clusters = kept
        head = self._head_of(entries)
        self._runners = {cluster: await self._restored(cluster, head, entries) for cluster in head.volumes}
        self.position = head.position
        self.checkpointer = Checkpointer(self._clock, Journal(store, head, metrics.CHECKPOINT_BYTES.inc))
        if self._runners:
            log.info("restored a checkpoint", extra={"clusters": len(self._runners), "offset": head.offset})
        if not self._has_stalled:
            self._deliver_everything()

    def _head_of(self, entries: dict[str, bytes]) -> Head:
        head = read_head(entries)
        if head.source == self._source:
            return head
        if head.volumes:
            raise UnreadableState(f"the state belongs to {head.source}, not to {self._source}")
        return Head(source=self._source)

    async def _restored(self, cluster: str, head: Head, entries: dict[str, bytes]) -> ClusterRunner:
        chunks = take_chunks(entries, cluster, head.volumes[cluster])
        try:
            # In a thread of its own, so that Kafka's heartbeats and the other partitions go on.
            runner = self._runner(await asyncio.to_thread(Engine, cluster, self._settings, chunks), head.saved)
        except UnreadableState as error:
            raise UnreadableState(f"cluster {cluster}: {error}") from None
        except Exception as error:  # it would fail in the same way after every restart, and silently
            raise UnreadableState(f"cluster {cluster}: the engine failed on it: {error!r}") from None
        if self._live and time.time() - head.saved > LIFETIME:
            runner.hold_everything()  # Alertmanager has let its alerts expire, so they would page anew
        return runner

    def _runner(self, engine: Engine, sent_at: float) -> ClusterRunner:
        runner = ClusterRunner(engine, self.skip, sent_at)
        lag = metrics.LAG.labels(engine.cluster)
        lag.set_function(lambda: max(0.0, time.time() - runner.sent_at) if self._live else 0.0)
        return runner

    # Feeding, in the engine's thread

    def feed(self, observations: Iterable[Observation], sent_at: float | None = None) -> None:
        """Gives observations to their engines. `sent_at` is when the last left the watcher; by default, now."""
        for name, group in groupby(observations, attrgetter("cluster")):
            cluster = name or self._settings.cluster or "default"
            batch = list(group)
            if cluster not in self._runners:
                batch = self._admit(cluster, batch)
            if batch:
                runner = self._runners[cluster]
                runner.feed(batch)
                runner.sent_at = sent_at or time.time()
                self._note_change(cluster, len(batch))

    def _admit(self, cluster: str, batch: list[Observation]) -> list[Observation]:
        """Starts an engine at the first full list in the batch, and returns the observations from there on."""
        self.clusters.add(cluster)
        for index, observation in enumerate(batch):
            if not self._live or not observation.run or starts_a_run(observation):
                self._runners[cluster] = self._runner(Engine(cluster, self._settings), time.time())
                return batch[index:]
        self._skipped_clusters[cluster] = AWAITING_LIST
        return []

    def skip(self, problem: str, cluster: str = "") -> None:
        """Counts and logs a record that cannot be used. If none of a cluster's can, DetectorBlind gives this reason."""
        problem = problem[:_LONGEST_COMPLAINT]
        metrics.MALFORMED.inc()
        if cluster in self.clusters:
            self._skipped_clusters[cluster] = f"its records cannot be read: {problem}"
        if time.monotonic() - self._complained_at > _COMPLAINT_INTERVAL:
            self._complained_at = time.monotonic()
            log.error("skipped a record", extra={"reason": problem, "offset": self.position.offset})

    def advance(self, cluster: str, time: float) -> None:
        self._runners[cluster].engine.advance(time)
        self._note_change(cluster)

    def finish(self) -> None:
        for cluster, runner in self._runners.items():
            runner.engine.finish()
            self._note_change(cluster)

    def distrust(self) -> None:
        for cluster, runner in self._runners.items():
            runner.engine.distrust()
            self._note_change(cluster)

    def _note_change(self, cluster: str, observations: int = 0) -> None:
        self._fed.add(cluster)
        self.checkpointer.changed(cluster, observations)

    # Settling

    async def settle(self, *, behind: bool = False, save: bool = False) -> bool:
        """Saves if that is due, then delivers. Returns whether an alert fired or resolved. Raises `Fenced`."""
        has_news = self._collect(behind)
        if self._has_stalled:
            await self._prove_ownership()
        elif has_news or save or self.checkpointer.is_due:
            await self._save(insist=save and bool(self.checkpointer.problem))
        if self._has_stalled:  # still, or again: the next call tries once more
            return has_news
        self._deliver_changes()
        self._report_coverage(behind)
        self._log_warm_learners()
        return has_news

    def _collect(self, behind: bool) -> bool:
        changed = [self._runners[cluster].collect(behind=behind) for cluster in self._fed]
        return any(changed)

    async def _save(self, *, insist: bool) -> bool:
        engines = {cluster: runner.engine for cluster, runner in self._runners.items()}
        return await self.checkpointer.save(self.position, engines, insist=insist)

    @property
    def _has_stalled(self) -> bool:
        """Whether the process has stood still, and may have been replaced. Delivery has then dropped its clusters."""
        return self._stalls != self._delivery.stalls

    async def _prove_ownership(self) -> None:
        """Resumes delivery after a stall, once a commit succeeds or a Kafka session passes with no new owner."""
        stalls = self._delivery.stalls
        is_proved = await self._save(insist=not self.checkpointer.problem) or self._delivery.has_outlasted_stall
        if is_proved and stalls == self._delivery.stalls:
            self._stalls = stalls
            self._deliver_everything()

    def _deliver_everything(self) -> None:
        for cluster in self.clusters:
            mirror = self._mirror(cluster)
            if runner := self._runners.get(cluster):
                runner.deliver_everything(mirror)

    def _deliver_changes(self) -> None:
        for cluster in self._fed:
            self._runners[cluster].deliver(self._mirror(cluster))

    def _report_coverage(self, behind: bool) -> None:
        for cluster, problem in self._skipped_clusters.items():
            self._mirror(cluster).blindness.heard(problem)
        if behind:
            for cluster in self.clusters:
                self._mirror(cluster).blindness.heard(_BEHIND)
        else:
            for cluster in self._fed:
                mirror = self._mirror(cluster)
                self._runners[cluster].report_coverage(mirror)
                mirror.report_unsaved(self.checkpointer.problem)
        self._fed = set()
        self._skipped_clusters = {}

    def _log_warm_learners(self) -> None:
        if time.monotonic() - self._warm_up_checked_at > _WARM_UP_INTERVAL:
            self._warm_up_checked_at = time.monotonic()
            for runner in self._runners.values():
                runner.log_warm_learners()

    # Letting go

    def release(self) -> None:
        """Drops its clusters, without resolving their alerts."""
        for cluster in self.clusters:
            self._release(cluster)
        self.clusters = set()
        self._expected = set()
        self._forget()

    def _forget(self) -> None:
        self._runners = {}
        self._fed = set()
        self._skipped_clusters = {}
        self.position = StreamPosition()
        self.checkpointer = Checkpointer(self._clock)

    def _release(self, cluster: str) -> None:
        self._delivery.release(cluster)
        for metric in (metrics.LAG, metrics.OBSERVATIONS):
            metric.remove_by_labels({"cluster": cluster})
