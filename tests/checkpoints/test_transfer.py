"""State moves between SQLite and Kafka, and from the first release to this one, and nobody is paged twice."""

import asyncio
import base64
import gzip
import io
import itertools
import json
import shutil
import time

import msgspec
import pytest

from detector.checkpoints import export
from detector.checkpoints.sqlite import FILE_NAME
from detector.engine.base.tables import UnreadableState
from detector.engine.engine import Engine
from detector.observations.facts import Heartbeat
from detector.service.stores import topic_source
from detector.service.transfer import export_topic
from tests.faults.stories import later, node_failure
from tests.scenario import DATA, HOUR, settings_of
from tests.services.apiserver import manifest, timestamp
from tests.services.programs import wait_until
from tests.topic import Topic

services = pytest.mark.services

GOLDEN = DATA / "golden"
GOLDEN_FIRING = json.loads((GOLDEN / "state-v1-firing.json").read_text())


@pytest.fixture
def state(start_detector):
    """Runs `detector state`, and gives its exit status and all that it said."""

    def run(*arguments, **config):
        process = start_detector("state", *arguments, config=config)
        return process.wait(), process.stdout + process.stderr

    return run


def firing_labels(detector):
    alerts = json.loads(detector.get("/api/v1/incidents"))["alerts"]
    return as_set(alert["labels"] for alert in alerts if alert["startsAt"] and not alert["endsAt"])


def as_set(label_sets):
    return {frozenset(labels.items()) for labels in label_sets}


@services
def test_from_sqlite_to_kafka_and_back(apiserver, kafka, alertmanager, webhook, start_detector, state, tmp_path):
    common = {"cluster": "lab", "hold": "1s", "kubernetes": {"kubeconfig": apiserver.kubeconfig, "heartbeat": "500ms"}}
    common["alertmanager"] = {"urls": [alertmanager.url]}
    on_kafka, file = {**common, "kafka": kafka.section()}, tmp_path / "export"

    pressures = itertools.cycle(["DiskPressure", "MemoryPressure"])  # three alike would be one incident

    def new_trouble(name):
        pressure = {"type": next(pressures), "status": "True", "lastTransitionTime": timestamp()}
        node = apiserver.create(manifest("Node", name, status={"conditions": [pressure]}))
        webhook.wait_for("firing", name=name)
        return node

    single = start_detector("run", "--state-dir", tmp_path / "first", config=common).ready()
    first = new_trouble("on-sqlite")
    assert "another detector is using it" in state("export", file, "--state-dir", tmp_path / "first")[1]
    assert single.stop() == 0
    watcher = start_detector("watch", config=on_kafka).ready()  # its list is in the topic before the state is
    assert state("export", file, "--state-dir", tmp_path / "first", **on_kafka) == (0, "Exported lab.\n")
    assert "Imported lab." in state("import", file, **on_kafka)[1]
    consumer = start_detector("detect", config=on_kafka).ready()
    new_trouble("on-kafka")

    assert "there is state about lab already" in state("import", file, **on_kafka)[1]
    assert "Kept the state" in state("import", file, "--if-absent", **on_kafka)[1]
    assert state("export", file, "--force", **on_kafka)[0] == 0
    new_trouble("undisturbed")
    assert not consumer.logged("fenced")
    assert (consumer.stop(), watcher.stop()) == (0, 0)
    assert state("export", file, "--force", **on_kafka)[0] == 0
    assert state("import", file, "--state-dir", tmp_path / "second")[0] == 0
    start_detector("run", "--state-dir", tmp_path / "second", config=common).ready()
    new_trouble("back")

    assert [each["status"] for each in webhook.alerts()] == ["firing"] * 4
    apiserver.delete(first)
    assert webhook.wait_for("resolved", name="on-sqlite")["labels"] == webhook.alerts()[0]["labels"]


@services
def test_imported_state_skips_what_is_older_and_distrusts_a_run_that_it_joins_late(
    kafka, alertmanager, webhook, start_detector, state, tmp_path
):
    source, target = Topic(kafka, partitions=1), Topic(kafka, partitions=1)
    source.write(later(node_failure(), HOUR))
    consumer = start_detector("detect", "--alertmanager", alertmanager.url, config={"kafka": source.section})
    webhook.wait_for("firing", name="node-b")
    assert consumer.stop() == 0
    assert state("export", tmp_path / "export", kafka=source.section)[0] == 0
    assert state("import", tmp_path / "export", kafka=target.section)[0] == 0

    target.write(node_failure("long-ago", run="old"))
    target.write(
        each for each in later(node_failure("unlisted", "cut"), 2 * HOUR) if each.fact != Heartbeat(starting=True)
    )
    target.write(later(node_failure("listed", run="whole"), 3 * HOUR))
    consumer = start_detector("detect", "--alertmanager", alertmanager.url, config={"kafka": target.section})
    webhook.wait_for("firing", name="listed")
    webhook.wait_for("resolved", name="node-b")
    assert [entry["object"] for entry in consumer.logged("an alert fires")] == ["listed"]


@services
def test_a_state_topic_of_the_first_release_restores_with_its_alerts_firing(kafka, alertmanager, start_detector):
    topic = Topic(kafka)
    entries = json.loads(gzip.decompress((GOLDEN / "state-topic-v1.json.gz").read_bytes()))
    entries = {key: base64.b64decode(value) for key, value in entries.items()}
    # Only where and when it was saved are changed, to this test's topic and to a moment ago.
    here = {"source": topic_source(topic.settings), "offset": 0, "saved": time.time()}
    entries["head"] = json.dumps(json.loads(entries["head"]) | here).encode()
    for key, value in entries.items():
        topic.write_state(key, value)
    consumer = start_detector("detect", "--alertmanager", alertmanager.url, config={"kafka": topic.section}).ready()
    assert firing_labels(consumer) == as_set(GOLDEN_FIRING)
    wait_until(lambda: as_set(each["labels"] for each in alertmanager.alerts()) == as_set(GOLDEN_FIRING), "the alerts")


@services
def test_a_state_file_of_the_first_release_moves_with_its_alerts_firing(kafka, state, tmp_path):
    shutil.copy(GOLDEN / "state-v1.sqlite", tmp_path / FILE_NAME)
    topic = Topic(kafka)
    assert state("export", tmp_path / "export", "--state-dir", tmp_path)[0] == 0
    assert (
        "is about lab, not about cluster prod"
        in state("import", tmp_path / "export", "--cluster", "prod", kafka=topic.section)[1]
    )
    assert state("import", tmp_path / "export", kafka=topic.section)[0] == 0
    assert_has_the_golden_alerts(asyncio.run(export_topic(topic.settings, "")))


def assert_has_the_golden_alerts(clusters):
    assert [alert.labels for alert in Engine("lab", settings_of(), clusters["lab"].chunks).firing()] == GOLDEN_FIRING


def test_an_export_of_version_1_opens():
    with (GOLDEN / "export-v1.gz").open("rb") as file:
        assert_has_the_golden_alerts(export.read_export(file))


def test_where_nothing_is_stored_an_export_fails_unless_told_otherwise(state, tmp_path):
    flags = tmp_path / "export", "--state-dir", tmp_path / "absent"
    assert state("export", *flags) == (2, "Error: nothing is stored\n")
    assert state("export", *flags, "--if-present")[0] == 0
    assert state("import", *flags) == (0, "Imported nothing.\n")


def packed(content):
    return gzip.compress(b"kube-event-detector state\n" + content)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a file that"),
        (b"SQLite format 3", "not a file that"),
        (gzip.compress(b'{"time": 1}\n' * 9), "not a file that"),
        (packed(msgspec.msgpack.encode({"version": 1, "clusters": {}}))[:-5], "cut short"),
        (packed(msgspec.msgpack.encode({"version": 1, "clusters": 7})), "damaged"),
        (packed(msgspec.msgpack.encode({"version": 2, "other": 7})), "newer than this release"),
        (packed(bytes(5000)), "one cluster at a time"),
    ],
    ids=range(7),
)
def test_a_file_that_is_no_export_is_refused_and_says_why(content, message):
    with pytest.raises(UnreadableState, match=message):
        export.read_export(io.BytesIO(content), largest=4000)
