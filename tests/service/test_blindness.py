"""The heartbeat, readiness and "not blind" are earned end to end, and DetectorBlind names what is really wrong."""

import asyncio
import threading

import pytest

from detector import engine_thread
from detector.engine.alerts.store import RETRY, AlertStore
from detector.engine.engine import Engine
from detector.observations.facts import Heartbeat
from tests.service.rig import WAIT


def assert_healthy(rig):
    assert {"DetectorHeartbeat", "DetectorBlind"} & rig.firing().keys() == {"DetectorHeartbeat"}
    assert not rig.delivery.is_impaired


def assert_mute(rig, reason):
    assert reason in rig.firing()["DetectorBlind"]
    assert "DetectorHeartbeat" not in rig.firing()
    assert rig.delivery.is_impaired


def broken(*_):
    raise RuntimeError("out of order")


async def test_a_healthy_cluster_stays_watched(rig):
    await rig.wait(3 * WAIT)
    assert list(rig.firing()) == ["DetectorHeartbeat"]
    assert_healthy(rig)


async def test_the_heartbeat_waits_for_the_first_evaluation(rig):
    await rig.start()
    await rig.wait(20, Heartbeat(starting=True))
    assert rig.firing() == {}
    await rig.wait(2)
    assert_healthy(rig)


@pytest.mark.parametrize(
    ("stream", "reason"),
    [
        ({"heartbeat": None}, "no heartbeat arrives"),
        ({"pace": 1e-6}, "its time stands still"),
        ({"pace": 0}, "its time stands still"),
        ({"heartbeat": Heartbeat(starting=True)}, "has not finished listing"),
        ({"behind": True}, "reading a backlog"),
    ],
)
async def test_a_stream_that_is_not_evaluated_is_blindness_within_the_wait(rig, stream, reason):
    await rig.wait(WAIT - 2, **stream)
    assert_healthy(rig)
    await rig.wait(4, **stream)
    assert_mute(rig, reason)
    await rig.wait(6, pace=20)
    assert_healthy(rig)


@pytest.mark.parametrize("method", ["observe", "take_changes"])
async def test_an_engine_that_keeps_raising_is_named(rig, monkeypatch, method):
    with monkeypatch.context() as patch:
        patch.setattr(Engine, method, broken)
        await rig.wait(WAIT + 2)
    assert_mute(rig, "out of order")
    await rig.wait(6)
    assert_healthy(rig)


async def test_an_engine_that_swallows_the_failure_of_every_alert_is_named(rig, monkeypatch):
    monkeypatch.setattr(AlertStore, "update", broken)
    rig.fail_node("node-a")
    await rig.wait(WAIT + 3 * int(RETRY))  # past several retries, at none of which it may spin
    assert_mute(rig, "out of order")


async def test_a_stuck_engine_thread_is_named_and_its_place_is_logged(rig, caplog):
    began, release = threading.Event(), threading.Event()

    def endless_work():
        began.set()
        release.wait()

    work = asyncio.create_task(engine_thread.run_in_engine_thread(endless_work))
    await asyncio.to_thread(began.wait)
    assert engine_thread.busy_for() > 0
    rig.engine_busy_for = WAIT
    delivering = asyncio.create_task(rig.delivery._keep_checking())
    try:
        await asyncio.sleep(0)
        await rig.wait(WAIT + 2, heartbeat=None)
    finally:
        release.set()
        delivering.cancel()
        await work
    assert_mute(rig, "engine is stuck")
    assert ["endless_work" in record.stack for record in caplog.records if "stuck" in record.message] == [True]


async def test_records_that_cannot_be_read_are_not_blamed_on_the_watcher(rig):
    for _ in range(WAIT // 2 + 1):
        rig.shard.skip("format version 2 is newer than this release reads", "lab")
        await rig.wait(2, heartbeat=None)
    assert_mute(rig, "format version 2")


async def test_a_kind_unwatched_is_blindness_but_the_process_stays_ready(rig):
    await rig.wait(WAIT + 2, Heartbeat(unseen={"Job": "forbidden"}))
    assert "Job: forbidden" in rig.firing()["DetectorBlind"]
    assert not rig.delivery.is_impaired


async def test_one_silent_cluster_of_a_fleet_leaves_the_process_ready_unless_the_fault_is_its_own(rig):
    rig.say(Heartbeat(starting=True), cluster="edge")
    await rig.wait(WAIT + 4)
    assert rig.delivery.mirror("edge").blindness.is_blind
    assert not rig.delivery.is_impaired
    rig.delivery.mirror("edge").blindness.report_fault("its state cannot be restored")
    assert rig.delivery.is_impaired


async def test_a_new_engine_starts_at_a_routine_list(rig):
    rig.store.entries.clear()
    await rig.start()
    rig.fail_node("in-the-middle-of-a-list")
    await rig.wait(10, Heartbeat(relisting=True, mid_list=True))
    assert rig.shard.engines == []
    rig.run = "second"
    rig.say(Heartbeat(relisting=True))
    rig.fail_node("node-a")
    await rig.wait(4)
    assert rig.sent() == {"node-a"}


async def test_a_new_engine_does_not_start_at_a_heartbeat_from_the_middle_of_a_list(rig):
    rig.store.entries.clear()
    await rig.start()
    await rig.wait(10, Heartbeat(relisting=True, mid_list=True))
    assert rig.shard.engines == []
