"""When rules are run, and what becomes of their findings."""

from detector.engine import engine as engine_module
from detector.engine.evaluation.rule import rule
from detector.observations.facts import Node
from tests.scenario import MINUTE, Scenario, names


def test_a_failing_rule_does_not_stop_the_others(monkeypatch):
    broken = rule(Node, name="Broken", fires="")(lambda look: 1 / 0)
    monkeypatch.setattr(engine_module, "RULES", (broken, *engine_module.RULES))
    lab = Scenario()
    lab.node("node-b", ready=False)
    lab.wait(2 * MINUTE)
    assert names(lab.firing()) == ["NodeNotReady"]
    assert lab.engine.overview().rule_errors["Broken"] > 0
