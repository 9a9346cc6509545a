"""A store in one partition of the compacted state topic."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterable
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.errors import InvalidProducerEpoch, ProducerFenced

from detector.checkpoints.store import Entry, Fenced, StoreFailed
from detector.config.kafka import KafkaSettings
from detector.transport.kafka import FAILURES, connected, explained

_CLAIM = "claim"
_PATIENCE = 20.0  # for each step, not for a whole checkpoint


class KafkaStore:
    """Outlives its claims, and so can tell whether anyone else has written in between."""

    is_shared = True

    def __init__(self, settings: KafkaSettings, partition: int) -> None:
        self._settings = settings
        self._partition = TopicPartition(settings.state_topic, partition)
        self._producer: Any = None
        self._claimed_at = 0
        self._known_until: int | None = None  # what is before this offset, we have read or written

    @contextlib.asynccontextmanager
    async def claimed(self) -> AsyncIterator[None]:
        """Fences every earlier owner. Whatever they committed lies before the claim that this writes."""
        settings = self._settings
        owner = f"{settings.group}.{settings.topic}.{self._partition.partition}"
        async with connected(AIOKafkaProducer, settings, transactional_id=owner, compression_type="zstd") as producer:
            self._producer = producer
            self._claimed_at = await self._write([(_CLAIM, b"")])
            yield

    async def is_unchanged(self) -> bool:
        """Whether nothing was committed between our last read or write and this claim."""
        if self._known_until is None or self._known_until > self._claimed_at or await self._read(self._known_until):
            return False
        self._known_until = self._claimed_at
        return True

    async def load(self) -> dict[str, bytes]:
        entries = await self._read(None)
        self._known_until = self._claimed_at
        return {key: value for key, value in entries.items() if value is not None}

    async def commit(self, entries: Iterable[Entry]) -> None:
        self._known_until = None
        self._known_until = await self._write(entries) + 1

    async def _write(self, entries: Iterable[Entry]) -> int:
        """The offset of the last entry."""
        producer, (topic, partition) = self._producer, self._partition
        sent: list[asyncio.Future[Any]] = []
        try:
            async with asyncio.timeout(_PATIENCE) as patience:
                await producer.begin_transaction()
                for key, value in entries:
                    sent.append(await producer.send(topic, value, key.encode(), partition))
                    patience.reschedule(asyncio.get_running_loop().time() + _PATIENCE)
                    await asyncio.sleep(0)
                await producer.commit_transaction()
                return int([await each for each in sent][-1].offset)
        except (ProducerFenced, InvalidProducerEpoch):
            raise Fenced("another consumer has taken the partition") from None
        except (*FAILURES, AssertionError) as error:  # aiokafka asserts when a failed producer is used
            raise StoreFailed(f"cannot write to the Kafka topic {topic}: {explained(error)}") from None
        finally:
            for each in sent:
                each.add_done_callback(lambda future: future.cancelled() or future.exception())

    async def _read(self, start: int | None) -> dict[str, bytes | None]:
        entries: dict[str, bytes | None] = {}
        options = {"isolation_level": "read_committed", "auto_offset_reset": "earliest", "fetch_max_wait_ms": 100}
        async with connected(AIOKafkaConsumer, self._settings, **options) as consumer:
            try:
                consumer.assign([self._partition])
                if start is not None:
                    consumer.seek(self._partition, start)
                while True:
                    async with asyncio.timeout(_PATIENCE):
                        record = await consumer.getone()
                    if record.offset >= self._claimed_at:
                        return entries
                    if (key := (record.key or b"").decode(errors="replace")) != _CLAIM:
                        entries[key] = record.value
            except FAILURES as error:
                raise StoreFailed(f"cannot read the Kafka topic {self._partition.topic}: {explained(error)}") from None
