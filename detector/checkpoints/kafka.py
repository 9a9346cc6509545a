"""A store in one partition of the compacted state topic.

Whoever writes must first claim the partition. A claim takes the partition's transactional id, which makes Kafka refuse
every earlier owner, and then writes a record: whatever they committed lies before it.
"""

import asyncio
import contextlib
import enum
import uuid
from collections.abc import AsyncGenerator, AsyncIterator, Iterable
from typing import Any, NamedTuple

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.errors import InvalidProducerEpoch, ProducerFenced

from detector.checkpoints.store import PAGE_BYTES, Entry, Fenced, StoreFailed
from detector.config.kafka import KafkaSettings
from detector.transport.kafka import FAILURES, compression, connected, explained, ignore_outcome
from detector.transport.topics import count_partitions

_CLAIM = b"claim"
_WRITE_TIMEOUT = 10.0  # for each step, not for a whole checkpoint. Alerts wait this long for a topic that is gone
_READ_TIMEOUT = 20.0
_FETCH_WAIT_MS = 100


class Since(enum.Enum):
    """What has become of the partition since this store last read or wrote it."""

    UNCHANGED = enum.auto()
    LOST = enum.auto()  # as when the topic is created anew
    WRITTEN_BY_ANOTHER = enum.auto()


class _KnownRecord(NamedTuple):
    """A record that the store recognises when it reads it again."""

    offset: int
    key: bytes
    value: bytes | None


class KafkaStore:
    """A store that outlives its claims, and so can tell whether another has written in between."""

    def __init__(self, settings: KafkaSettings, partition: int, batch_bytes: int) -> None:
        self._settings = settings
        self._partition = TopicPartition(settings.state_topic, partition)
        self.batch_bytes = batch_bytes
        self._signature = ("writer", uuid.uuid4().bytes)  # a header on all that it writes
        self._producer: Any = None  # while it holds a claim
        self._may_commit = False
        self._claimed_at: int | None = None
        self._last_known: _KnownRecord | None = None
        self._failure = "its partition has not been claimed"
        self._has_failed = asyncio.Event()
        self.commits = 0

    @property
    def page_bytes(self) -> int:
        return min(PAGE_BYTES, self.batch_bytes)

    @contextlib.asynccontextmanager
    async def claimed(self) -> AsyncIterator[None]:
        """Fences every earlier owner. Nothing is committed until `load` or `since_last_use` has seen what they left."""
        settings = self._settings
        options = {
            "transactional_id": f"{settings.group}.{settings.topic}.{self._partition.partition}",
            "compression_type": compression(settings),
            "max_batch_size": self.page_bytes,
        }
        try:
            async with connected(AIOKafkaProducer, settings, _WRITE_TIMEOUT, **options) as producer:
                claim = await self._write(producer, [(_CLAIM, b"")], after=-1)
                self._producer, self._claimed_at = producer, claim.offset
                self._has_failed.clear()
                yield
        finally:
            self._producer = self._claimed_at = None
            self._may_commit = False

    def refuse_commits(self, reason: str) -> None:
        self._may_commit = False
        self._failure = reason
        self._has_failed.set()

    async def until_refused(self) -> None:
        """Waits until the claim can no longer be used to commit."""
        await self._has_failed.wait()

    async def since_last_use(self) -> Since:
        last = self._last_known
        is_found = last is None
        async with contextlib.aclosing(self._read(last.offset if last else None)) as records:
            async for record in records:
                if _known_record(record) == last:
                    is_found = True
                elif self._signature not in record.headers:
                    return Since.WRITTEN_BY_ANOTHER
        self._may_commit = self._producer is not None
        if is_found:
            return Since.UNCHANGED
        self._last_known = None
        return Since.LOST

    async def load(self) -> dict[str, bytes]:
        """Returns the last checkpoint that was committed. Reading needs no claim."""
        entries: dict[str, bytes] = {}
        last = None
        async for record in self._read(None):
            last = _known_record(record)
            key = last.key.decode(errors="replace")
            if record.value is None:
                entries.pop(key, None)
            else:
                entries[key] = record.value
        self._last_known = last
        self._may_commit = self._producer is not None
        return entries

    async def commit(self, entries: Iterable[Entry]) -> None:
        if not self._may_commit:
            raise StoreFailed(self._failure)
        records = ((key.encode(), value) for key, value in entries)
        newest = max(self._claimed_at or 0, self._last_known.offset if self._last_known else 0)
        try:
            self._last_known = await self._write(self._producer, records, after=newest)
        except BaseException as error:
            self.refuse_commits(explained(error))  # a new claim ends the transaction that this one has left open
            raise
        self.commits += 1

    async def _write(self, producer: Any, records: Iterable[tuple[bytes, bytes | None]], after: int) -> _KnownRecord:
        """Writes the records in one transaction, and returns the last.

        Their offsets must come `after` the given one.
        """
        topic, partition = self._partition
        sent: list[asyncio.Future[Any]] = []
        try:
            async with asyncio.timeout(_WRITE_TIMEOUT) as timeout:
                await producer.begin_transaction()
                for key, value in records:
                    sent.append(await producer.send(topic, value, key, partition, headers=[self._signature]))
                    timeout.reschedule(asyncio.get_running_loop().time() + _WRITE_TIMEOUT)
                    await asyncio.sleep(0)
                offsets = [(await each).offset for each in sent]
                if 0 <= offsets[0] <= after:  # negative is a retry, whose offset the broker no longer knows
                    raise StoreFailed(f"the Kafka topic {topic} has lost its records, as when it is created anew")
                await producer.commit_transaction()
                return _KnownRecord(offsets[-1], key, value)
        except (ProducerFenced, InvalidProducerEpoch):
            raise Fenced("another consumer has taken the partition") from None
        except (*FAILURES, AssertionError) as error:  # aiokafka asserts when a failed producer is used
            raise StoreFailed(f"cannot write to the Kafka topic {topic}: {explained(error)}") from None
        finally:
            for each in sent:
                each.add_done_callback(ignore_outcome)

    async def _read(self, start: int | None) -> AsyncGenerator[Any, None]:
        """Yields the committed records, without the claims. Reads from the beginning if `start` is not in the topic."""
        partition = self._partition
        options: dict[str, Any] = {
            "isolation_level": "read_committed",
            "auto_offset_reset": "earliest",
            "fetch_max_wait_ms": _FETCH_WAIT_MS,
        }
        async with connected(AIOKafkaConsumer, self._settings, **options) as consumer:
            try:
                if self._claimed_at is None and not await count_partitions(consumer, partition.topic):
                    return
                consumer.assign([partition])
                if start is not None and start < await self._end(consumer):
                    consumer.seek(partition, start)
                while records := await self._next_records(consumer):
                    for record in records:
                        if record.key != _CLAIM:
                            yield record
            except FAILURES as error:
                raise StoreFailed(f"cannot read the Kafka topic {partition.topic}: {explained(error)}") from None

    async def _next_records(self, consumer: Any) -> list[Any]:
        """Returns the next records, or none at the end.

        Transaction markers and compaction leave offsets with no record.
        """
        async with asyncio.timeout(_READ_TIMEOUT):
            while await consumer.position(self._partition) < await self._end(consumer):
                if fetched := await consumer.getmany(self._partition, timeout_ms=_FETCH_WAIT_MS):
                    return list(fetched[self._partition])
        return []

    async def _end(self, consumer: Any) -> int:
        """Returns the offset to read up to: that of the claim, or else the topic's current end.

        Without a claim the owner goes on writing, and compaction may remove what its later records replace.
        """
        if self._claimed_at is not None:
            return self._claimed_at + 1
        return int((await consumer.end_offsets([self._partition]))[self._partition])


def _known_record(record: Any) -> _KnownRecord:
    return _KnownRecord(record.offset, record.key or b"", record.value)
