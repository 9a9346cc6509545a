"""What holds for any stream: repeats, restores, deletions, blindness, wrong clocks and failing rules."""

import json
import os
import subprocess
import sys
from copy import copy
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from detector.engine import engine as engine_module
from detector.engine.engine import Engine
from detector.engine.evaluation.rule import rule
from detector.observations import wire
from detector.observations.facts import Heartbeat, Listed, Observation, Pod
from detector.readers.recordings import read_recording
from tests.scenario import DATA, DAY, DRILL, HOUR, MINUTE, Scenario, names, settings_of

RECORDS = [wire.encode(observation) for observation in read_recording(DRILL)]
FAULTS = json.loads((DATA / "drill-faults.json").read_text())


def play(records, engine=None):
    engine = engine or Engine("lab", settings_of(), keep_history=True)
    for record in records:
        engine.observe(wire.decode(record))
    return engine


def story(engine):
    return engine.resolved(), engine.firing(), engine.pending(), engine.incidents()


@pytest.fixture(scope="module")
def undisturbed():
    return story(play(RECORDS))


def test_the_drill_has_each_fault_in_time_and_nothing_else(undisturbed):
    alerts = undisturbed[0] + undisturbed[1]
    for fault in FAULTS:
        start = datetime.fromisoformat(fault["start"]).timestamp()
        delays = [alert.starts_at - start for alert in alerts if fault["expect"].items() <= alert.labels.items()]
        assert any(-1 <= delay <= fault["within_s"] for delay in delays), fault["fault"]
    scopes = [scope for fault in FAULTS for scope in fault["explains"]]
    assert [alert for alert in alerts if not any(scope.items() <= alert.labels.items() for scope in scopes)] == []


@settings(max_examples=6)
@given(st.randoms(use_true_random=False), st.sampled_from([0, 1, 50]))
def test_a_duplicated_observation_changes_no_alert(undisturbed, random, lag):
    phase, records = random.randrange(7), []
    for index, record in enumerate(RECORDS):
        records.append(record)
        if index % 7 == phase and index >= lag:
            records.append(RECORDS[index - lag])
    assert story(play(records)) == undisturbed


@settings(max_examples=6)
@given(st.lists(st.integers(0, len(RECORDS)), min_size=3, max_size=6))
def test_a_restored_engine_goes_on_exactly(undisturbed, cuts):
    engine, chunks, done = Engine("lab", settings_of(), keep_history=True), [], 0
    for cut in sorted(cuts):
        chunks += play(RECORDS[done:cut], engine).checkpoint(whole=not chunks)
        engine, done = Engine("lab", settings_of(), chunks, keep_history=True), cut
    assert story(play(RECORDS[done:], engine)) == undisturbed


def test_the_same_stream_gives_the_same_output_in_a_new_process():
    command = [sys.executable, "-m", "detector", "analyze", DRILL, "--output", "json"]
    first, second = (subprocess.check_output(command, env={**os.environ, "PYTHONHASHSEED": seed}) for seed in "12")
    assert first == second
    assert json.loads(first)["alerts"]


@settings(max_examples=4)
@given(st.integers(500, len(RECORDS)))
def test_all_state_of_deleted_objects_is_gone_in_bounded_time(cut):
    engine = play(RECORDS[:cut], Engine("lab", settings_of()))
    facts = [wire.decode(record).fact for record in RECORDS[:cut]]
    for kind in {fact.kind for fact in facts}:
        engine.observe(Observation(engine.now + 1, Listed(kind, engine.now + 1)))
    for _ in range(9 * 4):
        engine.advance(engine.now + DAY / 4)
    stored = b"".join(engine.checkpoint(whole=True))
    keys = {f"{fact.kind}/{fact.namespace}/{fact.name}" for fact in facts}
    assert [key for key in keys if key.encode() in stored] == []
    assert not engine.firing()


def test_nothing_starts_or_resolves_while_its_kind_is_out_of_sight():
    lab = Scenario()
    lab.operator("dns", available=False)
    failing = lab.waiting_pod("ErrImagePull")
    lab.wait(3 * MINUTE)
    lab.terminate(leaving := lab.pod("leaving"))
    lab.unseen = {"Pod": "forbidden"}
    lab.wait(HOUR)
    assert names(lab.ever()) == names(lab.firing()) == ["ClusterOperatorUnavailable", "ImagePullFailing"]

    lab.say(copy(failing))
    lab.say(Listed("Pod", lab.now))
    lab.unseen = {}
    lab.wait(10 * MINUTE)
    assert names(lab.ever()) == names(lab.firing()) == ["ClusterOperatorUnavailable", "ImagePullFailing"]
    assert leaving.name not in str(lab.ever())


def test_a_pod_stuck_for_hours_alerts_at_once_and_old_trouble_does_not():
    lab = Scenario()
    lab.pod("stuck", created=lab.now - DAY, terminating=True, deleting=lab.now - 3 * HOUR, grace=30)
    mended = lab.pod("mended")
    lab.now -= 50 * MINUTE
    lab.event(mended, "FailedMount", "timed out", times=30)
    lab.now += 50 * MINUTE
    lab.wait(1)
    assert names(lab.firing()) == ["PodStuckTerminating"]


@pytest.mark.parametrize("error", [10 * 365 * DAY, -10 * 365 * DAY])
def test_a_wrong_clock_on_a_node_does_not_move_time(error):
    lab = Scenario()
    pod = lab.waiting_pod()
    lab.event(pod, "FailedMount", "timed out")
    event = lab.stream[-1].fact
    for count in range(2, 20):
        lab.say(replace(event, count=count, first=lab.now + error, last=lab.now + error))
        lab.wait(20)
    assert lab.engine.now == lab.now
    assert names(lab.firing()) == ["VolumeMountFailing"]


def test_a_watchers_clock_that_leaps_and_returns_does_not_jam_time():
    lab = Scenario()
    lab.engine.observe(Observation(lab.now + 365 * DAY, lab.pod("early")))
    lab.engine.observe(Observation(lab.now + 365 * DAY, Heartbeat()))
    lab.wait(MINUTE)
    lab.node("node-b", ready=False)
    lab.wait(30)
    assert not lab.firing()
    lab.wait(MINUTE)
    assert names(lab.firing()) == ["NodeNotReady"]


def test_a_superseded_watcher_and_another_cluster_of_the_same_name_are_ignored():
    engine, stuck = Engine("lab", settings_of()), Pod("stuck", "shop", "1", terminating=True, deleting=1.0)
    for time, run, uid in [(1000, "old", "a"), (1001, "new", "a"), (1002, "old", "a"), (1003, "impostor", "b")]:
        engine.observe(Observation(time, Heartbeat(cluster_uid=uid), run=run))
    for run in ("old", "impostor"):
        engine.observe(Observation(1004, copy(stuck), run=run))
    engine.observe(Observation(1005, Heartbeat(), run="new"))
    assert not engine.firing()
    assert engine.overview().ignored == {"superseded": 2, "other_cluster": 2}


def test_a_failing_rule_does_not_stop_the_others(monkeypatch):
    broken = rule("Node", name="Broken", fires="")(lambda look: 1 / 0)
    monkeypatch.setattr(engine_module, "RULES", (broken, *engine_module.RULES))
    lab = Scenario()
    lab.node("node-b", ready=False)
    lab.wait(2 * MINUTE)
    assert names(lab.firing()) == ["NodeNotReady"]
    assert lab.engine.overview().rule_errors["Broken"] > 0


def test_a_changed_configuration_resolves_what_it_no_longer_wants():
    lab = Scenario()
    lab.node("node-b", ready=False)
    lab.operator("dns", available=False)
    lab.wait(6 * MINUTE)
    (kept,) = lab.firing("NodeNotReady")
    changed = settings_of(
        rules={"ClusterOperatorUnavailable": {"enabled": False}, "NodeNotReady": {"severity": "info"}}
    )
    lab.engine = Engine("lab", changed, list(lab.engine.checkpoint(whole=True)))
    lab.wait(3 * MINUTE)
    assert [alert.labels for alert in lab.firing()] == [kept.labels]
