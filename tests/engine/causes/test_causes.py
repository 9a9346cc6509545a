"""One incident for each cause, and never one for two."""

import pytest

from detector.observations.facts import Container, Reference
from tests.engine.incidents.faults import roots, strand
from tests.scenario import DAY, MINUTE, Scenario, names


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
    assert "and 34 more are down" in node.annotations["impact"]
    assert "node-b" in node.annotations["next_step"]
    assert node.annotations["recent_change"].startswith("No change is known")


def test_a_root_that_shows_late_joins_the_incident_that_was_notified():
    lab = Scenario(rules={"PodStuckTerminating": {"after": "0s"}})
    strand(lab, "web", "node-b")()
    lab.wait(50)  # the node's grace period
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


def test_a_learned_alert_joins_the_rule_alert_that_explains_it():
    lab = Scenario()
    lab.event(Reference("Lease", "start", "shop"), "Started", warning=False)
    lab.wait(30 * MINUTE)
    pod = lab.waiting_pod("ErrImagePull", owner=lab.deployment()[1])
    lab.wait(5 * MINUTE)
    lab.wait(5 * MINUTE, 2, lambda: lab.event(pod, "Failed", "Failed to pull image"))
    assert names(lab.firing()) == ["EventRateAnomaly", "ImagePullFailing"]
    assert roots(lab) == ["Deployment/web"]


@pytest.mark.parametrize(
    ("zones", "expected"),
    [
        ("aaa", ["Zone/a"]),
        ("aa", ["Zone/a"]),
        ("ab", ["Node/node-0", "Node/node-1"]),
        ("abc", ["NodeGroup/not-ready"]),
    ],
)
def test_nodes_of_one_zone_that_fail_together_have_the_zone_as_their_root(zones, expected):
    lab = Scenario()
    for ready in (True, False):
        for number, zone in enumerate(zones * 2):  # each failing node has a twin that stays well
            is_spared = number >= len(zones)
            labels = {"topology.kubernetes.io/zone": "spared" if is_spared else zone}
            lab.node(f"node-{number}", ready=ready or is_spared, labels=labels)
        lab.wait(3 * MINUTE)
    assert roots(lab) == expected


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        ("dial tcp 10.0.0.9:443: i/o timeout", ["Registry/registry.example.com"]),
        ("manifest unknown", ["Deployment/cart", "Deployment/web"]),
    ],
)
def test_a_registry_is_the_root_if_it_fails_several_workloads_but_not_for_their_wrong_tags(error, expected):
    lab = Scenario()
    for name, node in (("web", "node-a"), ("cart", "node-b")):
        container = Container(
            "main", f"registry.example.com/{name}:1", "waiting", False, 0, None, "ErrImagePull", error
        )
        lab.waiting_pod(name=f"{name}-1", owner=lab.deployment(name)[1], node=node, containers=(container,))
    lab.wait(3 * MINUTE)
    assert roots(lab) == expected


@pytest.mark.parametrize(("on_dead_node", "expected"), [(1, ["Deployment/web", "Node/node-b"]), (9, ["Node/node-b"])])
def test_a_node_is_not_blamed_for_a_workload_that_fails_mostly_elsewhere(on_dead_node, expected):
    lab = Scenario()
    deployment, owner = lab.deployment(desired=10)
    lab.node("node-b", ready=False)
    for number in range(10):
        lab.pod(f"web-{number}", owner=owner, node="node-b" if number < on_dead_node else "node-a", ready=False)
    lab.change(deployment, ready=0, conditions=(lab.condition("Available", False),))
    lab.wait(6 * MINUTE)
    assert names(lab.firing()) == ["NodeNotReady", "WorkloadUnavailable"]
    assert roots(lab) == expected


def test_a_node_is_not_blamed_for_trouble_that_began_long_before_its_own():
    lab = Scenario()
    strand(lab, "web", "node-b")()
    lab.wait(20 * MINUTE)
    lab.node("node-b", ready=False)
    lab.wait(2 * MINUTE)
    assert roots(lab) == ["Deployment/web", "Node/node-b"]
