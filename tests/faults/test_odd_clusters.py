"""A cluster does something odd: its clock steps, a list hangs, its events make no sense. New trouble is still sent."""

import asyncio

import pytest

from detector.observations import wire
from detector.observations.facts import Condition, Event, Job, Reference
from tests.scenario import DAY, LONG_AGO, MINUTE, Scenario
from tests.services.apiserver import manifest, timestamp
from tests.services.programs import wait_until
from tests.watch.meddler import meddling

pytestmark = pytest.mark.services


@pytest.fixture
def replay_with_a_dead_node(start_detector, alertmanager, webhook, tmp_path):
    """Ends the story with a node's death, and plays it until Alertmanager has told of that."""

    def replay(lab, **config):
        lab.node("node-b", ready=False)
        lab.wait(3 * MINUTE)
        (recording := tmp_path / "story.jsonl").write_bytes(b"\n".join(map(wire.encode, lab.stream)))
        detector = start_detector(
            "run", "--replay", recording, "--stay", "--alertmanager", alertmanager.url, config=config
        )
        detector.wait_until(lambda: detector.logged("the recording has ended"), "the replay")
        webhook.wait_for("firing", alertname="NodeNotReady", name="node-b")
        return detector

    return replay


def warning(lab, namespace, message="", count=1):
    about = Reference("Widget", "widget", namespace)
    lab.say(Event(lab.uid(), namespace, about, "Odd", message, True, count, lab.now, lab.now))


def test_old_failed_jobs_do_not_use_up_the_storm_cap(replay_with_a_dead_node):
    lab = Scenario()
    for number in range(1600):
        lab.say(
            Job(f"build-{number}", "shop", lab.uid(), LONG_AGO, conditions=(Condition("Failed", "True", LONG_AGO),))
        )
    lab.wait(MINUTE)
    assert replay_with_a_dead_node(lab).metric("detector_delivery_alerts", state="capped") > 0


def test_an_event_with_a_negative_count(replay_with_a_dead_node):
    lab = Scenario()
    for count in (20, -1):
        warning(lab, "shop", count=count)
        lab.wait(7 * MINUTE)
    assert replay_with_a_dead_node(lab).metric("detector_malformed_records_total") == 0


def test_a_pattern_that_would_take_minutes_to_match(replay_with_a_dead_node):
    lab = Scenario()
    warning(lab, "shop", "failed with an error, " * 180)
    replay_with_a_dead_node(lab, customRules=[{"name": "Slow", "match": {"message": ".*failed.*error.*failed.*late"}}])


def test_dead_namespaces_make_room_in_the_warning_metric(replay_with_a_dead_node):
    lab = Scenario()
    for number in range(500):
        warning(lab, f"preview-{number}")
    lab.now += 2 * DAY
    lab.wait(MINUTE)
    warning(lab, "shop")
    assert replay_with_a_dead_node(lab).fresh_metric("detector_warning_events_total", target_namespace="shop") == 1


@pytest.fixture
async def meddler(apiserver):
    async with meddling(apiserver) as meddler:
        yield meddler


@pytest.fixture
def run(start_detector, meddler, alertmanager, tmp_path):
    """Each list is a request, whose answer shows the API server's clock."""
    config = {"kubernetes": {"kubeconfig": meddler.kubeconfig, "heartbeat": "500ms", "relist": "5s"}}
    flags = "--alertmanager", alertmanager.url, "--state-dir", tmp_path / "state"
    return lambda: start_detector("run", *flags, config=config).ready()


@pytest.fixture
def new_trouble(apiserver, webhook):
    def cause(name):
        pressure = {"type": "DiskPressure", "status": "True", "lastTransitionTime": timestamp()}
        apiserver.create(manifest("Node", name, status={"conditions": [pressure]}))
        webhook.wait_for("firing", timeout=60, name=name)

    return cause


async def test_the_api_servers_clock_steps_a_day_ahead_and_back(meddler, run, new_trouble, alertmanager, webhook):
    def step_clock(detector, skew):
        steps, meddler.skew = len(detector.logged("clock")), skew
        detector.wait_until(lambda: len(detector.logged("clock")) > steps, "the step to be noticed")

    def story():
        detector = run()
        step_clock(detector, DAY)
        new_trouble("while-ahead")
        step_clock(detector, -2 * MINUTE)
        new_trouble("while-behind")
        assert detector.metric("detector_lag_seconds") < MINUTE
        assert detector.stop() == 0
        assert not webhook.alerts("resolved")
        alertmanager.stop()
        alertmanager.start()
        run()
        wait_until(lambda: alertmanager.alerts(name="while-ahead"), "the alert to be sent again", timeout=60)

    await asyncio.to_thread(story)


async def test_a_kind_that_hangs_in_a_routine_list_pauses_no_other(meddler, run, new_trouble):
    await asyncio.to_thread(run)
    answer = meddler.hold_lists_of("poddisruptionbudgets")
    await asyncio.to_thread(wait_until, lambda: meddler.holding, "the routine list")
    await asyncio.to_thread(new_trouble, "meanwhile")
    answer.set()
