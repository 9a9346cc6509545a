"""What holds for any stream: repeats, restores and deletions change nothing, and neither does a new process."""

import json
import os
import subprocess
import sys
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from detector.engine.engine import Engine
from detector.observations import wire
from detector.observations.facts import Listed, Observation
from detector.readers.recordings import read_recording
from tests.scenario import DATA, DAY, DRILL, settings_of

pytestmark = pytest.mark.slow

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
    for _ in range(92 * 4):  # incidents are kept for 90 days
        engine.advance(engine.now + DAY / 4)
    stored = b"".join(engine.checkpoint(whole=True))
    keys = {f"{fact.kind}/{fact.namespace}/{fact.name}" for fact in facts}
    assert [key for key in keys if key.encode() in stored] == []
    assert not engine.firing()
