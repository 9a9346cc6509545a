"""`detector detect`: a member of the consumer group, and the partitions that it is given."""

import asyncio
import contextlib
import logging
from typing import Any, NamedTuple

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition

from detector.backoff import Backoff
from detector.config.kafka import KafkaSettings
from detector.config.settings import Settings
from detector.delivery import Delivery
from detector.engine.engine import Engine
from detector.errors import DetectorError
from detector.logs import ProblemLog
from detector.service import lifecycle, metrics
from detector.service.partition import Partition
from detector.tasks import task_group
from detector.transport.kafka import (
    FAILURES,
    KafkaUnavailable,
    KafkaUnsupported,
    connected,
    credential_files,
    explained,
)
from detector.transport.topics import ensure_observations_topic, ensure_state_topic
from detector.web.access import Access
from detector.web.server import serving

log = logging.getLogger(__name__)

_FIRST_RETRY, _LONGEST_RETRY = 1.0, 10.0


class GroupWaits(NamedTuple):
    """The waits of a member of the group, in seconds."""

    housekeeping: float = 5.0  # between two checks of the credentials, the topic and the group
    poll_timeout: float = 1.0  # a poll that takes longer is waiting for a rebalance
    max_poll_interval: float = 300.0  # Kafka's own default


_DEFAULT_WAITS = GroupWaits()


def _options(kafka: KafkaSettings, waits: GroupWaits) -> dict[str, Any]:
    session = int(kafka.session_timeout * 1000)
    return {
        "group_id": kafka.group,
        "enable_auto_commit": False,
        "auto_offset_reset": "earliest",
        "session_timeout_ms": session,
        "heartbeat_interval_ms": min(session // 4, 3000),  # how soon it hears of a rebalance; Kafka's own default
        "rebalance_timeout_ms": max(session, 12_000),
        "max_poll_interval_ms": int(waits.max_poll_interval * 1000),
        # A fetch returns as soon as there is a record, and an idle one costs as much CPU as a full one. But a partition
        # that has just been restored waits for the one under way.
        "fetch_max_wait_ms": 1000,
        "consumer_timeout_ms": 5000,  # how often aiokafka's fetcher wakes with nothing to do
    }


class GroupMember(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, settings: Settings, delivery: Delivery, waits: GroupWaits = _DEFAULT_WAITS) -> None:
        self._waits = waits
        self._settings = settings
        self._delivery = delivery
        self._partitions: dict[int, Partition] = {}
        self._consumer: Any = None
        self._has_joined = False
        self._state_batch_bytes = 0
        self._published: dict[TopicPartition, int] = {}
        metrics.STOPPED.set_function(lambda: sum(each.is_stopped for each in list(self._partitions.values())))

    def engines(self) -> list[Engine]:
        return [engine for partition in list(self._partitions.values()) for engine in partition.shard.engines]

    def is_ready(self) -> bool:
        if not self._has_joined or self._delivery.is_impaired:
            return False
        return all(partition.has_started for partition in self._partitions.values())

    async def run(self) -> None:
        """Takes part in the consumer group until cancelled.

        Raises if Kafka is unusable at the start; retries after that.
        """
        kafka = self._settings.kafka
        self._report_fault("the consumer has not been able to join its group")
        await ensure_observations_topic(kafka)
        self._state_batch_bytes = await ensure_state_topic(kafka)
        backoff = Backoff(_FIRST_RETRY, _LONGEST_RETRY)
        problem = ProblemLog(log, "cannot join the consumer group")
        while True:
            try:
                if self._consumer:
                    await ensure_observations_topic(kafka)
                await self._be_a_member()
                problem.clear()
                backoff.reset()
            except KafkaUnsupported:
                raise
            except DetectorError as error:
                problem.report(str(error))
                self._report_fault(str(error))
                await backoff.wait()

    def _report_fault(self, fault: str) -> None:
        for partition in self._partitions.values():
            partition.shard.report_fault(fault)
        if self._settings.cluster and not self._has_joined:  # until then, nobody is known to be responsible for it
            self._delivery.mirror(self._settings.cluster).blindness.report_fault(fault)

    async def _be_a_member(self) -> None:
        """Stays in the group until the topic is deleted or the credentials change.

        aiokafka's clients keep the credentials that they were made with.
        """
        kafka = self._settings.kafka
        credentials = credential_files(kafka)
        async with (
            connected(AIOKafkaConsumer, kafka, **_options(kafka, self._waits)) as self._consumer,
            task_group() as self._tasks,
        ):
            # How long a fetch waits for every partition's last records to be taken, before it goes out without that
            # partition, which must then wait for it to end. aiokafka's 0.1 s is less than a batch takes, and no option.
            self._consumer._fetcher._prefetch_backoff = 1.0
            self._consumer.subscribe([kafka.topic], listener=self)
            try:
                while True:
                    await asyncio.sleep(self._waits.housekeeping)
                    if self._has_rotated(credentials):
                        log.info("the credentials for Kafka have changed: reconnecting")
                        return
                    if self._is_topic_gone:
                        log.error("the Kafka topic is gone: creating it again", extra={"topic": kafka.topic})
                        return
                    await self._poll()
                    await self._publish_offsets()
            finally:
                await self._stop_partitions()

    def _has_rotated(self, credentials: dict[str, bytes]) -> bool:
        try:
            return credential_files(self._settings.kafka) != credentials
        except KafkaUnavailable:  # caught halfway
            return False

    @property
    def _is_topic_gone(self) -> bool:
        return not self._consumer.partitions_for_topic(self._settings.kafka.topic)

    async def _poll(self) -> None:
        """Polls, to learn of the group's failures and to stay in it: aiokafka drops a member that never polls.

        A standby has no partition to poll, so this asks for one that does not exist.
        """
        try:
            async with asyncio.timeout(self._waits.poll_timeout):
                await self._consumer.getmany(TopicPartition(self._settings.kafka.topic, -1))
        except TimeoutError:  # a rebalance is under way
            return
        except FAILURES as error:
            raise KafkaUnavailable(f"the consumer group has failed: {explained(error)}") from None

    async def _publish_offsets(self) -> None:
        """Commits offsets for Kafka's lag tools. The consumer itself resumes from its checkpoint."""
        offsets = {}
        for assigned in self._consumer.assignment():
            partition = self._partitions.get(assigned.partition)
            if partition and partition.shard.position.offset is not None:
                offsets[assigned] = partition.shard.position.offset
        if offsets and offsets != self._published:
            with contextlib.suppress(*FAILURES):
                async with asyncio.timeout(self._waits.housekeeping):
                    await self._consumer.commit(offsets)
                    self._published = offsets

    async def _stop_partitions(self) -> None:
        await asyncio.gather(*(partition.stop() for partition in self._partitions.values()))

    async def on_partitions_revoked(self, revoked: set[TopicPartition]) -> None:
        """Stops every partition, but keeps its alerts firing until the assignment shows what has really moved."""
        await self._stop_partitions()
        self._report_fault("the consumer is waiting for Kafka to share out the partitions")

    async def on_partitions_assigned(self, assigned: set[TopicPartition]) -> None:
        if not assigned and self._is_topic_gone:
            # Nobody has been given its partitions, so nobody else will be responsible for their clusters.
            self._report_fault(f"the Kafka topic {self._settings.kafka.topic} does not exist")
            return
        if not self._has_joined:
            self._delivery.release(self._settings.cluster)
        numbers = {each.partition for each in assigned}
        for number in self._partitions.keys() - numbers:
            self._partitions.pop(number).release()
        for number in sorted(numbers):
            if number not in self._partitions:
                self._partitions[number] = Partition(self._settings, self._delivery, number, self._state_batch_bytes)
            self._partitions[number].start(self._consumer, self._tasks)
        self._has_joined = True
        log.info("joined the consumer group", extra={"partitions": sorted(numbers)})


async def detect(settings: Settings) -> None:
    delivery = Delivery(settings, stall=settings.kafka.session_timeout / 2)
    group = GroupMember(settings, delivery)
    async with (
        serving(
            settings.listen, group.is_ready, group.engines, settings.peers, Access(settings), silencer=delivery.silences
        ),
        lifecycle.delivering(delivery),
    ):
        await group.run()
