"""`detector detect`: a member of the consumer group, and the partitions that it is given."""

import asyncio
import contextlib
import logging
from typing import Any

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition

from detector.config.settings import Settings
from detector.delivery import Delivery
from detector.engine.engine import Engine
from detector.service import lifecycle, metrics
from detector.service.partition import Partition
from detector.tasks import first_of
from detector.transport.kafka import FAILURES, KafkaUnavailable, connected, credential_files
from detector.transport.topics import ensure_topics
from detector.web.server import serving

log = logging.getLogger(__name__)

_HOUSEKEEPING = 5.0


class Group(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, settings: Settings, delivery: Delivery) -> None:
        self._settings, self._delivery = settings, delivery
        self._partitions: dict[int, Partition] = {}
        self._consumer: Any = None
        self._joined = False
        metrics.STOPPED.set_function(lambda: sum(bool(each.unreadable) for each in list(self._partitions.values())))

    def engines(self) -> list[Engine]:
        return [engine for partition in list(self._partitions.values()) for engine in partition.shard.engines]

    def is_ready(self) -> bool:
        return self._joined and all(partition.is_ready for partition in self._partitions.values())

    async def run(self) -> None:
        while True:
            try:
                await self._be_a_member()
            except KafkaUnavailable as error:
                log.error("cannot join the consumer group", extra={"reason": str(error)})
                await asyncio.sleep(_HOUSEKEEPING)

    async def _be_a_member(self) -> None:
        """Until the credentials change: aiokafka's clients keep those that they were made with."""
        kafka = self._settings.kafka
        credentials, session = credential_files(kafka), int(kafka.session_timeout * 1000)
        options = {
            "group_id": kafka.group,
            "enable_auto_commit": False,
            "auto_offset_reset": "earliest",
            "session_timeout_ms": session,
            "heartbeat_interval_ms": min(session // 4, 1000),
            "rebalance_timeout_ms": max(session, 12_000),
            # A partition whose records were still in use when a fetch went out waits for that fetch to end.
            "fetch_max_wait_ms": 100,
        }
        async with connected(AIOKafkaConsumer, kafka, **options) as self._consumer, asyncio.TaskGroup() as self._tasks:
            self._consumer.subscribe([kafka.topic], listener=self)
            try:
                while not self._has_rotated(credentials):
                    await asyncio.sleep(_HOUSEKEEPING)
                    await self._publish_offsets()
            finally:
                await self.on_partitions_revoked(set())

    def _has_rotated(self, credentials: dict[str, bytes]) -> bool:
        with contextlib.suppress(KafkaUnavailable):  # caught halfway
            if credential_files(self._settings.kafka) != credentials:
                log.info("the credentials for Kafka have changed: reconnecting")
                return True
        return False

    async def _publish_offsets(self) -> None:
        """Only for Kafka's own lag tools: where to resume is in the checkpoint."""
        topic, assigned = self._settings.kafka.topic, self._consumer.assignment()
        offsets = {TopicPartition(topic, number): each.shard.offset for number, each in self._partitions.items()}
        if offsets := {key: offset for key, offset in offsets.items() if offset is not None and key in assigned}:
            with contextlib.suppress(*FAILURES):
                async with asyncio.timeout(_HOUSEKEEPING):
                    await self._consumer.commit(offsets)

    async def on_partitions_revoked(self, revoked: set[TopicPartition]) -> None:
        """Every rebalance revokes everything. Alerts stay up until it is known what has really moved."""
        await asyncio.gather(*(partition.stop() for partition in self._partitions.values()))

    async def on_partitions_assigned(self, assigned: set[TopicPartition]) -> None:
        numbers = {each.partition for each in assigned}
        for number in self._partitions.keys() - numbers:
            self._partitions.pop(number).release()
        for number in sorted(numbers):
            if number not in self._partitions:
                self._partitions[number] = Partition(self._settings, self._delivery, number)
            self._partitions[number].start(self._consumer, self._tasks)
        self._joined = True
        log.info("joined the consumer group", extra={"partitions": sorted(numbers)})


async def detect(settings: Settings) -> None:
    delivery = Delivery(settings, stall=settings.kafka.session_timeout / 2)
    group = Group(settings, delivery)
    async with serving(settings.listen, group.is_ready, group.engines, settings.peers):
        await ensure_topics(settings.kafka, state=True)
        async with lifecycle.delivering(delivery):
            await first_of(group.run())  # which unwraps a task group's failure
