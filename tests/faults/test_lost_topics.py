"""Kafka loses a topic, compacts one, or refuses what is written. Alerts go on, and the state is made whole."""

import asyncio
import json

import pytest

from detector.checkpoints.kafka import KafkaStore
from detector.transport.topics import ensure_observations_topic, ensure_state_topic
from tests.faults.stories import later, node_failure
from tests.services.apiserver import manifest, timestamp
from tests.services.programs import wait_until

pytestmark = pytest.mark.services

COMPACTED = {"cleanup.policy": "compact"}
SMALL = {"max.message.bytes": "20000"}


def firing_in(consumer):
    alerts = json.loads(consumer.get("/api/v1/incidents"))["alerts"]
    return {alert["labels"]["name"] for alert in alerts if alert["startsAt"] and not alert["endsAt"]}


def assert_restores(consumer, detect, topic, names):
    """With the records gone, only the checkpoint can tell a new consumer of these alerts."""
    assert consumer.stop() == 0
    topic.expire(before=-1)
    assert firing_in(detect()) == names


def test_a_deleted_state_topic_is_created_again_and_filled(topic, detect, webhook):
    topic.write(node_failure())
    consumer = detect()
    webhook.wait_for("firing", name="node-b")
    topic.delete(topic.settings.state_topic)
    topic.write(node_failure("node-a"), "other")
    webhook.wait_for("firing", name="node-a")
    assert consumer.logged("cannot save a checkpoint")
    consumer.wait_until(lambda: consumer.logged("checkpoints are saved again"), "a checkpoint")
    assert_restores(consumer, detect, topic, {"node-a", "node-b"})


def test_a_state_topic_that_is_replaced_between_two_checkpoints_gets_a_whole_copy(topic, detect, webhook):
    topic.write(node_failure())
    consumer = detect()
    webhook.wait_for("firing", name="node-b")
    topic.delete(topic.settings.state_topic)
    wait_until(lambda: not topic.exists(topic.settings.state_topic), "the deletion")
    asyncio.run(ensure_state_topic(topic.settings))
    topic.write(node_failure("node-a"), "other")
    consumer.wait_until(lambda: consumer.logged("checkpoints are saved again"), "a checkpoint")
    assert_restores(consumer, detect, topic, {"node-a", "node-b"})


def test_a_refused_checkpoint_stops_no_alert_and_is_then_cut_to_the_topics_limit(topic, detect, webhook):
    consumer = detect()
    topic.configure(topic.settings.state_topic, COMPACTED | SMALL)
    topic.write(node_failure(pods=4000))
    webhook.wait_for("firing", name="node-b")
    assert "size limit" in consumer.logged("cannot save a checkpoint")[0]["reason"]
    consumer.wait_until(lambda: consumer.logged("checkpoints are saved again"), "a checkpoint")
    assert_restores(consumer, detect, topic, {"node-b"})


@pytest.mark.parametrize("policy", ["delete", "compact,delete"])
def test_a_state_topic_that_is_not_compacted_is_refused(topic, detect, policy):
    topic.configure(topic.settings.state_topic, {"cleanup.policy": policy})
    consumer = detect(ready=False)
    assert consumer.wait() == 2
    assert f"has cleanup.policy={policy}" in consumer.stderr


def test_a_restore_after_compaction(topic, detect, webhook):
    at_once = {"segment.ms": "1", "min.cleanable.dirty.ratio": "0", "delete.retention.ms": "0"}
    topic.configure(topic.settings.state_topic, COMPACTED | SMALL | at_once)
    consumer = detect()
    for turn, pods in enumerate((3000, 10, 3000, 10)):  # so that copies grow and shrink, and leave tombstones
        topic.write(later(node_failure(run=f"run-{turn}", pods=pods), 130 * turn))
        topic.write(node_failure("node-a"), f"other-{turn}")
        webhook.wait_for("firing", cluster=f"other-{turn}")
    assert consumer.stop() == 0
    written = topic.read_state()[-1].offset

    async def close_the_last_segment():
        async with KafkaStore(topic.settings, 0, 10_000).claimed():
            pass

    def is_compacted():
        asyncio.run(close_the_last_segment())
        keys = [record.key for record in topic.read_state() if record.key != b"claim"]
        return len(keys) == len(set(keys)) < written / 2

    wait_until(is_compacted, "the log cleaner")
    assert_restores(consumer, detect, topic, {"node-a", "node-b"})


def test_a_new_topic_is_read_from_its_start_even_if_it_has_grown_past_the_old_offset(topic, detect, webhook):
    topic.write(node_failure())
    consumer = detect()
    webhook.wait_for("firing", name="node-b")
    assert consumer.stop() == 0
    topic.delete(topic.settings.topic)
    wait_until(lambda: not topic.exists(topic.settings.topic), "the deletion")
    asyncio.run(ensure_observations_topic(topic.settings))
    topic.write(later(node_failure("node-a", run="second", pods=200), 130))
    consumer = detect()
    webhook.wait_for("firing", name="node-a")
    assert consumer.metric("detector_gaps_total", cause="offsets_lost") == 1
    assert consumer.fresh_metric("detector_objects", kind="Pod") == 200


@pytest.fixture
def watch(start_detector, apiserver, topic):
    config = {"cluster": "lab", "kafka": topic.section, "kubernetes": {"heartbeat": "500ms"}}
    return lambda: start_detector("watch", "--kubeconfig", apiserver.kubeconfig, config=config).ready()


def press(apiserver, name):
    pressure = {"type": "DiskPressure", "status": "True", "lastTransitionTime": timestamp()}
    return apiserver.create(manifest("Node", name, status={"conditions": [pressure]}))


def test_a_deleted_topic_under_a_running_watcher_and_consumer(apiserver, topic, watch, detect, webhook):
    watcher, consumer = watch(), detect()
    press(apiserver, "before")
    webhook.wait_for("firing", name="before")
    topic.delete(topic.settings.topic)
    press(apiserver, "after")
    webhook.wait_for("firing", name="after")
    assert watcher.metric("detector_gaps_total", cause="kafka_away") >= 1
    assert consumer.metric("detector_gaps_total", cause="offsets_lost") == 1
    assert len(consumer.logged("restored a checkpoint")) == len(webhook.alerts("resolved")) == 0


def test_the_watchers_batches_fit_the_topics_limit(apiserver, topic, watch, detect, webhook):
    topic.section["compression"] = "none"
    topic.configure(topic.settings.topic, SMALL)
    for number in range(40):
        apiserver.create_event(manifest("Node", "talkative"), "Chatter", f"{number} " * 400, type="Normal")
    press(apiserver, "fits")
    watcher, _ = watch(), detect()
    webhook.wait_for("firing", name="fits")
    assert watcher.metric("detector_gaps_total") == 0
