"""Faults and harmless twins of the rules on nodes."""

import pytest

from detector.observations.facts import (
    Endpoint,
    EndpointSlice,
    Event,
    PodDisruptionBudget,
    Reference,
    Requirement,
    Taint,
)
from tests.engine.rules.stories import fires, quiet
from tests.scenario import HOUR, MINUTE, Scenario, names


@fires("EvictionStorm", 0, problem="5 pods", resolves_within=17 * MINUTE)
def test_kubelet_evicts_many(lab):
    for number in range(5):
        pod = lab.pod(f"app-{number}")
        lab.event(pod, "Evicted", "The node was low on resource: memory. ")
        lab.change(pod, phase="Failed", ready=False, reason="Evicted")
    yield


@quiet("EvictionStorm")
def test_drain(lab):
    lab.node("node-a", cordoned=True)
    for number in range(9):
        eviction = lab.condition("DisruptionTarget", True, "EvictionByEvictionAPI")
        lab.delete(lab.terminate(lab.pod(f"app-{number}"), disruption=eviction))


@fires("NodeNotReady", 60, about="Node//node-b")
def test_kubelet_dies(lab):
    lab.node("node-b", ready=False)
    yield
    lab.node("node-b")


@fires("NodeNotReady", 900, about="Node//node-b")
def test_cordoned_node_never_returns(lab):
    lab.node("node-b", ready=False, cordoned=True)
    yield
    lab.node("node-b")


@fires("NodeNotReady", 60, "critical", about="Node//node-b")
def test_control_plane_node_dies(lab):
    lab.node("node-b", ready=False, labels={"node-role.kubernetes.io/control-plane": ""})
    yield
    lab.node("node-b")


@quiet("NodeNotReady")
def test_new_node_joins_slowly(lab):
    born = lab.now
    lab.node("node-c", ready=False, created=born)
    lab.wait(15 * MINUTE)
    lab.node("node-c", created=born)


@quiet("NodeNotReady")
def test_spot_node_is_reclaimed(lab):
    node = lab.node("node-b", ready=False, labels={"karpenter.sh/capacity-type": "spot"})
    lab.wait(4 * MINUTE)
    lab.delete(node)


def blink(lab, times, **fields):
    for _ in range(times):
        lab.node("node-b", **fields)
        lab.wait(60)
        lab.node("node-b", ready=False, **fields)
        lab.wait(20)
    lab.node("node-b", **fields)


@fires("NodeFlapping", 0, problem="3 times", resolves_within=HOUR)
def test_kubelet_comes_and_goes(lab):
    blink(lab, 3)
    yield


@quiet("NodeFlapping")
def test_reboots_while_cordoned(lab):
    blink(lab, 4, cordoned=True)


@fires("NodeDrainStuck", 300, reason="quorum", suspects=["PodDisruptionBudget/shop/quorum"])
def test_budget_blocks_a_drain(lab):
    lab.say(PodDisruptionBudget("quorum", "shop", "uid-b", selector=(Requirement("app", "In", ("db",)),), allowed=0))
    stuck, other = lab.pod("db-0", labels={"app": "db"}), lab.pod("web")
    lab.node("node-a", cordoned=True)
    lab.delete(lab.terminate(other, disruption=lab.condition("DisruptionTarget", True, "EvictionByEvictionAPI")))
    yield
    lab.delete(stuck)


@quiet("NodeDrainStuck")
def test_only_cordoned(lab):
    lab.pod()
    lab.node("node-a", cordoned=True)


@fires("NodeUnderPressure", 0, problem="disk")
def test_disk_fills(lab):
    lab.node("node-b", more=[lab.condition("DiskPressure", True)])
    yield
    lab.node("node-b", more=[lab.condition("DiskPressure", False)])


@quiet("NodeUnderPressure")
def test_pressure_is_unknown(lab):
    lab.node("node-b", more=[lab.condition("DiskPressure", "Unknown")])


@fires("ImageGCFailing", 0, gist="freed 0", resolves_within=20 * MINUTE)
def test_garbage_collection_frees_nothing(lab):
    node = lab.node("node-b")

    def fail():
        lab.event(node, "ImageGCFailed", "wanted to free 9000 bytes, but freed 0 bytes")

    lab.wait(15 * MINUTE, 5 * MINUTE, fail)
    yield fail


@quiet("ImageGCFailing")
def test_kubelet_starts(lab):
    lab.event(lab.node("node-b"), "InvalidDiskCapacity", "invalid capacity 0 on image filesystem")


def protected_pod(lab, allowed=0):
    selector = (Requirement("app", "In", ("db",)),)
    lab.say(PodDisruptionBudget("quorum", "shop", "uid-b", selector=selector, allowed=allowed))
    return lab.pod("db-0", labels={"app": "db"})


@fires("NodeDrainStuck", 300, reason="quorum", suspects=["PodDisruptionBudget/shop/quorum"])
def test_karpenter_drains_without_a_cordon(lab):
    stuck, _ = protected_pod(lab), lab.pod("web")
    node = lab.node("node-a", taints=(Taint("karpenter.sh/disrupted", "NoSchedule"),))
    yield
    lab.delete(stuck)
    lab.delete(node)


@quiet("NodeDrainStuck")
def test_karpenter_changes_its_mind(lab):
    protected_pod(lab)
    lab.node("node-a", taints=(Taint("karpenter.sh/disrupted", "NoSchedule"),))
    lab.wait(4 * MINUTE)
    lab.node("node-a")


@fires("NodeDrainStuck", 300, reason="quorum", suspects=["PodDisruptionBudget/shop/quorum"])
def test_budget_refuses_every_eviction(lab):
    protected_pod(lab)
    lab.pod("agent", owner=Reference("DaemonSet", "agent"))
    lab.node("node-a", cordoned=True)
    yield
    lab.node("node-a")


@quiet("NodeDrainStuck")
def test_only_cordoned_with_a_protected_pod_among_others(lab):
    protected_pod(lab)
    lab.pod("web")
    lab.node("node-a", cordoned=True)


@pytest.mark.parametrize(
    ("counts", "flaps"), [({"kubelet": 12}, True), ({"node-controller": 3}, True), ({"kubelet": 2, "other": 2}, False)]
)
def test_one_folded_event_shows_flapping_but_two_writers_do_not_double_it(counts, flaps):
    lab = Scenario(events_only=True)
    times = {"first": lab.now - 46 * MINUTE, "last": lab.now - 100}
    for source, count in counts.items():
        lab.say(
            Event(source, "default", Reference("Node", "node-a"), "NodeNotReady", count=count, source=source, **times)
        )
    lab.node("node-a")
    lab.wait(1)
    assert names(lab.firing()) == ["NodeFlapping"] * flaps


def shut_down(lab):
    lab.change(lab.node("node-b"), conditions=(lab.condition("Ready", False, "", "node is shutting down"),))
    lab.wait(40)
    lab.node("node-b", ready=False)


@quiet("NodeNotReady")
def test_graceful_shutdown_and_a_slow_boot(lab):
    shut_down(lab)
    lab.wait(12 * MINUTE)
    lab.node("node-b")


@fires("NodeNotReady", 860, about="Node//node-b")
def test_graceful_shutdown_and_no_return(lab):
    shut_down(lab)
    yield
    lab.node("node-b")


@fires("NodeNotReady", 60, about="Node//node-b")
def test_crash_long_after_a_graceful_shutdown(lab):
    shut_down(lab)
    lab.node("node-b")
    lab.wait(HOUR)
    lab.node("node-b", ready=False)
    yield
    lab.node("node-b")


@quiet("NodeNotReady")
def test_cluster_apis_interruptible_node_is_reclaimed(lab):
    node = lab.node("node-b", ready=False, labels={"cluster.x-k8s.io/interruptible": ""})
    lab.wait(4 * MINUTE)
    lab.delete(node)


@pytest.mark.parametrize(("leaving", "alerts"), [(2, 0), (3, 3)])
def test_planned_churn_buys_no_quiet_once_most_nodes_are_leaving(leaving, alerts):
    lab = Scenario()
    lab.node("node-c")
    lab.node("node-d")
    for letter in "abcd"[:leaving]:
        lab.pod(f"web-{letter}", node=f"node-{letter}")
        lab.node(f"node-{letter}", cordoned=True, ready=False)
    lab.wait(2 * MINUTE)
    assert len(lab.firing("NodeNotReady")) == alerts


@pytest.mark.parametrize(("homes", "alerts"), [(["node-b", "node-b"], 1), (["node-b", "node-a"], 0), (["node-a"], 0)])
def test_planned_churn_buys_no_quiet_once_a_service_has_all_its_endpoints_on_the_node(homes, alerts):
    lab = Scenario()
    lab.pod("other", node="node-b")
    endpoints = tuple(Endpoint(lab.pod(f"web-{n}", node=home).name, node=home) for n, home in enumerate(homes))
    lab.say(EndpointSlice("web-x", "shop", "uid-slice", service="web", endpoints=endpoints))
    lab.node("node-b", cordoned=True, ready=False)
    lab.wait(2 * MINUTE)
    assert len(lab.firing("NodeNotReady")) == alerts


@fires("NodeUnderPressure", 0, gist="victim process: java", resolves_within=16 * MINUTE)
def test_kernel_runs_out_of_memory_before_the_kubelet_notices(lab):
    node = lab.node("node-b", more=[lab.condition("MemoryPressure", False)])
    lab.event(node, "SystemOOM", "System OOM encountered, victim process: java, pid: 4242")
    yield


@fires("EvictionStorm", 0, gist="EmptyDir", resolves_within=17 * MINUTE, events_only=True)
def test_pods_outgrow_their_empty_dirs(lab):
    for number in range(5):
        lab.event(lab.pod(f"app-{number}"), "Evicted", 'Usage of EmptyDir volume "cache" exceeds the limit "1Gi". ')
    yield


@quiet("EvictionStorm", events_only=True)
def test_karpenter_empties_a_node(lab):
    for number in range(9):
        lab.event(lab.pod(f"app-{number}"), "Evicted", "Evicted pod: Underutilized", False)


@quiet("NodeUnderPressure")
def test_kernel_kills_a_container_for_its_own_limit(lab):
    node = lab.node("node-b", more=[lab.condition("MemoryPressure", False)])
    lab.event(node, "OOMKilling", "Memory cgroup out of memory: Killed process 4242 (java)")


@fires("NodeNotReady", 300, about="Node//node-b")
def test_interruptible_node_is_never_removed(lab):
    node = lab.node("node-b", ready=False, labels={"cluster.x-k8s.io/interruptible": ""})
    yield
    lab.delete(node)
