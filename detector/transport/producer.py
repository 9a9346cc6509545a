"""Writes one cluster's observations to Kafka."""

import asyncio
import logging
from typing import Any

from aiokafka import AIOKafkaProducer

from detector.config.kafka import KafkaSettings
from detector.observations import wire
from detector.observations.facts import Observation
from detector.transport.kafka import FAILURES, KafkaUnavailable, connected, explained
from detector.transport.queue import Queue
from detector.transport.topics import partition_of

log = logging.getLogger(__name__)

PATIENCE = 30.0
_BATCH_BYTES = 900_000  # under a broker's default limit, even if nothing compresses


async def produce(settings: KafkaSettings, cluster: str, queue: Queue) -> None:
    """Empties the queue for ever, in order. Raises `KafkaUnavailable` once a write has failed for `PATIENCE`."""
    options = {"enable_idempotence": True, "compression_type": "zstd", "max_batch_size": _BATCH_BYTES}
    async with connected(AIOKafkaProducer, settings, **options) as producer:
        while True:
            observations = await queue.take()
            try:
                async with asyncio.timeout(PATIENCE):
                    await send(producer, settings, cluster, observations)
            except FAILURES as error:
                raise KafkaUnavailable(f"cannot write to Kafka: {explained(error)}") from None


async def send(producer: Any, settings: KafkaSettings, cluster: str, observations: list[Observation]) -> None:
    """Whole batches, because handing over each record would cost more than decoding it did."""
    key, partition = cluster.encode(), partition_of(cluster, settings)
    batch = producer.create_batch()
    for observation in observations:
        value = wire.encode(observation)
        if len(value) > _BATCH_BYTES:
            log.error(
                "skipped an object that is too large for Kafka", extra={"start": value[:200].decode(errors="replace")}
            )
        elif batch.append(timestamp=None, key=key, value=value) is None:
            await (await producer.send_batch(batch, settings.topic, partition=partition))
            batch = producer.create_batch()
            batch.append(timestamp=None, key=key, value=value)
    if batch.record_count():
        await (await producer.send_batch(batch, settings.topic, partition=partition))
