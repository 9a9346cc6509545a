"""What may be wrong with a topic, a record or a checkpoint, and how Kafka is reached."""

import json
import time

import pytest

from detector.observations.facts import Heartbeat
from detector.transport.topics import partition_of
from tests.faults.stories import later, node_failure
from tests.scenario import MINUTE
from tests.services.kafka import OLDEST, PASSWORD, USER, Kafka
from tests.services.programs import wait_until
from tests.topic import Topic

pytestmark = pytest.mark.services


def test_malformed_records_are_counted_and_skipped_and_clusters_are_kept_apart(topic, detect, webhook):
    from_next_release = b'{"time":1800000000,"fact":{"kind":"Gadget"},"cluster":"east","v":2}'
    topic.write([b"not json", b'{"time":1}', b"\xff", from_next_release, *node_failure()], "east")
    topic.write(node_failure("node-a"), "west")
    consumer = detect()
    for cluster, node in (("east", "node-b"), ("west", "node-a")):
        webhook.wait_for("firing", cluster=cluster, name=node)
    assert len({json.dumps(alert["labels"]) for alert in webhook.alerts()}) == 2
    assert consumer.metric("detector_malformed_records_total") == 4
    assert consumer.logged("skipped a record")


def test_a_backlog_does_not_page_for_trouble_that_is_long_over(topic, detect, webhook):
    stream = node_failure(recovered=True)
    fired = next(index for index, each in enumerate(stream) if each.time > stream[0].time + 2 * MINUTE)
    stream[fired:fired] = [stream[fired - 1]] * 6000  # so that it fires and ends in different batches
    still_broken = later(node_failure("node-a", run="second"), 8 * MINUTE)
    topic.write(stream + still_broken, timestamp=time.time() - 3600)
    detect()
    webhook.wait_for("firing", name="node-a")
    assert not webhook.alerts(name="node-b")


def test_offsets_lost_to_retention_stop_evaluation_until_the_next_list(topic, detect, webhook):
    topic.write(first := node_failure())
    consumer = detect()
    webhook.wait_for("firing", name="node-b")
    consumer.kill()
    rest = [each for each in later(node_failure("node-a"), 130) if each.fact != Heartbeat(starting=True)]
    topic.write(rest)
    topic.expire(before=len(first) + 3)

    consumer = detect(rules={"DetectorBlind": {"after": "3s"}})
    consumer.wait_until(lambda: consumer.metric("detector_gaps_total", cause="offsets_lost"), "the gap's report")
    webhook.wait_for("firing", alertname="DetectorBlind")
    assert not webhook.alerts(name="node-a") + webhook.alerts("resolved")
    topic.write(later(node_failure("node-a", run="second"), 260))
    webhook.wait_for("firing", name="node-a")


def test_a_checkpoint_that_cannot_be_restored_stops_its_partition_until_it_is_reset(
    topic, detect, webhook, start_detector
):
    topic.write(node_failure())
    consumer = detect()
    webhook.wait_for("firing", name="node-b")
    assert consumer.stop() == 0
    topic.write_state("000000/lab", b"\0\0\0\3bad")

    consumer = detect(ready=False, rules={"DetectorBlind": {"after": "2s"}})
    consumer.wait_until(lambda: consumer.metric("detector_stopped_partitions") == 1, "the partition to stop")
    assert "state reset --cluster" in consumer.logged("a partition is stopped")[0]["message"]
    blind = webhook.wait_for("firing", alertname="DetectorBlind", cluster="lab")
    assert "cannot be restored" in blind["annotations"]["summary"]
    assert consumer.get("/readyz") is None

    reset = start_detector("state", "reset", "--cluster", "lab", config={"kafka": topic.section})
    assert (reset.wait(), reset.stdout) == (0, "Forgot lab.\n")
    topic.write(later(node_failure("node-a", run="second"), 200))
    webhook.wait_for("firing", name="node-a")
    assert consumer.metric("detector_stopped_partitions") == 0


def test_a_changed_partition_count_is_refused(topic, start_detector):
    consumer = start_detector("detect", config={"kafka": {**topic.section, "partitions": 3}})
    assert consumer.wait() == 2
    assert "has 1 partitions, but kafka.partitions is 3" in consumer.stderr


def test_a_post_mortem_replays_the_topic(kafka, start_detector):
    topic = Topic(kafka)
    stream = node_failure(recovered=True)
    neighbour = next(
        name for name in "abcdefgh" if partition_of(name, topic.settings) == partition_of("lab", topic.settings)
    )
    topic.write(node_failure("node-a"), neighbour)
    topic.write(stream)
    section = {**topic.section, "partitions": 7}  # not the topic's count, which it must find for itself

    def alerts(*flags):
        run = start_detector("analyze", "--cluster", "lab", "-o", "json", *flags, config={"kafka": section})
        assert run.wait() == 0, run.stderr
        return [(alert["labels"]["name"], bool(alert["endsAt"])) for alert in json.loads(run.stdout)["alerts"]]

    assert alerts() == [("node-b", True)]
    assert alerts("--until", "2027-01-15T08:01:45Z") == [("node-b", False)]
    assert alerts("--since", "2027-01-15T08:06:00Z") == []


def secure(kafka, topic, **sasl):
    tls, user = {"enabled": True, "caFile": kafka.ca_file}, {"mechanism": "SCRAM-SHA-512", "username": USER}
    return {**topic.section, "bootstrapServers": [kafka.secure_address], "tls": tls, "sasl": user | sasl}


def test_tls_and_scram_work_and_a_rotated_password_is_picked_up(kafka, topic, detect, webhook, tmp_path):
    (password := tmp_path / "password").write_text(PASSWORD + "\n")
    topic.write(node_failure())
    consumer = detect(kafka=secure(kafka, topic, passwordFile=password))
    webhook.wait_for("firing", name="node-b")
    try:
        kafka.set_password("battery-staple")
        password.write_text("battery-staple")
        wait_until(lambda: consumer.logged("credentials for Kafka have changed"), "the rotation to be noticed")
        topic.write(later(node_failure("node-a", run="second"), 130))
        webhook.wait_for("firing", name="node-a")
    finally:
        kafka.set_password(PASSWORD)
    assert PASSWORD not in consumer.stderr


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sasl": {"mechanism": "SCRAM-SHA-512", "username": USER, "password": "hunter2"}}, "rejected the password"),
        ({"tls": {"enabled": True}}, "certificate is not trusted"),
        ({"tls": {}}, "check the port, kafka.tls"),
    ],
)
def test_wrong_credentials_give_a_clear_error(kafka, topic, start_detector, change, message):
    config = {"kafka": secure(kafka, topic, password=PASSWORD) | change, "log": {"level": "debug"}}
    consumer = start_detector("detect", config=config)
    assert consumer.wait() == 2
    assert message in consumer.stderr.splitlines()[-1]
    assert not any(text in consumer.stderr for text in ("hunter2", PASSWORD, "\nTraceback"))


def test_the_oldest_supported_kafka(tmp_path, start_detector, alertmanager, webhook):
    with Kafka(tmp_path / "kafka", OLDEST) as broker:
        (topic := Topic(broker)).write(node_failure())
        consumer = start_detector("detect", "--alertmanager", alertmanager.url, config={"kafka": topic.section})
        webhook.wait_for("firing", name="node-b")
        assert consumer.metric("detector_checkpoints_total", outcome="saved") > 0
