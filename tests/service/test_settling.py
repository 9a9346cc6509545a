"""What is saved, held back and delivered, whatever the store and the cluster's clock do."""

import pytest

from detector.checkpoints.store import Fenced
from detector.engine.engine import Engine
from detector.observations import kinds
from detector.observations.facts import Condition, Heartbeat, Listed, Node, Pod, Service, ServicePort
from detector.service import metrics
from tests.scenario import DAY, HOUR, LONG_AGO, MINUTE
from tests.service.rig import WAIT


async def test_alerts_go_on_while_checkpoints_are_refused_and_state_is_made_whole_after(rig):
    rig.store.fails, attempts = True, rig.store.attempts
    for number in range(WAIT // 2 + 4):
        rig.fail_node(f"node-{number % 2}")
        await rig.wait(2)
    assert rig.sent() == {"node-0", "node-1"}
    assert "no space left" in rig.firing()["DetectorStateUnsaved"]
    assert "DetectorBlind" not in rig.firing()
    assert rig.store.attempts - attempts < 15

    rig.store.entries.clear()  # as when the cause was that the store is gone
    rig.store.fails = False
    await rig.wait(32)
    assert "DetectorStateUnsaved" not in rig.firing()
    await rig.start()
    assert rig.sent() == {"node-0", "node-1"}


async def test_state_that_cannot_be_encoded_does_not_stop_alerts(rig, monkeypatch):
    def overflow(*_, whole):
        raise OverflowError("int too big")

    monkeypatch.setattr(Engine, "checkpoint", overflow)
    rig.fail_node("node-a")
    await rig.wait(WAIT + 6)
    assert rig.sent() == {"node-a"}
    assert "int too big" in rig.firing()["DetectorStateUnsaved"]


async def test_a_firing_is_saved_at_once_and_a_new_annotation_is_not(rig):
    attempts = rig.store.attempts
    rig.fail_node("node-a")
    await rig.wait(2)
    assert rig.store.attempts == attempts + 1
    (before,) = rig.shard.engines[0].firing()
    rig.say(Pod("victim", "shop", "uid", LONG_AGO, node="node-a", phase="Running"))
    rig.say(
        Node("node-a", "", "node-a", LONG_AGO, conditions=(Condition("Ready", "False", rig.now, "Down", "no disk"),))
    )
    await rig.wait(4)
    assert rig.shard.engines[0].firing()[0].annotations != before.annotations
    assert rig.store.attempts == attempts + 1


async def test_a_hint_is_neither_sent_nor_logged(rig):
    rig.say(*(Listed(kind.name, rig.now) for kind in kinds.KINDS))
    rig.say(Service("web", "shop", "uid", LONG_AGO, selector={"app": "none"}, ports=(ServicePort(80, 8080),)))
    await rig.wait(10 * MINUTE)
    assert rig.shard.engines[0].hints()
    assert (rig.sent(), list(rig.firing())) == (set(), ["DetectorHeartbeat"])
    await rig.start()
    assert rig.sent() == set()


async def test_a_fenced_shard_says_nothing(rig, monkeypatch):
    async def fence(entries):
        raise Fenced

    monkeypatch.setattr(rig.store, "commit", fence)
    rig.fail_node("node-a")
    with pytest.raises(Fenced):
        await rig.wait(4)
    assert rig.sent() == set()


async def test_after_a_stall_a_commit_proves_ownership_and_without_one_a_session_does(rig):
    rig.fail_node("node-a")
    await rig.wait(4)
    rig.wall += 30
    await rig.wait(2)
    assert rig.sent() == {"node-a"}

    rig.store.fails = True
    rig.wall += 30
    await rig.wait(10)
    assert rig.sent() == set()
    await rig.wait(10)
    assert rig.sent() == {"node-a"}


async def test_an_alert_from_a_backlog_is_held_across_a_restart_until_it_is_caught_up(rig):
    rig.fail_node("node-a")
    await rig.wait(4)
    rig.fail_node("node-b")
    await rig.wait(4, behind=True)
    await rig.start()
    await rig.wait(4, behind=True)
    assert rig.sent() == {"node-a"}
    await rig.wait(2)
    assert rig.sent() == {"node-a", "node-b"}


@pytest.mark.parametrize("announced", [True, False])
async def test_an_alert_that_fired_while_the_clock_was_ahead_is_not_held_once_it_is_recovered(rig, announced):
    async def step(seconds):
        rig.now += seconds
        rig.say(Heartbeat(clock_step=seconds if announced else 0))
        await rig.wait(6)

    await step(DAY)
    rig.fail_node("node-a")
    await rig.wait(4)
    await step(-DAY)
    await rig.shard.settle(save=True)
    await rig.start()
    assert rig.sent() == {"node-a"}


async def test_lag_does_not_depend_on_the_clusters_clock(rig):
    def lag():
        (family,) = metrics.LAG.collect()
        return next(sample.value for sample in family.samples if sample.labels == {"cluster": "lab"})

    rig.now = 1e9
    await rig.wait(4)
    assert lag() < HOUR
    rig.shard._runners["lab"].sent_at -= DAY
    assert DAY <= lag() < DAY + HOUR
