"""Reads one partition's records into its shard, and notices when some are missing."""

import asyncio
import functools
import logging
import time
from typing import Any

from aiokafka import TopicPartition

from detector.checkpoints.journal import StreamPosition
from detector.engine_thread import run_in_engine_thread
from detector.observations import wire
from detector.observations.facts import Observation
from detector.service import metrics
from detector.service.shard import Shard
from detector.transport.kafka import FAILURES, explained

log = logging.getLogger(__name__)

BEHIND = 30.0  # with a backlog older than this, new alerts wait until it shows whether they still hold
_BATCH = 2000  # records, which hold the engine's thread for about a tenth of a second
_UNUSED_POLL = 1.0  # delays only the first record of a partition's first cluster
_SILENCE = 7.0  # longer than a watcher usually waits between heartbeats


class Reader:
    def __init__(self, consumer: Any, partition: TopicPartition, shard: Shard, busy: asyncio.Lock) -> None:
        """Prepares to read into `shard`. The reader holds `busy` while it changes the shard."""
        self._consumer = consumer
        self._partition = partition
        self._shard = shard
        self._busy = busy
        self._is_unused = False  # it has no cluster, and has been silent

    async def run(self) -> None:
        await self._seek()
        self._consumer.resume(self._partition)
        lag = metrics.KAFKA_LAG.labels(self._partition.partition)
        while True:
            records = await self._next_records()
            backlog = self._backlog_after(records[-1].offset) if records else 0
            behind = backlog > 0 and time.time() - records[-1].timestamp / 1000 > BEHIND
            async with self._busy:
                if records:
                    await run_in_engine_thread(functools.partial(self._feed, records))
                await self._shard.settle(behind=behind)
            lag.set(backlog)

    async def _seek(self) -> None:
        offset, timestamp = self._shard.position
        if offset is None:
            await self._consumer.seek_to_beginning(self._partition)
        elif timestamp is None:
            self._consumer.seek(self._partition, offset)
        else:  # the last record once more, to see that this is the topic that it was read from
            self._consumer.seek(self._partition, offset - 1)

    def _backlog_after(self, offset: int) -> int:
        return max(0, int(self._consumer.highwater(self._partition) or 0) - offset - 1)

    async def _next_records(self) -> list[Any]:
        records = await (self._look_for_a_first_record() if self._is_unused else self._fetch_or_explain())
        if not records:
            return []
        first = records[0]
        expected = self._shard.position.offset
        if expected is None or first.offset == expected:
            return records
        if StreamPosition(first.offset + 1, first.timestamp) == self._shard.position:
            return records[1:]
        if first.offset > expected:
            await self._report_gap("records were lost to retention", first.offset)
            return records
        await self._report_gap("the topic has lost its records, as when it is created anew", first.offset)
        await self._seek()
        return []

    async def _report_gap(self, what: str, found: int) -> None:
        where = {"partition": self._partition.partition, "expected": self._shard.position.offset, "found": found}
        log.error(f"{what}: nothing is evaluated until the next full list", extra=where)
        metrics.GAPS.labels("offsets_lost").inc()
        async with self._busy:
            await run_in_engine_thread(self._start_anew)

    def _start_anew(self) -> None:
        self._shard.distrust()
        self._shard.position = StreamPosition()

    async def _fetch(self, timeout: float) -> list[Any]:
        fetched = await self._consumer.getmany(self._partition, timeout_ms=timeout * 1000, max_records=_BATCH)
        return list(fetched.get(self._partition, ()))

    async def _look_for_a_first_record(self) -> list[Any]:
        """Polls an unused partition now and then, and returns its first records.

        aiokafka wakes every waiting reader for any partition's records, and most partitions have no cluster.
        """
        while not (records := await self._fetch(timeout=0)):
            await asyncio.sleep(_UNUSED_POLL - time.monotonic() % _UNUSED_POLL)  # all together, in one wake-up
        self._is_unused = False
        return records

    async def _fetch_or_explain(self) -> list[Any]:
        records = await self._fetch(_SILENCE)
        if records:
            return records
        if self._shard.clusters:
            await self._explain_silence()
        else:
            self._is_unused = True
        return []

    async def _explain_silence(self) -> None:
        """Asks the broker for offsets, to tell a dead broker from a dead watcher: aiokafka retries a fetch for ever."""
        try:
            async with asyncio.timeout(_SILENCE):
                await self._consumer.end_offsets([self._partition])
        except FAILURES as error:
            self._shard.report_fault(
                f"the consumer cannot read the Kafka topic {self._partition.topic}: {explained(error)}"
            )
        else:
            self._shard.report_fault("")

    def _feed(self, records: list[Any]) -> None:
        observations: list[Observation] = []
        for record in records:
            try:
                observations.append(wire.decode(record.value or b""))
            except wire.MalformedRecord as error:
                cluster = (record.key or b"").decode(errors="replace")
                self._shard.skip(f"partition {self._partition.partition}: {error}", cluster)
        last = records[-1]
        self._shard.feed(observations, sent_at=last.timestamp / 1000)
        self._shard.position = StreamPosition(last.offset + 1, last.timestamp)
