"""Faults and harmless twins of what the conditions of nodes and pods tell, beside Ready."""

import pytest

from detector.engine.base.keys import subject_of
from detector.observations.facts import Condition, Container, DaemonSet, Exit, Reference
from tests.engine.rules.served import hints
from tests.engine.rules.stories import fires, quiet
from tests.scenario import HOUR, MINUTE, Scenario, names


def impair(lab, type="NetworkUnavailable", status=True, node="node-b", **fields):
    ready = Condition("Ready", "True", fields.get("created", lab.now - 24 * HOUR))
    fault = lab.condition(type, status, "Seen", "no route was made")
    return lab.change(lab.node(node, **fields), conditions=(ready, fault))


def crash(lab, name, node, namespace="shop", owner=None):
    owner = owner or lab.deployment(name, namespace)[1]
    pod = lab.pod(f"{name}-{node}", namespace, node=node, owner=owner, created=lab.now - 24 * HOUR)
    for restarts in range(1, 5):
        end = Exit(1, "Error", "", lab.now - 5, lab.now)
        container = Container("main", f"{name}:1", "waiting", False, restarts, None, "CrashLoopBackOff", exit=end)
        lab.change(pod, ready=False, containers=(container,))
        lab.wait(15)


@fires("NodeImpaired", 300, about="Node//node-b", problem="NetworkUnavailable=True", gist="no route was made")
def test_a_node_loses_its_network(lab):
    impair(lab)
    yield
    impair(lab, status=False)


@fires("NodeImpaired", 1200, about="Node//node-c")
def test_a_new_node_never_gets_its_network(lab):
    node = impair(lab, node="node-c", created=lab.now)
    yield
    lab.delete(node)


@quiet("NodeImpaired")
def test_a_new_node_gets_its_network_late(lab):
    born = lab.now
    impair(lab, node="node-c", created=born)
    lab.wait(15 * MINUTE)
    impair(lab, status=False, node="node-c", created=born)


@quiet("NodeImpaired")
def test_the_network_plugin_stops_for_a_planned_reboot(lab):
    stopped = lab.condition("NetworkUnavailable", True)
    lab.node("node-b", ready=False, more=[stopped], cordoned=True)
    lab.wait(12 * MINUTE)
    lab.node("node-b", more=[stopped])
    lab.wait(4 * MINUTE)
    lab.node("node-b")


@pytest.mark.parametrize(
    ("condition", "outcome"),
    [
        *((f"{type}=True", "alert") for type in ("KernelDeadlock", "ReadonlyFilesystem", "ReadOnlyRootFileSystem")),
        *((f"{type}=True", "alert") for type in ("CorruptDockerOverlay2", "FilesystemCorruptionProblem")),
        *((f"{type}=True", "alert") for type in ("XfsHasShutdown", "CperHardwareErrorFatal", "GPUMissing")),
        *((f"{type}=False", "alert") for type in ("StorageReady", "NetworkingReady", "AcceleratedHardwareReady")),
        *((f"{type}=True", "hint") for type in ("FrequentKubeletRestart", "FrequentContainerdRestart", "NTPProblem")),
        *((f"{type}=True", "hint") for type in ("KubeletUnhealthy", "ContainerRuntimeProblem")),
        *((f"{type}=True", None) for type in ("VMEventScheduled", "SysctlChanged", "StorageReady", "EtcdIsVoter")),
        *((f"{type}=True", None) for type in ("DeprecatedUsingV1Alpha2Cri", "NoKernelDeadlock", "")),
        *((condition, None) for condition in ("KernelDeadlock=False", "KernelDeadlock=Unknown", "EtcdIsVoter=False")),
        ("UpdateAvailable=False", None),
    ],
)
def test_a_condition_is_read_by_the_words_of_its_type(condition, outcome):
    lab = Scenario()
    impair(lab, *condition.split("="))
    lab.wait(6 * MINUTE)
    assert names(lab.ever()) == ["NodeImpaired"] * (outcome == "alert")
    assert bool(hints(lab, "NodeImpaired")) == (outcome == "hint")


def test_a_node_that_is_down_is_only_not_ready():
    lab = Scenario()
    lab.node("node-b", ready=False, more=[lab.condition("NetworkUnavailable", True)])
    lab.wait(10 * MINUTE)
    assert names(lab.ever()) == ["NodeNotReady"]


@pytest.mark.parametrize("type", ["ReadonlyFilesystem", "FrequentContainerdRestart"])
def test_an_impaired_node_is_the_cause_of_what_fails_on_it_and_of_nothing_else(type):
    lab = Scenario()
    impair(lab, type)
    lab.wait(30)
    for name, node in (("web", "node-b"), ("cart", "node-b"), ("search", "node-a")):
        crash(lab, name, node)
    lab.wait(6 * MINUTE)
    assert sorted(incident.root.name for incident in lab.incidents()) == ["node-b", "search"]


def test_a_crash_long_after_a_node_was_impaired_is_news():
    lab = Scenario()
    impair(lab, "KernelDeadlock")
    lab.wait(3 * HOUR)
    crash(lab, "web", "node-b")
    lab.wait(MINUTE)
    assert sorted(incident.root.name for incident in lab.incidents()) == ["node-b", "web"]


def test_a_crashing_network_plugin_is_the_cause_of_its_node_s_condition():
    lab = Scenario()
    lab.say(DaemonSet("calico-node", "kube-system", "uid-plugin", lab.now - 24 * HOUR, desired=2, ready=1))
    crash(lab, "calico-node", "node-b", "kube-system", Reference("DaemonSet", "calico-node"))
    impair(lab)
    lab.wait(6 * MINUTE)
    assert names(lab.firing()) == ["NodeImpaired", "PodCrashLooping"]
    assert [incident.root for incident in lab.incidents()] == [subject_of("DaemonSet/kube-system/calico-node")]


def test_nodes_that_are_impaired_alike_at_once_are_one_incident():
    lab = Scenario()
    for number in range(4):
        impair(lab, node=f"node-{number}")
    impair(lab, "KernelDeadlock")
    lab.wait(6 * MINUTE)
    assert sorted(incident.root.name for incident in lab.incidents()) == ["NetworkUnavailable", "node-b"]


def gated_deployment(lab, gate, containers_ready=True, **fields):
    usual = {"ready": 0, "conditions": (lab.condition("Available", False),)}
    deployment, owner = lab.deployment(**usual | fields)
    container = Container("main", "app:1", "running", containers_ready, 0, lab.now)
    for name in ("web-a", "web-b"):
        lab.pod(name, owner=owner, ready=False, containers=(container,), unmet_gates=(gate,))
    return deployment


@fires("WorkloadUnavailable", 300, reason="gate lb/web holds back 2 pods whose containers are ready (Timeout)")
def test_a_readiness_gate_never_passes(lab):
    deployment = gated_deployment(lab, lab.condition("lb/web", False, "Timeout"))
    yield
    lab.change(deployment, ready=2, conditions=(lab.condition("Available", True),))


@fires("RolloutStalled", 0, reason="lb/web holds back 2 pods whose containers are ready, and no controller has")
def test_nothing_answers_a_new_readiness_gate(lab):
    late = lab.condition("Progressing", False, "ProgressDeadlineExceeded")
    deployment = gated_deployment(lab, Condition("lb/web", "Unknown"), ready=2, conditions=(late,))
    yield
    lab.change(deployment, conditions=())


def test_a_gate_is_not_blamed_for_a_pod_whose_container_is_unready():
    lab = Scenario()
    gated_deployment(lab, lab.condition("lb/web", False), containers_ready=False)
    lab.wait(6 * MINUTE)
    assert lab.finding("WorkloadUnavailable").reason == "0 of 2 pods are ready"


def refused_resize(lab):
    refusal = lab.condition("PodResizePending", True, "Infeasible", "Node didn't have enough capacity: cpu")
    return lab.pod(resizing=True, infeasible_resize=refusal)


@fires("PodResizeInfeasible", 600, problem="cannot be resized on node node-a", gist="enough capacity: cpu")
def test_a_resize_can_never_be_granted(lab):
    pod = refused_resize(lab)
    yield
    lab.change(pod, resizing=False, infeasible_resize=None)


@quiet("PodResizeInfeasible")
def test_a_resize_is_deferred_or_its_pod_replaced(lab):
    lab.pod("patient", resizing=True)
    pod = refused_resize(lab)
    lab.wait(6 * MINUTE)
    lab.delete(lab.terminate(pod))
