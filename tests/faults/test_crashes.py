"""The consumer is killed, frozen and rebalanced in the middle of the drill. The story must come out the same."""

import json
import random
import time

import pytest

from detector.engine.engine import Engine
from detector.readers.recordings import read_recording
from detector.reports import json as json_report
from detector.reports.report import Report
from tests.scenario import DRILL, settings_of
from tests.services.programs import wait_until
from tests.topic import Topic

pytestmark = pytest.mark.services

KILLS = 20
OBSERVATIONS = list(read_recording(DRILL))


@pytest.fixture(scope="module")
def undisturbed():
    engine = Engine("lab", settings_of())
    for observation in read_recording(DRILL):
        engine.observe(observation)
    return json.loads(json_report.render(Report.of([engine])))


@pytest.fixture
def topic(kafka):
    return Topic(kafka, sessionTimeout="4s")


@pytest.fixture
def start_consumer(start_detector, topic, alertmanager):
    return lambda: start_detector("detect", "--alertmanager", alertmanager.url, config={"kafka": topic.section}).ready()


def slices(count, seed):
    cuts = sorted(random.Random(seed).sample(range(1, len(OBSERVATIONS)), count))
    return [OBSERVATIONS[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]


def identities(alerts):
    return {frozenset(alert["labels"].items()) for alert in alerts}


def last_heard_as_firing(webhook):
    statuses = {frozenset(alert["labels"].items()): alert["status"] for alert in webhook.alerts()}
    return {identity for identity, status in statuses.items() if status == "firing"}


def view_of(consumer):
    return json.loads(consumer.get("/api/v1/incidents") or "{}")


def owner_among(*consumers):
    return wait_until(lambda: next((each for each in consumers if view_of(each).get("clusters")), None), "an owner")


def assert_same_story(consumer, undisturbed, alertmanager, webhook):
    consumer.wait_until(lambda: view_of(consumer).get("asOf") == undisturbed["asOf"], "the end of the drill")
    assert view_of(consumer) == undisturbed
    still_firing = identities(alert for alert in undisturbed["alerts"] if not alert["endsAt"])
    wait_until(lambda: identities(alertmanager.alerts()) == still_firing, "Alertmanager to agree")
    assert identities(webhook.alerts()) <= identities(undisturbed["alerts"])


def test_kill_9_of_the_consumer(topic, start_consumer, undisturbed, alertmanager, webhook):
    *interrupted, rest = slices(KILLS, seed=1)
    chance = random.Random(2)
    for observations in interrupted:
        consumer = start_consumer()
        topic.write(observations[:1])
        consumer.wait_until(lambda each=consumer: each.metric("detector_observations_total"), "it to be reading")
        topic.write(observations[1:])
        time.sleep(chance.uniform(0, 0.4))  # chooses the point: reading, saving, delivering or idle
        consumer.kill()
    topic.write(rest)
    consumer = start_consumer()
    assert consumer.logged("restored a checkpoint")
    assert_same_story(consumer, undisturbed, alertmanager, webhook)


def test_rebalances_between_two_consumers(topic, start_consumer, undisturbed, alertmanager, webhook):
    first, *parts = slices(8, seed=3)
    topic.write(first)
    consumers = [owner_among(start_consumer())]
    for turn, observations in enumerate(parts):
        topic.write(observations)
        if turn % 2 == 0:
            consumers.append(start_consumer())
        else:
            assert consumers.pop(0).stop() == 0
    assert_same_story(consumers[0], undisturbed, alertmanager, webhook)


def test_a_consumer_keeps_its_memory_if_its_partition_stays(topic, start_consumer):
    topic.write(OBSERVATIONS[:500])
    first = owner_among(start_consumer())
    start_consumer()
    first.wait_until(lambda: any(entry["kept_memory"] for entry in first.logged("took a partition")), "a rebalance")


def test_a_consumer_frozen_past_its_session_corrupts_nothing(topic, start_consumer, undisturbed, alertmanager, webhook):
    third = len(OBSERVATIONS) // 3
    consumers = [start_consumer(), start_consumer()]
    topic.write(OBSERVATIONS[: third + 1500])
    wait_until(alertmanager.alerts, "the first alerts")
    frozen = owner_among(*consumers)
    frozen.wait_until(lambda: frozen.metric("detector_kafka_lag_records") == 0, "the backlog")
    frozen.wait_until(lambda: frozen.metric("detector_alertmanager_queued_alerts") == 0, "the last post")
    frozen.freeze()
    consumers.remove(frozen)
    topic.write(OBSERVATIONS[third + 1500 :])
    assert_same_story(consumers[0], undisturbed, alertmanager, webhook)

    wait_until(lambda: last_heard_as_firing(webhook) == identities(alertmanager.alerts()), "the notifications")
    firing, told, joins = identities(alertmanager.alerts()), len(webhook.alerts("firing")), len(frozen.logged("joined"))
    frozen.thaw()
    frozen.wait_until(lambda: len(frozen.logged("joined")) > joins, "the frozen consumer to rejoin")
    assert consumers[0].stop() == 0
    assert_same_story(frozen, undisturbed, alertmanager, webhook)
    stale = [alert for alert in webhook.alerts("firing")[told:] if not identities([alert]) <= firing]
    assert [(alert["labels"]["alertname"], alert["startsAt"]) for alert in stale] == []


def test_kill_9_of_a_replay_with_a_state_directory(start_detector, tmp_path):
    def told(*runs):
        return {line for run in runs for line in run.stdout.splitlines() if not line.startswith(" ")}

    whole = start_detector("run", "--replay", DRILL)
    assert whole.wait() == 0
    chance, runs, flags = random.Random(4), [], ("run", "--replay", DRILL, "--state-dir", tmp_path / "state")
    while len(runs) < KILLS:
        runs.append(run := start_detector(*flags, "--speed", 400).ready())
        if len(runs) == 1:
            run.wait_until(lambda run=run: run.stdout, "the first alert")
        time.sleep(chance.uniform(0, 0.2))  # chooses the point
        run.kill()
    last = start_detector(*flags)
    assert last.wait() == 0
    assert last.logged("restored a checkpoint")
    assert told(*runs, last) == told(whole)
