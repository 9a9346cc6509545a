"""One incident for each cause, and never one for two."""

import pytest

from detector.engine.output import Subject
from detector.observations.facts import Reference
from tests.scenario import DAY, MINUTE, Scenario, names


def roots(lab):
    return sorted(f"{incident.root.kind}/{incident.root.name}" for incident in lab.incidents())


def strand(lab, name, node):
    """What the controllers do to a Deployment whose node has died."""
    deployment, owner = lab.deployment(name)
    pod = lab.pod(f"{name}-pod", owner=owner, node=node)
    return lambda: (
        lab.terminate(pod, ready=False, ready_changed=lab.now),
        lab.change(deployment, ready=0, conditions=(lab.condition("Available", False),)),
    )


def test_a_dead_node_is_one_incident_and_an_unrelated_fault_is_another():
    lab = Scenario()
    effects = [strand(lab, f"web-{number}", "node-b") for number in range(40)]
    lab.node("node-b", ready=False)
    for effect in effects:
        effect()
    lab.waiting_pod("ErrImagePull", name="other")
    lab.wait(7 * MINUTE)

    assert roots(lab) == ["Node/node-b", "Pod/other"]
    assert len(lab.firing()) == 82
    assert all("node-b" in alert.annotations["probable_cause"] for alert in lab.firing("WorkloadUnavailable"))
    (node,) = lab.firing("NodeNotReady")
    assert "40" in node.annotations["impact"]
    assert "node-b" in node.annotations["next_step"]
    assert node.annotations["recent_change"]


def test_a_root_that_shows_late_joins_the_incident_that_was_notified():
    lab = Scenario()
    strand(lab, "web", "node-b")()
    lab.wait(3 * MINUTE)
    (before,) = lab.firing()
    lab.node("node-b", ready=False)
    lab.wait(2 * MINUTE)

    assert {alert.labels["incident"] for alert in lab.firing()} == {before.labels["incident"]}
    assert lab.firing("PodStuckTerminating")[0].labels == before.labels
    assert roots(lab) == ["Node/node-b"]


@pytest.mark.parametrize(("workloads", "root"), [(1, "Deployment/web-0"), (3, "Secret/tls")])
def test_a_shared_thing_is_the_root_only_if_it_links_several_workloads(workloads, root):
    lab = Scenario()
    owners = [lab.deployment(f"web-{number}")[1] for number in range(workloads)]
    pods = [lab.waiting_pod(name=f"{owner.name}-{number}", owner=owner) for owner in owners for number in range(2)]
    lab.wait(6 * MINUTE, 30, lambda: [lab.event(pod, "FailedMount", 'failed: secret "tls" not found') for pod in pods])
    assert roots(lab) == [root]
    assert len(lab.firing()) == workloads


def test_a_thousand_replicas_are_one_alert_that_states_their_number():
    lab = Scenario()
    _, owner = lab.deployment()
    for number in range(1000):
        lab.waiting_pod("ImagePullBackOff", name=f"web-{number}", owner=owner)
    lab.wait(3 * MINUTE)
    (alert,) = lab.firing()
    assert (alert.labels["kind"], alert.affected) == ("Deployment", 1000)
    assert "1000 pods" in alert.annotations["summary"]
    assert len(alert.annotations["objects"].split(", ")) == 20


def test_operators_follow_the_one_they_depend_on_and_it_follows_its_pods():
    lab = Scenario()
    refusal = lab.condition("PodScheduled", False, "Unschedulable", "0/2 nodes are available")
    _, owner = lab.deployment("router", "openshift-ingress")
    lab.pod(
        "router-1",
        "openshift-ingress",
        owner=owner,
        node="",
        phase="Pending",
        ready=None,
        containers=(),
        unscheduled=refusal,
    )
    for name in ("console", "authentication", "ingress", "storage"):
        lab.operator(name, available=False)
    lab.wait(6 * MINUTE)
    assert roots(lab) == ["ClusterOperator/storage", "Deployment/router"]


def test_a_failure_that_is_days_old_does_not_swallow_a_new_one():
    lab = Scenario()
    lab.operator("ingress", available=False)
    lab.wait(3 * DAY)
    lab.operator("console", available=False)
    lab.wait(6 * MINUTE)
    assert roots(lab) == ["ClusterOperator/console", "ClusterOperator/ingress"]


def test_a_planned_reboot_pages_no_one():
    lab = Scenario()
    effect = strand(lab, "web", "node-b")
    lab.node("node-b", cordoned=True)
    lab.node("node-b", cordoned=True, ready=False)
    effect()
    lab.wait(12 * MINUTE)
    assert names(lab.ever()) == []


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


def test_a_learned_alert_joins_the_rule_alert_that_explains_it():
    lab = Scenario()
    lab.event(Reference("Lease", "start", "shop"), "Started", warning=False)
    lab.wait(30 * MINUTE)
    pod = lab.waiting_pod("ErrImagePull", owner=lab.deployment()[1])
    lab.wait(5 * MINUTE)
    lab.wait(5 * MINUTE, 2, lambda: lab.event(pod, "Failed", "Failed to pull image"))
    assert names(lab.firing()) == ["EventRateAnomaly", "ImagePullFailing"]
    assert roots(lab) == ["Deployment/web"]
