"""Reads what the topic retains of one cluster, outside any consumer group."""

from collections.abc import AsyncGenerator
from typing import Any

from aiokafka import AIOKafkaConsumer, TopicPartition
from msgspec.structs import replace

from detector.config.kafka import KafkaSettings
from detector.errors import DetectorError
from detector.transport.kafka import FAILURES, KafkaUnavailable, connected, explained
from detector.transport.topics import count_partitions, partition_of

_TIMEOUT = 60.0  # for each batch


async def read_history(settings: KafkaSettings, cluster: str) -> AsyncGenerator[list[bytes], None]:
    """Yields a cluster's records in batches, up to the last that was there when reading began."""
    key = cluster.encode()
    async with connected(AIOKafkaConsumer, settings, auto_offset_reset="earliest") as consumer:
        try:
            count = await count_partitions(consumer, settings.topic)
            if not count:
                raise DetectorError(f"the Kafka topic {settings.topic} does not exist")
            partition = TopicPartition(settings.topic, partition_of(cluster, replace(settings, partitions=count)))
            consumer.assign([partition])
            end = (await consumer.end_offsets([partition]))[partition]
            while await consumer.position(partition) < end:
                records = await _next_records(consumer, partition)
                yield [record.value or b"" for record in records if record.key == key and record.offset < end]
        except FAILURES as error:
            raise KafkaUnavailable(f"cannot read from Kafka: {explained(error)}") from None


async def _next_records(consumer: Any, partition: TopicPartition) -> list[Any]:
    fetched = await consumer.getmany(partition, timeout_ms=int(_TIMEOUT * 1000))
    if not fetched:
        raise TimeoutError
    return list(fetched[partition])
