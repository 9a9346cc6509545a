"""The learners in the simulator, which has each anomaly and its harmless twin."""

from collections import defaultdict

import learning
import msgspec
import pytest
from simulator import simulate

from detector.config.settings import Settings
from detector.engine.engine import Engine

SIZE = {"days": 5, "namespaces": 24, "anomalies_per_kind": 3}


def stored_rows(engine):
    tables = defaultdict(dict)
    for chunk in engine.checkpoint(whole=True):
        decoded = msgspec.msgpack.decode(chunk)
        tables[decoded["table"]].update(decoded["rows"])
    return tables


@pytest.mark.slow
@pytest.mark.timeout(1500)  # five days through the whole engine take minutes of CPU, beside five other workers
def test_a_small_cluster_has_each_kind_caught_raises_no_rule_alert_and_is_restored_exactly():
    world, engine, restored, chunks = simulate(7, **SIZE), Engine("simulated", Settings(), keep_history=True), None, []
    for count, observation in enumerate(world.observations()):
        engine.observe(observation)
        if restored:
            restored.observe(observation)
        elif count % 1000 == 0:
            chunks += engine.checkpoint(whole=False)
            if observation.time > world.ends - 30 * 3600:
                restored = Engine("simulated", Settings(), chunks, keep_history=True)
    score = learning.score_of(world, engine, print)
    assert (score.false_rules, score.errors) == ({}, {})
    assert all(score.caught[kind] >= 2 for kind in learning.KINDS)
    assert restored.resolved() + restored.firing() == engine.resolved() + engine.firing()
    before, after = stored_rows(engine), stored_rows(restored)
    for table in ("windows", "spikes", "surges", "gaps", "counts", "runs", "start-times", "wordings", "scores"):
        assert after[table] == before[table] != {}, table
