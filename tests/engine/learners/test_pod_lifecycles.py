"""PodLifecycleSlow."""

import pytest

from tests.engine.learners.helpers import follow_advice, live
from tests.scenario import MINUTE, Scenario

SLOW = "PodLifecycleSlow"


@pytest.mark.parametrize(("slow", "saying"), [({"start": 90}, "to become ready"), ({"stop": 60}, "to terminate")])
def test_two_slow_pods_are_enough_and_one_is_not(slow, saying):
    lab = Scenario()
    _, owner = lab.deployment()
    for _ in range(6):
        live(lab, owner)
    live(lab, owner, **slow)
    lab.wait(2 * MINUTE)
    assert not lab.ever()
    live(lab, owner, **slow)
    lab.wait(MINUTE)
    (alert,) = lab.firing(SLOW)
    assert (alert.labels["name"], saying in alert.annotations["summary"]) == ("web", True)


def test_an_expected_slowness_is_quiet_and_a_greater_one_is_not():
    lab = Scenario()
    deployment, owner = lab.deployment()
    for start in (*[5] * 6, 60, 60):
        live(lab, owner, start)
    lab.wait(MINUTE)
    follow_advice(lab, *lab.firing(SLOW), deployment)
    lab.wait(16 * MINUTE)
    for start in (70, 70):
        live(lab, owner, start)
    assert (len(lab.ever()), lab.firing()) == (1, [])
    live(lab, owner, 280)
    assert lab.firing(SLOW)
