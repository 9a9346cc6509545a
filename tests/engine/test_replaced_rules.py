"""A user's rule that has the name of one of ours."""

import pytest

from detector.engine.catalogue import ALERT_TYPES, BLIND, check_rule_names
from tests.scenario import MINUTE, Scenario, settings_of


def own_rule(name):
    return {"customRules": [{"name": name, "match": {"reason": "BackupFailed"}, "count": 1}]}


@pytest.mark.parametrize("name", sorted(ALERT_TYPES.keys() - {BLIND.name}))
def test_a_users_rule_may_have_any_name_of_ours(name):
    assert list(check_rule_names(settings_of(**own_rule(name)))) == []
    lab = Scenario(**own_rule(name))
    lab.event(lab.pod(), "BackupFailed")
    lab.wait(3 * MINUTE)
    assert [alert.labels["alertname"] for alert in lab.ever()] == [name]


def test_ours_then_no_longer_fires():
    ours, replaced = Scenario(), Scenario(**own_rule("NodeNotReady"))
    for lab in (ours, replaced):
        lab.node("node-b", ready=False)
        lab.wait(10 * MINUTE)
    assert (len(ours.ever("NodeNotReady")), len(replaced.ever("NodeNotReady"))) == (1, 0)
