"""Severity is no race, and no root is milder than its symptoms."""

import pytest

from detector.observations.facts import APIServerHealth, Container, Exit
from tests.engine.incidents.faults import App, crashing, one, strand
from tests.scenario import MINUTE, Scenario


@pytest.mark.parametrize("count_says_ready", [0, 1, 2])
def test_a_vital_workload_that_keeps_crashing_is_critical_whatever_its_count_says_at_that_instant(count_says_ready):
    lab = Scenario(criticalNamespaces=["shop"])
    app = App(lab)
    lab.change(app.deployment, ready=count_says_ready)
    for pod in app.pods:
        lab.change(pod, ready=False, containers=(crashing(lab),))
    lab.wait(MINUTE)
    assert one(lab, "PodCrashLooping").labels["severity"] == "critical"


@pytest.mark.parametrize(("ready_for", "severity"), [(10, "critical"), (3 * MINUTE, "warning")])
def test_a_pod_that_has_only_just_come_back_does_not_count_as_serving(ready_for, severity):
    lab = Scenario(criticalNamespaces=["shop"])
    app = App(lab)
    killed = Exit(137, "OOMKilled", finished=lab.now - ready_for)
    back = Container("main", "app:1", "running", True, 1, lab.now - ready_for, exit=killed)
    for pod in app.pods:
        lab.change(pod, containers=(back,), ready_changed=lab.now - ready_for)
    lab.wait(10)
    assert one(lab, "ContainerOOMKilled").labels["severity"] == severity


def test_a_vital_workload_that_still_serves_is_a_warning():
    lab = Scenario(criticalNamespaces=["shop"])
    App(lab).crash(only=0)
    lab.wait(MINUTE)
    assert one(lab, "PodCrashLooping").labels["severity"] == "warning"


@pytest.mark.parametrize(
    ("config", "severity"),
    [
        ({}, "warning"),
        ({"criticalNamespaces": ["shop"]}, "critical"),
        ({"criticalNamespaces": ["shop"], "rules": {"NodeNotReady": {"severity": "info"}}}, "info"),
    ],
)
def test_a_root_is_as_severe_as_its_pending_symptoms_unless_the_user_has_said_otherwise(config, severity):
    lab = Scenario(**config)
    effect = strand(lab, "web", "node-b")
    lab.node("node-b", ready=False)
    effect()
    lab.wait(2 * MINUTE)
    assert one(lab, "NodeNotReady").labels["severity"] == severity


def test_a_control_plane_node_is_critical():
    lab = Scenario()
    lab.node("node-b", ready=False, labels={"node-role.kubernetes.io/control-plane": ""})
    lab.wait(2 * MINUTE)
    assert one(lab, "NodeNotReady").labels["severity"] == "critical"


@pytest.mark.parametrize(
    ("tuning", "severities"), [({}, ["warning", "critical"]), ({"severity": "info"}, ["info"])], ids=["ours", "users"]
)
def test_a_warning_that_turns_critical_pages(tuning, severities):
    lab = Scenario(rules={"APIServerUnhealthy": tuning})
    health = lab.say(APIServerHealth("kube-apiserver", ready=True, throttled=True))
    lab.wait(3 * MINUTE)
    lab.change(health, ready=False, failing_checks=("etcd",))
    lab.wait(3 * MINUTE)
    assert [alert.labels["severity"] for alert in lab.ever()] == severities
    assert len(lab.firing()) == 1


def test_a_dead_node_is_not_sent_again_when_others_join_it():
    lab = Scenario()
    for name in ("node-a", "node-b", "node-c"):
        lab.node(name, ready=False)
        lab.wait(2 * MINUTE)
    assert [alert.labels["severity"] for alert in lab.ever()] == ["warning", "warning", "critical"]
