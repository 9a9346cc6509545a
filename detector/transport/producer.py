"""Writes one cluster's observations to Kafka."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Callable
from typing import Any

from aiokafka import AIOKafkaProducer

from detector.config.kafka import KafkaSettings
from detector.observations import wire
from detector.observations.facts import Observation
from detector.transport.kafka import FAILURES, KafkaUnavailable, compression, connected, explained
from detector.transport.topics import partition_of

log = logging.getLogger(__name__)

TIMEOUT = 30.0  # longer than a broker takes to hand over its partitions, so that a rolling restart costs no list


class Producer:
    def __init__(
        self, client: Any, settings: KafkaSettings, cluster: str, batch_bytes: int, on_skip: Callable[[], object]
    ) -> None:
        self._client = client
        self._topic = settings.topic
        self._key = cluster.encode()
        self._partition = partition_of(cluster, settings)
        self._batch_bytes = batch_bytes
        self._on_skip = on_skip
        self._last_offset = -1

    async def send(self, observations: list[Observation]) -> None:
        """Writes the observations. Raises `KafkaUnavailable` if they are refused, or not taken within `TIMEOUT`."""
        try:
            async with asyncio.timeout(TIMEOUT):
                await self._send_in_batches(observations)
        except FAILURES as error:
            raise KafkaUnavailable(f"cannot write to the Kafka topic {self._topic}: {explained(error)}") from None

    async def _send_in_batches(self, observations: list[Observation]) -> None:
        """Sends whole batches, because handing over each record would cost more than decoding it did."""
        batch = self._client.create_batch()
        for observation in observations:
            value = wire.encode(observation)
            if len(value) > self._batch_bytes:
                self._on_skip()
                found = {"start": value[:200].decode(errors="replace"), "bytes": len(value)}
                log.error("skipped an object that is too large for Kafka", extra=found)
            elif batch.append(timestamp=None, key=self._key, value=value) is None:  # it is full
                await self._send_batch(batch)
                batch = self._client.create_batch()
                batch.append(timestamp=None, key=self._key, value=value)
        if batch.record_count():
            await self._send_batch(batch)

    async def _send_batch(self, batch: Any) -> None:
        accepted = await (await self._client.send_batch(batch, self._topic, partition=self._partition))
        if accepted.offset < 0:  # a retry of a batch that the broker had, and no longer knows where
            return
        if accepted.offset <= self._last_offset:
            raise KafkaUnavailable(f"the Kafka topic {self._topic} has lost its records, as when it is created anew")
        self._last_offset = accepted.offset


@contextlib.asynccontextmanager
async def producing(
    settings: KafkaSettings, cluster: str, batch_bytes: int, on_skip: Callable[[], object] = lambda: None
) -> AsyncIterator[Producer]:
    """Yields a connected producer. `on_skip` is called for each observation that is larger than a whole batch."""
    async with connected(
        AIOKafkaProducer,
        settings,
        enable_idempotence=True,
        compression_type=compression(settings),
        max_batch_size=batch_bytes,
    ) as client:
        yield Producer(client, settings, cluster, batch_bytes, on_skip)
