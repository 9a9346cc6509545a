"""One partition of the topic, for as long as this consumer owns it."""

import asyncio
import contextlib
import functools
import logging
import time
from typing import Any

from aiokafka import TopicPartition

from detector.checkpoints.kafka import KafkaStore
from detector.checkpoints.store import Fenced, StoreFailed
from detector.config.settings import Settings
from detector.delivery import Delivery
from detector.engine.state.tables import UnreadableState
from detector.engine_thread import run_in_engine_thread
from detector.observations import wire
from detector.observations.facts import Observation
from detector.service import metrics
from detector.service.shard import Shard
from detector.transport.kafka import FAILURES, KafkaUnavailable, explained
from detector.transport.topics import partition_of

log = logging.getLogger(__name__)

BEHIND = 30.0  # with a backlog older than this, new alerts wait until it shows whether they still hold
_BATCH = 2000
_RETRY, _RETRY_UNREADABLE = 2.0, 10.0


class Partition:
    """Its memory outlives a rebalance, and is used again if nobody else has saved a checkpoint meanwhile."""

    def __init__(self, settings: Settings, delivery: Delivery, number: int) -> None:
        kafka = settings.kafka
        self._settings, self._delivery, self.number = settings, delivery, number
        self._topic_partition = TopicPartition(kafka.topic, number)
        self._store = KafkaStore(kafka, number)
        self._busy = asyncio.Lock()  # while memory and checkpoint are changing
        self._task: asyncio.Task[None] | None = None
        self._is_sound = False
        self.shard = Shard(settings, delivery, f"topic {kafka.topic} with {kafka.partitions} partitions")
        self.unreadable = ""

    @property
    def is_ready(self) -> bool:
        """With Kafka away it stays ready, as its incidents are then wanted all the more."""
        return self._is_sound or bool(self.unreadable or self.shard.engines)

    def start(self, consumer: Any, tasks: asyncio.TaskGroup) -> None:
        consumer.pause(self._topic_partition)
        self._task = tasks.create_task(self._run(consumer))

    async def stop(self) -> None:
        if task := self._task:
            self._task = None
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(5), self._busy:
                    task.cancel()
            if not task.cancelling():
                self._is_sound = False
                task.cancel()
            await asyncio.wait([task])

    def release(self) -> None:
        self._is_sound = False
        self.shard.release()
        metrics.KAFKA_LAG.remove_by_labels({"partition": str(self.number)})

    async def _run(self, consumer: Any) -> None:
        where, problem = {"partition": self.number}, ""
        while True:
            try:
                async with self._store.claimed():
                    await self._take_over()
                    problem = ""
                    await self._consume(consumer)
            except Fenced:
                log.warning("fenced: another owner has the partition's state", extra=where)
                self.release()
                await asyncio.sleep(self._settings.kafka.session_timeout / 2)  # time to learn of a rebalance
            except UnreadableState as error:
                self._stop_loudly(str(error))
                await asyncio.sleep(_RETRY_UNREADABLE)
            except (StoreFailed, KafkaUnavailable, *FAILURES) as error:
                self._is_sound = False
                if explained(error) != problem:
                    log.error(
                        "a partition is waiting for Kafka", extra={**where, "reason": (problem := explained(error))}
                    )
                await asyncio.sleep(_RETRY)

    async def _take_over(self) -> None:
        unchanged = (self._is_sound or self.unreadable) and await self._store.is_unchanged()
        if unchanged and self.unreadable:
            raise UnreadableState(self.unreadable)
        if not unchanged:
            self._is_sound = False
            await self.shard.restore(self._store)
            self._is_sound, self.unreadable = True, ""
        expected = self._settings.cluster
        if expected and partition_of(expected, self._settings.kafka) == self.number:
            self.shard.expect(expected)
        log.info("took a partition", extra={"partition": self.number, "kept_memory": bool(unchanged)})

    def _stop_loudly(self, problem: str) -> None:
        advice = "upgrade the detector, or run `detector state reset --cluster NAME`"
        if problem != self.unreadable:
            found = {"partition": self.number, "clusters": sorted(self.shard.clusters), "reason": problem}
            log.error(f"a partition is stopped, as its state cannot be restored: {advice}", extra=found)
        self.unreadable = problem
        for cluster in self.shard.clusters:
            self._delivery.mirror(cluster).blindness.report(f"its state cannot be restored ({problem}): {advice}")

    async def _consume(self, consumer: Any) -> None:
        partition, shard = self._topic_partition, self.shard
        if shard.offset is None:
            await consumer.seek_to_beginning(partition)
        else:
            consumer.seek(partition, shard.offset)
        consumer.resume(partition)
        lag = metrics.KAFKA_LAG.labels(self.number)
        while True:
            records = (await consumer.getmany(partition, timeout_ms=1000, max_records=_BATCH)).get(partition)
            async with self._busy:
                behind = False
                if records:
                    await run_in_engine_thread(functools.partial(self._feed, records))
                    lag.set(backlog := max(0, (consumer.highwater(partition) or 0) - records[-1].offset - 1))
                    behind = backlog > 0 and time.time() - records[-1].timestamp / 1000 > BEHIND
                await shard.settle(behind=behind)
            await asyncio.sleep(0)

    def _feed(self, records: list[Any]) -> None:
        shard = self.shard
        if shard.offset is not None and records[0].offset != shard.offset:
            found = {"partition": self.number, "expected": shard.offset, "found": records[0].offset}
            log.error("records were lost to retention: nothing is judged until the next full list", extra=found)
            metrics.GAPS.labels("offsets_lost").inc()
            shard.distrust()
        observations: list[Observation] = []
        for record in records:
            try:
                observations.append(wire.decode(record.value or b""))
            except wire.MalformedRecord as error:
                shard.skip(f"record {record.offset} of partition {self.number}: {error}")
        shard.feed(observations)
        shard.offset = records[-1].offset + 1
