"""The two topics, and where a cluster's records are in them."""

import asyncio
import logging
from typing import Any

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import for_code
from aiokafka.partitioner import DefaultPartitioner

from detector.config.kafka import KafkaSettings
from detector.errors import DetectorError
from detector.transport.kafka import FAILURES, KafkaUnavailable, connected, explained

log = logging.getLogger(__name__)

_UNKNOWN_TOPIC, _ALREADY_EXISTS = 3, 36
_STATE_CONFIG = {"cleanup.policy": "compact", "segment.ms": "600000", "segment.bytes": str(64 << 20)}


def partition_of(cluster: str, settings: KafkaSettings) -> int:
    """The one that any Kafka client would choose for this key."""
    partitions = list(range(settings.partitions))
    return int(DefaultPartitioner()(cluster.encode(), partitions, partitions))


async def ensure_topics(settings: KafkaSettings, *, state: bool) -> None:
    """Creates what is missing, and refuses what does not fit."""
    wanted = {settings.topic: {"retention.ms": str(int(settings.retention * 1000))}}
    if state:
        wanted[settings.state_topic] = _STATE_CONFIG
    async with connected(AIOKafkaAdminClient, settings) as admin:
        try:
            async with asyncio.timeout(60):
                for topic, config in wanted.items():
                    await _ensure(admin, settings, topic, config)
        except FAILURES as error:
            raise KafkaUnavailable(f"cannot set up the Kafka topics: {explained(error)}") from None


async def _ensure(admin: Any, settings: KafkaSettings, topic: str, config: dict[str, str]) -> None:
    # Asking for a topic by name would make some brokers create it, with their own settings.
    if topic not in await admin.list_topics():
        copies = settings.replication_factor or min(3, len((await admin.describe_cluster())["brokers"]))
        answer = await admin.create_topics([NewTopic(topic, settings.partitions, copies, topic_configs=config)])
        _, code, *text = answer.topic_errors[0]
        if code not in (0, _ALREADY_EXISTS):
            raise DetectorError(f"cannot create the Kafka topic {topic}: {next(iter(text), '') or for_code(code)()}")
        if not code:
            log.info("created a Kafka topic", extra={"topic": topic, "partitions": settings.partitions})
        while topic not in await admin.list_topics():
            await asyncio.sleep(0.1)
    while (description := (await admin.describe_topics([topic]))[0])["error_code"] == _UNKNOWN_TOPIC:
        await asyncio.sleep(0.1)
    if (count := len(description["partitions"])) != settings.partitions:
        raise DetectorError(
            f"the Kafka topic {topic} has {count} partitions, but kafka.partitions is {settings.partitions}. "
            "A changed count would part clusters from their state: match it, or use new topics"
        )
