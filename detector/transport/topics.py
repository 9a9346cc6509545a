"""The two topics, and where a cluster's records are in them."""

import asyncio
import itertools
import logging
from collections.abc import Iterator, Mapping
from typing import Any

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import (
    IncompatibleBrokerVersion,
    NoError,
    TopicAlreadyExistsError,
    UnknownTopicOrPartitionError,
    for_code,
)
from aiokafka.partitioner import DefaultPartitioner

from detector.config.kafka import SMALLEST_MESSAGE_LIMIT, KafkaSettings
from detector.errors import DetectorError
from detector.transport.kafka import FAILURES, KafkaUnavailable, connected, explained

log = logging.getLogger(__name__)

# Only a closed segment is compacted, so segments are short: a restore reads all that has not been.
# Serverless Kafkas refuse one or both of these settings, which only makes a restore slower.
_SHORT_SEGMENTS = {"segment.ms": "600000", "segment.bytes": str(64 << 20)}
_USUAL_REPLICAS = 3
_PATIENCE = 60.0
_POLL = 0.1  # a new topic takes a moment to reach every broker


def partition_of(cluster: str, settings: KafkaSettings) -> int:
    """Returns a cluster's partition, which is the one that any Kafka client would choose for its name as the key."""
    partitions = list(range(settings.partitions))
    return int(DefaultPartitioner()(cluster.encode(), partitions, partitions))


async def count_partitions(consumer: Any, topic: str) -> int:
    """Returns a topic's partition count, or 0 if it is missing. All are read, as asking by name may create it."""
    metadata = await consumer._client.fetch_all_metadata()
    return len(metadata.partitions_for_topic(topic) or ())


async def ensure_observations_topic(settings: KafkaSettings) -> int:
    """Creates the topic if it is missing, and refuses one that does not fit. Returns the bytes a batch may hold."""
    config = await _ensure(settings, settings.topic, {"retention.ms": str(int(settings.retention * 1000))}, {})
    return _batch_bytes(settings, settings.topic, config)


async def ensure_state_topic(settings: KafkaSettings, segments: Mapping[str, str] = _SHORT_SEGMENTS) -> int:
    """Creates the topic if it is missing, and refuses an uncompacted one. Returns the bytes that a batch may hold."""
    topic = settings.state_topic
    config = await _ensure(settings, topic, {"cleanup.policy": "compact"}, segments)
    policy = config.get("cleanup.policy")
    if policy is None:
        log.warning("cannot read the state topic's settings: see to it that it is compacted", extra={"topic": topic})
    elif policy.lower() != "compact":
        raise DetectorError(
            f"the Kafka topic {topic} has cleanup.policy={policy}, so retention would delete parts of a checkpoint. "
            "Set cleanup.policy=compact, or use `detector run` if the service has no compaction"
        )
    return _batch_bytes(settings, topic, config)


def _batch_bytes(settings: KafkaSettings, topic: str, config: dict[str, str]) -> int:
    limit = min(settings.max_message_bytes, int(config.get("max.message.bytes") or settings.max_message_bytes))
    if limit < SMALLEST_MESSAGE_LIMIT:
        raise DetectorError(
            f"the Kafka topic {topic} has max.message.bytes={limit}: it must be at least {SMALLEST_MESSAGE_LIMIT}"
        )
    return limit * 9 // 10  # the rest is for keys and headers, and for data that compression makes larger


async def _ensure(
    settings: KafkaSettings, topic: str, required: Mapping[str, str], optional: Mapping[str, str]
) -> dict[str, str]:
    """Creates the topic if it is missing, and returns its settings."""
    async with connected(AIOKafkaAdminClient, settings) as admin:
        try:
            async with asyncio.timeout(_PATIENCE):
                # Asking for a topic by name would make some brokers create it, with their own settings.
                if topic not in await admin.list_topics():
                    await _create(admin, settings, topic, required, optional)
                await _check_partitions(admin, settings, topic)
                return await _config_of(admin, topic)
        except FAILURES as error:
            raise KafkaUnavailable(f"cannot set up the Kafka topic {topic}: {explained(error)}") from None


async def _create(
    admin: Any, settings: KafkaSettings, topic: str, required: Mapping[str, str], optional: Mapping[str, str]
) -> None:
    """Creates the topic with as many of the optional settings as the service takes."""
    brokers = (await admin.describe_cluster())["brokers"]
    replicas = settings.replication_factor or min(_USUAL_REPLICAS, len(brokers))
    # Services differ in the error with which they refuse a setting, so any refusal leads to the next try.
    for chosen in _subsets(optional):
        request = NewTopic(topic, settings.partitions, replicas, topic_configs={**chosen, **required})
        answer = await admin.create_topics([request])
        _, code, *message = answer.topic_errors[0]  # only later versions of the answer have a message
        if code in (NoError.errno, TopicAlreadyExistsError.errno):
            break
    else:
        raise DetectorError(f"cannot create the Kafka topic {topic}: {next(iter(message), '') or for_code(code)()}")
    if code == NoError.errno:
        log.info("created a Kafka topic", extra={"topic": topic, "partitions": settings.partitions})
        if refused := sorted(optional.keys() - chosen.keys()):
            log.warning(
                "Kafka refused settings, so restores may be slower", extra={"topic": topic, "settings": refused}
            )
    while topic not in await admin.list_topics():
        await asyncio.sleep(_POLL)


def _subsets(config: Mapping[str, str]) -> Iterator[dict[str, str]]:
    """Yields every choice among these settings, from all of them down to none."""
    for size in range(len(config), -1, -1):
        for chosen in itertools.combinations(config.items(), size):
            yield dict(chosen)


async def _check_partitions(admin: Any, settings: KafkaSettings, topic: str) -> None:
    while True:
        (description,) = await admin.describe_topics([topic])
        if description["error_code"] != UnknownTopicOrPartitionError.errno:
            break
        await asyncio.sleep(_POLL)
    count = len(description["partitions"])
    if count != settings.partitions:
        raise DetectorError(
            f"the Kafka topic {topic} has {count} partitions, but kafka.partitions is {settings.partitions}. "
            "A changed count would part clusters from their state: match it, or use new topics"
        )


async def _config_of(admin: Any, topic: str) -> dict[str, str]:
    """Returns a topic's settings. There are none where the service does not tell, or these credentials may not ask."""
    try:
        (answer,) = await admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, topic)])
    except IncompatibleBrokerVersion:
        return {}
    _code, _message, _type, _name, entries = answer.resources[0]
    return {name: value for name, value, *_ in entries}
