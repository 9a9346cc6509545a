"""An alert is pending, fires, is held a while after its cause has gone, and resolves."""

import pytest

from tests.engine.incidents.faults import alert_state
from tests.scenario import MINUTE, Scenario


@pytest.mark.parametrize(("config", "hold"), [({}, 90), ({"hold": "4m"}, 240), ({"hold": "0s"}, 0)])
def test_an_alert_outlasts_its_cause_by_the_hold(config, hold):
    lab = Scenario(**config)
    lab.node("node-b", ready=False)
    lab.wait(2 * MINUTE)
    lab.node("node-b")
    mended = lab.now
    lab.wait(10 * MINUTE)
    (alert,) = lab.ever()
    assert alert.ends_at - mended == pytest.approx(hold, abs=1)


@pytest.mark.parametrize(("well_for", "alerts"), [(MINUTE, 1), (2 * MINUTE, 2)])
def test_trouble_that_returns_within_the_hold_is_the_same_alert(well_for, alerts):
    lab = Scenario()
    for _ in range(2):
        lab.node("node-b", ready=False)
        lab.wait(2 * MINUTE)
        lab.node("node-b")
        lab.wait(well_for)
    assert len(lab.ever("NodeNotReady")) == alerts


def test_trouble_that_comes_back_during_the_hold_gets_a_whole_hold_again():
    lab = Scenario()
    for ready, seconds in ((False, 120), (True, 60), (False, 120), (True, 80)):
        lab.node("node-b", ready=ready)
        lab.wait(seconds)
    assert len(lab.firing()) == len(lab.ever()) == 1


def test_an_alert_that_never_fired_is_not_held():
    lab = Scenario()
    for ready in (False, True):
        lab.node("node-b", ready=ready)
        lab.wait(10)
    assert lab.engine.pending() == []


def test_its_trouble_began_when_its_cases_say_and_else_when_it_opened():
    assert [alert_state("A", "Pod/shop/a", 10.0, since=since).began for since in (4.0, None)] == [4.0, 10.0]
