"""An acknowledgement on Kafka: any consumer takes it, and it follows its cluster to another."""

import json

import pytest
from click.testing import CliRunner

from detector.cli import main
from tests.engine.incidents.test_worsening import Wide
from tests.scenario import MINUTE, Scenario
from tests.services.programs import free_port, wait_until

pytestmark = pytest.mark.services


def test_it_outlives_its_consumer_ends_with_its_incident_and_covers_no_worsening(
    topic, detect, alertmanager, webhook, tmp_path
):
    (password := tmp_path / "password").write_text("open sesame")
    lab, written = Scenario(), 0

    def wait(seconds):
        nonlocal written
        lab.wait(seconds)
        topic.write(lab.stream[written:])
        written = len(lab.stream)

    def start(address, peer):
        return detect(listen=address, peers=peer, view={"ackPasswordFile": password})

    def acknowledge(consumer, id):
        command = ["ack", id, "-m", "on it", "--by", "ana", "--url", consumer.url]
        result = CliRunner().invoke(main, command, env={"DETECTOR_VIEW_ACK_PASSWORD_FILE": str(password)})
        assert result.exit_code == 0, result.output

    def incident(consumer, id):
        incidents = json.loads(consumer.get("/api/v1/incidents"))["incidents"]
        return next((each for each in incidents if id in (each["id"], *each["merged"])), {})

    one, two = (f"127.0.0.1:{free_port()}" for _ in range(2))
    consumers = [start(one, two), start(two, one)]
    app = Wide(lab, 10)
    app.lose([0])
    lab.wait(25 * MINUTE)
    lab.node("node-b", ready=False)
    wait(3 * MINUTE)
    crash, node = (
        webhook.wait_for("firing", alertname=name)["labels"]["incident"] for name in ("PodCrashLooping", "NodeNotReady")
    )
    owner, other = sorted(consumers, key=lambda each: not each.logged("an alert fires"))
    for id in (crash, node):
        acknowledge(other, id)
        assert incident(other, id)["silenced"]

    owner.kill()
    other.wait_until(lambda: incident(other, node).get("silenced"), "the other consumer to show it")
    app.lose(range(1, 10))
    wait(5 * MINUTE)
    worse = webhook.wait_for("firing", alertname="WorkloadUnavailable")["labels"]["incident"]
    assert worse != crash
    assert not incident(other, worse)["silenced"]
    assert [alert["status"]["state"] for alert in alertmanager.alerts(incident=node)] == ["suppressed"]

    lab.node("node-b")
    wait(10 * MINUTE)
    webhook.wait_for("resolved", incident=node)
    wait_until(lambda: not alertmanager.silences(), "both to end")
    (silence,) = incident(other, node)["silences"]
    assert silence["by"] == "ana"
