"""What alerts with no other root have in common."""

import pytest

from tests.engine.incidents.faults import App, ids, kubelet_reports, one, roots
from tests.scenario import HOUR, MINUTE, Scenario

POOL = "cloud.google.com/gke-nodepool"


@pytest.mark.parametrize(
    ("workloads", "nodes", "is_the_nodes"),
    [(3, ("node-b", "node-a"), True), (2, ("node-b", "node-a"), False), (3, ("node-b", "node-b"), False)],
)
def test_a_ready_node_is_the_root_of_three_workloads_that_are_well_elsewhere(workloads, nodes, is_the_nodes):
    lab = Scenario()
    apps = [App(lab, f"web-{number}", nodes=nodes) for number in range(workloads)]
    for app in apps:
        app.crash(only=0)
        lab.wait(MINUTE)
    assert roots(lab) == (["Node/node-b"] if is_the_nodes else [f"Deployment/{app.name}" for app in apps])


@pytest.mark.parametrize(
    ("failing", "well", "taken_before", "is_the_images"),
    [(2, 1, 0, True), (1, 0, 0, False), (2, 2, 0, False), (2, 0, 2 * HOUR, False)],
)
def test_an_image_is_the_root_if_most_fail_that_have_just_taken_it(failing, well, taken_before, is_the_images):
    lab = Scenario()
    apps = [App(lab, f"web-{number}", f"team-{number}") for number in range(failing + well)]
    for app in apps:
        app.release(image="proxy:2")
    lab.wait(taken_before + 1)
    for app in apps[:failing]:
        app.crash()
        lab.wait(MINUTE)
    assert roots(lab) == (["Image/proxy:2"] if is_the_images else [f"Deployment/{app.name}" for app in apps[:failing]])


def test_nodes_that_give_one_message_are_one_incident():
    lab = Scenario()
    for number in range(3):
        kubelet_reports(lab, f"node-{number}", f"cni plugin not initialized on node-{number} for {number + 7}s")
    lab.wait(3 * MINUTE)
    assert roots(lab) == ["NodeGroup/KubeletNotReady"]
    assert "cni plugin not initialized" in lab.incidents()[0].probable_cause
    assert {alert.labels["root_scope"] for alert in lab.firing()} == {"platform"}


def test_nodes_that_give_different_messages_are_not():
    lab = Scenario()
    kubelet_reports(lab, "node-1", "cni plugin not initialized")
    kubelet_reports(lab, "node-2", "PLEG is not healthy")
    lab.wait(3 * MINUTE)
    assert roots(lab) == ["Node/node-1", "Node/node-2"]


@pytest.mark.parametrize(
    "trait", [{"labels": {POOL: "gpu"}}, {"kernel": "gpu"}, {"os_image": "gpu"}, {"version": "gpu"}]
)
@pytest.mark.parametrize(
    ("failing", "well", "is_the_groups"), [(2, 0, True), (3, 1, True), (2, 1, False), (4, 2, False)]
)
def test_failing_nodes_are_grouped_by_what_the_healthy_ones_lack(trait, failing, well, is_the_groups):
    lab = Scenario()
    for number in range(failing + well):
        lab.node(f"node-{number}", ready=number >= failing, **trait)
    lab.wait(3 * MINUTE)
    assert roots(lab) == (["NodeGroup/gpu"] if is_the_groups else [f"Node/node-{each}" for each in range(failing)])


def test_a_kernel_that_every_node_has_explains_nothing():
    lab = Scenario()
    for name in ("node-a", "node-b"):
        lab.node(name, ready=False, kernel="6.1")
    lab.wait(3 * MINUTE)
    assert roots(lab) == ["Node/node-a", "Node/node-b"]


def test_a_node_that_is_meant_to_be_away_makes_no_group():
    lab = Scenario()
    lab.node("node-1", ready=False, labels={POOL: "gpu"})
    lab.node("node-2", ready=False, labels={POOL: "gpu"}, cordoned=True)
    lab.wait(3 * MINUTE)
    assert roots(lab) == ["Node/node-1"]


def cluster_with_a_hog(on_nodes):
    lab = Scenario()
    _, owner = lab.deployment("hog")
    for number in range(6):
        lab.node(f"node-{number}")
    for number in on_nodes:
        lab.pod(f"hog-{number}", owner=owner, node=f"node-{number}")
    return lab


@pytest.mark.parametrize(
    ("on_nodes", "failing", "is_the_workloads"),
    [(range(3), 3, True), (range(2), 2, False), (range(2), 3, False), (range(6), 3, False)],
)
def test_a_workload_that_was_on_each_node_as_it_died_is_the_root(on_nodes, failing, is_the_workloads):
    lab = cluster_with_a_hog(on_nodes)
    for number in range(failing):
        lab.node(f"node-{number}", ready=False)
        lab.wait(4 * MINUTE)
    assert roots(lab) == (["Deployment/hog"] if is_the_workloads else [f"Node/node-{each}" for each in range(failing)])


def test_a_workload_is_not_picked_from_two_that_were_both_there():
    lab = cluster_with_a_hog(range(3))
    _, owner = lab.deployment("other")
    for number in range(3):
        lab.pod(f"other-{number}", owner=owner, node=f"node-{number}")
        lab.node(f"node-{number}", ready=False)
    lab.wait(2 * MINUTE)
    assert len(ids(lab)) == 3
    assert one(lab, "NodeNotReady", "node-0").annotations["root"] == "Node node-0"
