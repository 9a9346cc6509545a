"""What an alert says of its cause, its impact and the change before it."""

import pytest

from detector.engine.output import Subject
from detector.observations.facts import Reference, ReplicaSet
from tests.scenario import MINUTE, Scenario


def test_a_recurring_cause_is_named_as_such():
    lab = Scenario()
    for _ in range(2):
        lab.node("node-b")
        lab.wait(2 * 60 * MINUTE)
        lab.node("node-b", ready=False)
        lab.wait(2 * MINUTE)
    first, second = lab.ever()
    assert first.labels["incident"] != second.labels["incident"]
    assert "No earlier incident" in first.annotations["recent_change"]
    assert "No earlier incident" not in second.annotations["recent_change"]
    assert lab.incidents()[0].root == Subject("Node", "", "node-b")


@pytest.mark.parametrize(("rolled_out_before", "is_named"), [(MINUTE, True), (120 * MINUTE, False)])
def test_a_rollout_shortly_before_the_trouble_is_named_as_the_change(rolled_out_before, is_named):
    lab = Scenario()
    lab.deployment()
    new = lab.say(
        ReplicaSet("web-7c9f6d5b48", "shop", "uid-new", lab.now, owner=Reference("Deployment", "web"), revision=7)
    )
    lab.wait(rolled_out_before)
    lab.waiting_pod("ErrImagePull", owner=Reference("ReplicaSet", new.name))
    lab.wait(3 * MINUTE)
    change = lab.firing("ImagePullFailing")[0].annotations["recent_change"]
    assert ("revision 7" in change) == is_named
    assert change.startswith("No change is known") != is_named


def test_a_kubelets_upgrade_is_named_as_the_change():
    lab = Scenario()
    for version in ("v1.33.4", "v1.34.1"):
        lab.node("node-b", version=version)
        lab.wait(MINUTE)
    lab.node("node-b", ready=False, version="v1.34.1")
    lab.wait(2 * MINUTE)
    (alert,) = lab.firing()
    assert "v1.33.4 to v1.34.1" in alert.annotations["recent_change"]
