"""Reads what the topic retains of one cluster, outside any consumer group."""

import asyncio
from collections.abc import AsyncGenerator

from aiokafka import AIOKafkaConsumer, TopicPartition

from detector.config.kafka import KafkaSettings
from detector.errors import DetectorError
from detector.transport.kafka import FAILURES, KafkaUnavailable, connected, explained
from detector.transport.topics import partition_of


async def read_history(settings: KafkaSettings, cluster: str) -> AsyncGenerator[list[bytes], None]:
    """Batches of records, up to the last that was there when reading began."""
    partition, key = TopicPartition(settings.topic, partition_of(cluster, settings)), cluster.encode()
    async with connected(AIOKafkaConsumer, settings, auto_offset_reset="earliest") as consumer:
        try:
            metadata = await consumer._client.fetch_all_metadata()
            if (count := len(metadata.partitions_for_topic(settings.topic) or ())) != settings.partitions:
                found = f"has {count} partitions, but kafka.partitions is {settings.partitions}"
                raise DetectorError(f"the Kafka topic {settings.topic} {found if count else 'does not exist'}")
            consumer.assign([partition])
            end = (await consumer.end_offsets([partition]))[partition]
            while await consumer.position(partition) < end:
                async with asyncio.timeout(60):
                    while not (records := (await consumer.getmany(partition, timeout_ms=1000)).get(partition)):
                        pass
                yield [record.value or b"" for record in records if record.key == key and record.offset < end]
        except FAILURES as error:
            raise KafkaUnavailable(f"cannot read from Kafka: {explained(error)}") from None
