"""When rules are run, and what becomes of their findings."""

from detector.engine import catalogue
from detector.engine.evaluation.rule import rule
from detector.observations.facts import Node, PersistentVolumeClaim
from tests.scenario import MINUTE, Scenario, names, settings_of


def test_a_failing_rule_does_not_stop_the_others(monkeypatch, expect_errors):
    expect_errors("Broken")
    broken = rule(Node, name="Broken", fires="")(lambda look: 1 / 0)
    monkeypatch.setattr(catalogue, "RULES", (broken, *catalogue.RULES))
    lab = Scenario()
    lab.node("node-b", ready=False)
    lab.wait(2 * MINUTE)
    assert names(lab.firing()) == ["NodeNotReady"]
    assert lab.engine.overview().rule_errors["Broken"] > 0


def test_a_users_rule_keeps_a_name_that_a_later_release_has_taken():
    config = {"customRules": [{"name": "ClaimPending", "match": {"reason": "Odd"}}]}
    assert list(catalogue.check_rule_names(settings_of(**config))) == []
    lab = Scenario(**config)
    lab.say(PersistentVolumeClaim("data", "shop", "uid", lab.now, phase="Lost"))
    lab.event(lab.pod(), "Odd")
    lab.wait(10)
    assert [alert.labels["kind"] for alert in lab.firing("ClaimPending")] == ["Pod"]
