"""Faults and harmless twins of the rules on nodes."""

from detector.observations.facts import (
    PodDisruptionBudget,
    Requirement,
)
from tests.engine.rules.stories import fires, quiet
from tests.scenario import HOUR, MINUTE


@fires("EvictionStorm", 0, "5 pods", resolves_within=17 * MINUTE)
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


@fires("NodeNotReady", 60, "node-b")
def test_kubelet_dies(lab):
    lab.node("node-b", ready=False)
    yield
    lab.node("node-b")


@fires("NodeNotReady", 900, "node-b")
def test_cordoned_node_never_returns(lab):
    lab.node("node-b", ready=False, cordoned=True)
    yield
    lab.node("node-b")


@fires("NodeNotReady", 60, "node-b", "critical")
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


@fires("NodeFlapping", 0, "3 times", resolves_within=HOUR)
def test_kubelet_comes_and_goes(lab):
    blink(lab, 3)
    yield


@quiet("NodeFlapping")
def test_reboots_while_cordoned(lab):
    blink(lab, 4, cordoned=True)


@fires("NodeDrainStuck", 1200, "quorum")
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


@fires("NodeUnderPressure", 0, "isk")
def test_disk_fills(lab):
    lab.node("node-b", more=[lab.condition("DiskPressure", True)])
    yield
    lab.node("node-b", more=[lab.condition("DiskPressure", False)])


@quiet("NodeUnderPressure")
def test_pressure_is_unknown(lab):
    lab.node("node-b", more=[lab.condition("DiskPressure", "Unknown")])


@fires("ImageGCFailing", 0, "freed 0", resolves_within=20 * MINUTE)
def test_garbage_collection_frees_nothing(lab):
    node = lab.node("node-b")

    def fail():
        lab.event(node, "ImageGCFailed", "wanted to free 9000 bytes, but freed 0 bytes")

    lab.wait(15 * MINUTE, 5 * MINUTE, fail)
    yield fail


@quiet("ImageGCFailing")
def test_kubelet_starts(lab):
    lab.event(lab.node("node-b"), "InvalidDiskCapacity", "invalid capacity 0 on image filesystem")
