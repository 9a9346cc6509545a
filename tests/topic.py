"""Writes to a test's observations topic, as a watcher would or would not."""

import asyncio

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, RecordsToDelete
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from msgspec.structs import replace

from detector.observations import wire
from detector.transport.kafka import connected
from detector.transport.topics import ensure_observations_topic, ensure_state_topic, partition_of
from tests.scenario import settings_of


class Topic:
    def __init__(self, kafka, **more):
        self.section = kafka.section(**more)
        self.settings = settings_of(kafka=self.section).kafka
        self.batch_bytes = asyncio.run(ensure_observations_topic(self.settings))
        asyncio.run(ensure_state_topic(self.settings))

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
        partition = TopicPartition(self.settings.topic, partition_of(cluster, self.settings))
        self.administer(lambda admin: admin.delete_records({partition: RecordsToDelete(before)}))

    def administer(self, request):
        async def ask():
            async with connected(AIOKafkaAdminClient, self.settings) as admin:
                return await request(admin)

        return asyncio.run(ask())

    def exists(self, name):
        return name in self.administer(lambda admin: admin.list_topics())

    def delete(self, name):
        self.administer(lambda admin: admin.delete_topics([name]))

    def configure(self, name, config):
        """Replaces all of a topic's own settings."""
        resource = ConfigResource(ConfigResourceType.TOPIC, name, config)
        (answer,) = self.administer(lambda admin: admin.alter_configs([resource]))
        assert answer.resources[0][0] == 0, answer

    def read_state(self):
        """The records that the state topic's first partition still has, committed or not."""

        async def read():
            partition, records = TopicPartition(self.settings.state_topic, 0), []
            async with connected(AIOKafkaConsumer, self.settings, auto_offset_reset="earliest") as consumer:
                consumer.assign([partition])
                end = (await consumer.end_offsets([partition]))[partition]
                while await consumer.position(partition) < end:
                    records += (await consumer.getmany(timeout_ms=100)).get(partition, [])
            return records

        return asyncio.run(read())
