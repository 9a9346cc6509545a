"""One partition of the topic, for as long as this consumer owns it: its claim, its restore and its retries."""

import asyncio
import logging
from typing import Any

from aiokafka import TopicPartition

from detector.backoff import Backoff
from detector.checkpoints.kafka import KafkaStore, Since
from detector.checkpoints.store import Fenced, StoreFailed
from detector.config.settings import Settings
from detector.delivery import Delivery
from detector.engine.base.tables import UnreadableState
from detector.errors import DetectorError
from detector.logs import ProblemLog
from detector.service import metrics
from detector.service.reader import Reader
from detector.service.shard import Shard
from detector.service.stores import topic_source
from detector.tasks import first_of
from detector.transport.kafka import FAILURES, KafkaUnavailable, KafkaUnsupported, explained
from detector.transport.topics import ensure_state_topic, partition_of

log = logging.getLogger(__name__)

_FIRST_RETRY, _LONGEST_RETRY = 1.0, 10.0
_LONGEST_CLAIM_RETRY = 60.0  # each claim is followed by a whole copy, which may be refused again
_RETRY_UNREADABLE = 10.0  # how soon a `state reset` is noticed
_STOP_TIMEOUT = 5.0  # for a checkpoint under way; well within the time that a rebalance allows
_WAY_OUT = "upgrade the detector, or run `detector state reset --cluster NAME`"


class Partition:
    """Reads one partition into a shard.

    The shard outlives a rebalance, and is used again if no other consumer has saved a checkpoint meanwhile.
    """

    def __init__(self, settings: Settings, delivery: Delivery, number: int, state_batch_bytes: int) -> None:
        self._settings = settings
        self.number = number
        self._topic_partition = TopicPartition(settings.kafka.topic, number)
        self._store = KafkaStore(settings.kafka, number, state_batch_bytes)
        self.shard = Shard(settings, delivery, topic_source(settings.kafka))
        self._busy = asyncio.Lock()  # while memory and checkpoint are changing
        self._task: asyncio.Task[None] | None = None
        self._is_restored = False
        self._has_taken_over = asyncio.Event()  # since `_follow` began
        self._unreadable = ProblemLog(
            log, f"a partition is stopped, as its state cannot be restored: {_WAY_OUT}", partition=number
        )

    @property
    def is_stopped(self) -> bool:
        return bool(self._unreadable.reason)

    @property
    def has_started(self) -> bool:
        return self._is_restored or self.is_stopped

    def start(self, consumer: Any, tasks: asyncio.TaskGroup) -> None:
        consumer.pause(self._topic_partition)
        self._task = tasks.create_task(self._run(consumer))

    async def stop(self) -> None:
        task, self._task = self._task, None
        if task is None:
            return
        try:
            async with asyncio.timeout(_STOP_TIMEOUT), self._busy:
                task.cancel()
        except TimeoutError:
            task.cancel()
        await asyncio.wait([task])

    def release(self) -> None:
        self._is_restored = False
        self.shard.release()
        metrics.KAFKA_LAG.remove_by_labels({"partition": str(self.number)})

    async def _run(self, consumer: Any) -> None:
        backoff = Backoff(_FIRST_RETRY, _LONGEST_RETRY)
        waiting = ProblemLog(log, "a partition is waiting for Kafka", partition=self.number)
        while True:
            self._expect_named_cluster()
            self._has_taken_over.clear()
            try:
                await first_of(self._keep_claim(), self._follow(consumer, waiting))
            except KafkaUnsupported:
                raise
            except Fenced:
                log.warning("fenced: another owner has the partition's state", extra={"partition": self.number})
                self.release()
                await asyncio.sleep(self._settings.kafka.session_timeout / 2)  # time to learn of a rebalance
            except UnreadableState as error:
                self._unreadable.report(str(error))
                self.shard.report_fault(f"its state cannot be restored ({error}): {_WAY_OUT}")
                await asyncio.sleep(_RETRY_UNREADABLE)
            except (StoreFailed, KafkaUnavailable, *FAILURES) as error:
                waiting.report(explained(error))
                self.shard.report_fault(f"the consumer is waiting for Kafka: {explained(error)}")
                await backoff.wait()

    def _expect_named_cluster(self) -> None:
        cluster = self._settings.cluster
        if cluster and partition_of(cluster, self._settings.kafka) == self.number:
            self.shard.expect(cluster)

    async def _follow(self, consumer: Any, waiting: ProblemLog) -> None:
        await self._has_taken_over.wait()
        waiting.clear()
        await Reader(consumer, self._topic_partition, self.shard, self._busy).run()

    async def _keep_claim(self) -> None:
        """Claims the state, and again whenever a write fails. Records are read meanwhile: alerts need no claim."""
        backoff = Backoff(_FIRST_RETRY, _LONGEST_CLAIM_RETRY)
        while True:
            try:
                await self._hold_claim(backoff)
            except Fenced:
                raise
            except DetectorError as error:
                if isinstance(error, KafkaUnsupported) and not self._is_restored:
                    raise
                self._store.refuse_commits(str(error))
            if not self._has_taken_over.is_set():
                await self._take_over()
            await backoff.wait()

    async def _hold_claim(self, backoff: Backoff) -> None:
        is_retry = self._has_taken_over.is_set()
        if is_retry:  # the topic may have been deleted, or its limit changed
            self._store.batch_bytes = await ensure_state_topic(self._settings.kafka)
        async with self._store.claimed():
            commits = self._store.commits
            await (self._save_everything() if is_retry else self._take_over())
            await self._store.until_refused()
            if self._store.commits > commits:
                backoff.reset()

    async def _save_everything(self) -> None:
        async with self._busy:
            if await self._store.since_last_use() is Since.WRITTEN_BY_ANOTHER:
                raise Fenced
            self.shard.checkpointer.start_over()
            await self.shard.settle()

    async def _take_over(self) -> None:
        since = await self._store.since_last_use() if self.has_started else Since.WRITTEN_BY_ANOTHER
        if self.is_stopped and since is Since.UNCHANGED:
            raise UnreadableState(self._unreadable.reason)
        keeps_memory = self._is_restored and since is not Since.WRITTEN_BY_ANOTHER
        if not keeps_memory:
            self._is_restored = False
            self._unreadable.clear()
            await self.shard.restore(self._store)
            self._is_restored = True
        elif since is Since.LOST:
            self.shard.checkpointer.start_over()
        self.shard.report_fault("")
        log.info("took a partition", extra={"partition": self.number, "kept_memory": keeps_memory})
        self._has_taken_over.set()
