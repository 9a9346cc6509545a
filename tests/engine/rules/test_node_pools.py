"""The pool that should have given a pod its node is a suspect, and the root where its autoscaler says so."""

import pytest

from detector.observations.facts import ContainerSpec, CustomResource, PodTemplate, Reference
from tests.scenario import LONG_AGO, MINUTE, Scenario

KARPENTER, CLOUD = "karpenter.sh/nodepool", "eks.amazonaws.com/nodegroup"
LARGE = "NodePool.karpenter.sh//large"
TAINTED = "did not tolerate taint (taint=team=ml:NoSchedule)"
FULL = "all available instance types exceed limits for nodepool (NodePool=large)"


def waiting_pod(lab, selector=None, beside=(), why="0/2 nodes are available: 2 Insufficient cpu."):
    """Returns a pod without a node, whose Deployment has other pods on the nodes `beside`."""
    _, owner = lab.deployment(template=PodTemplate((ContainerSpec("main"),), node_selector=selector or {}))
    for node in beside:
        lab.pod(f"web-on-{node}", owner=owner, node=node)
    refusal = lab.condition("PodScheduled", False, "Unschedulable", why)
    pod = lab.pod("web-new", owner=owner, node="", phase="Pending", ready=False, containers=(), unscheduled=refusal)
    lab.event(pod, "FailedScheduling", why)
    return pod


def suspects(lab):
    lab.wait(3 * MINUTE)
    (finding,) = lab.findings("PodUnschedulable").values()
    return {suspect.key: suspect.when for suspect in finding.suspects}


@pytest.mark.parametrize(
    ("selector", "message", "expected"),
    [
        ({KARPENTER: "large"}, f"{TAINTED}; {FULL}", {LARGE: "always"}),
        ({KARPENTER: "large"}, 'all available instance types exceed limits for nodepool: "large"', {LARGE: "always"}),
        ({}, FULL, {LARGE: "always"}),
        ({}, f"{TAINTED}; {FULL}", {LARGE: "failing"}),
        ({KARPENTER: "small"}, f"{TAINTED}; {FULL}", {"NodePool.karpenter.sh//small": "failing"}),
        ({KARPENTER: "large"}, "no instance type has enough resources", {LARGE: "failing"}),
    ],
)
def test_a_full_pool_is_blamed_only_by_the_pods_that_belong_in_it(selector, message, expected):
    lab = Scenario()
    lab.event(waiting_pod(lab, selector), "FailedScheduling", f"Failed to schedule pod, {message}")
    assert suspects(lab) == expected


def test_a_full_pool_is_the_root_and_both_refusals_are_told():
    lab = Scenario()
    lab.event(waiting_pod(lab, {KARPENTER: "large"}), "FailedScheduling", f"Failed to schedule pod, {TAINTED}; {FULL}")
    lab.wait(3 * MINUTE)
    assert [incident.root.name for incident in lab.incidents()] == ["large"]
    finding = lab.finding("PodUnschedulable")
    assert "Insufficient cpu" in finding.quote
    assert FULL in finding.remark


@pytest.mark.parametrize(("pool", "when"), [("large", "always"), ("small", "failing")])
def test_a_pool_that_matches_no_machine_is_blamed_by_its_own_pods(pool, when):
    lab = Scenario()
    waiting_pod(lab, {KARPENTER: "large"})
    about = Reference("NodePool", pool, group="karpenter.sh")
    lab.event(about, "NoCompatibleInstanceTypes", "NodePool requirements filtered out all compatible instance types")
    assert suspects(lab) == {LARGE: when}


def test_a_promised_node_ends_the_refusal_and_is_suspected_with_its_pool():
    lab = Scenario()
    pod = waiting_pod(lab)
    lab.event(pod, "FailedScheduling", f"Failed to schedule pod, {FULL}")
    lab.wait(10)
    pool = Reference("NodePool", "large", group="karpenter.sh")
    lab.say(CustomResource("large-x1", "", lab.uid(), lab.now, owner=pool, of="NodeClaim", group="karpenter.sh"))
    lab.event(pod, "Nominated", "Pod should schedule on: nodeclaim/large-x1", warning=False)
    assert suspects(lab) == {"NodeClaim.karpenter.sh//large-x1": "failing", LARGE: "failing"}


@pytest.mark.parametrize(
    ("reasons", "when"),
    [
        ("1 max node group size reached", "always"),
        ("2 node(s) didn't match Pod's node affinity/selector, 1 in backoff after failed scale-up", "always"),
        ("1 max node group size reached, 1 Insufficient cpu", "failing"),  # the full one may be another
        ("2 node(s) had untolerated taint {team: ml}", "failing"),
    ],
)
def test_the_cluster_autoscaler_blames_the_group_of_the_nodes_selected(reasons, when):
    lab = Scenario()
    lab.node("node-c", labels={CLOUD: "workers", "disk": "ssd"})
    pod = waiting_pod(lab, {"disk": "ssd"})
    lab.event(pod, "NotTriggerScaleUp", f"pod didn't trigger scale-up: {reasons}", warning=False)
    assert suspects(lab) == {"NodeGroup//workers": when}


@pytest.mark.parametrize(("beside", "expected"), [(["node-c"], {LARGE: "failing"}), (["node-a", "node-c"], {})])
def test_a_pod_belongs_in_the_one_pool_that_its_workload_has_used(beside, expected):
    lab = Scenario()
    node = lab.node("node-c", labels={KARPENTER: "large"}, created=LONG_AGO)
    pod = waiting_pod(lab, beside=beside)
    assert suspects(lab) == expected

    lab.change(node, labels={})
    lab.event(pod, "FailedScheduling", "0/3 nodes are available: 3 Insufficient cpu.")
    assert suspects(lab) == expected


def test_no_pool_is_suspected_for_an_unbound_claim():
    lab = Scenario()
    why = "0/2 nodes are available: pod has unbound immediate PersistentVolumeClaims."
    lab.event(waiting_pod(lab, {KARPENTER: "large"}, why=why), "FailedScheduling", f"Failed to schedule pod, {FULL}")
    assert suspects(lab) == {}
