"""A Kafka that refuses some of a new topic's settings, as serverless ones do."""

import pytest
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from detector.errors import DetectorError
from detector.transport.kafka import connected
from detector.transport.topics import ensure_state_topic
from tests.scenario import settings_of

pytestmark = pytest.mark.services

SEGMENTS = {"segment.ms": "600000", "segment.bytes": "67108864"}


async def config_of(settings):
    async with connected(AIOKafkaAdminClient, settings) as admin:
        (answer,) = await admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, settings.state_topic)])
    return {name: value for name, value, *_ in answer.resources[0][4]}


@pytest.mark.parametrize("refused", [[], ["segment.ms"], ["segment.bytes"], ["segment.bytes", "segment.ms"]], ids=str)
async def test_the_state_topic_is_compacted_and_has_every_setting_that_is_allowed(kafka, caplog, refused):
    settings = settings_of(kafka=kafka.section()).kafka
    # A real broker refuses a negative value.
    await ensure_state_topic(settings, SEGMENTS | dict.fromkeys(refused, "-1"))
    config = await config_of(settings)
    assert config["cleanup.policy"] == "compact"
    assert sorted(name for name, value in SEGMENTS.items() if config[name] != value) == refused
    assert [name for record in caplog.records for name in getattr(record, "settings", ())] == refused


async def test_a_refusal_for_another_reason_is_still_an_error_that_names_it(kafka):
    with pytest.raises(DetectorError, match=r"(?i)cannot create the Kafka topic .*replication factor"):
        await ensure_state_topic(settings_of(kafka=kafka.section(replicationFactor=3)).kafka)
