"""Writes to a test's observations topic, as a watcher would or would not."""

import asyncio

from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, RecordsToDelete
from msgspec.structs import replace

from detector.observations import wire
from detector.transport.kafka import connected
from detector.transport.topics import ensure_topics, partition_of
from tests.scenario import settings_of


class Topic:
    def __init__(self, kafka, **more):
        self.section = kafka.section(**more)
        self.settings = settings_of(kafka=self.section).kafka
        asyncio.run(ensure_topics(self.settings, state=True))

    def write(self, observations, cluster="lab", timestamp=None):
        """Bytes are written as they are."""
        values = [
            each if isinstance(each, bytes) else wire.encode(replace(each, cluster=cluster)) for each in observations
        ]
        self._send(self.settings.topic, cluster, [(cluster.encode(), value) for value in values], timestamp)

    def write_state(self, key, value, cluster="lab"):
        self._send(self.settings.state_topic, cluster, [(key.encode(), value)], None)

    def _send(self, topic, cluster, records, timestamp):
        async def send():
            partition, milliseconds = partition_of(cluster, self.settings), timestamp and int(timestamp * 1000)
            async with connected(
                AIOKafkaProducer, self.settings, enable_idempotence=True, max_batch_size=200_000
            ) as producer:
                await asyncio.gather(
                    *[await producer.send(topic, value, key, partition, milliseconds) for key, value in records]
                )

        asyncio.run(send())

    def expire(self, before, cluster="lab"):
        """As retention would."""

        async def delete():
            partition = TopicPartition(self.settings.topic, partition_of(cluster, self.settings))
            async with connected(AIOKafkaAdminClient, self.settings) as admin:
                await admin.delete_records({partition: RecordsToDelete(before)})

        asyncio.run(delete())
