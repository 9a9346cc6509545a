"""Nodes that are taken away on purpose, each with a twin in which work is lost."""

import pytest

from detector.observations.facts import DaemonSet, Endpoint, EndpointSlice, Reference, Taint
from tests.engine.rules.served import hints
from tests.engine.rules.stories import fires, quiet
from tests.scenario import DAY, HOUR, MINUTE, Scenario

SCALE_DOWN = Taint("ToBeDeletedByClusterAutoscaler", "NoSchedule")
SWITCHED_OFF = Taint("node.cloudprovider.kubernetes.io/shutdown", "NoSchedule")
UNKNOWN_TOOL = Taint("fleet.example.com/draining", "NoSchedule")
MARKS = ({"taints": (SCALE_DOWN,)}, {"taints": (UNKNOWN_TOOL,)}, {"taints": (SWITCHED_OFF,), "cordoned": True})


def pool(lab, count):
    """Returns a pod on each of so many nodes, which also have an agent."""
    pods = []
    for name in (f"pool-{number}" for number in range(count)):
        lab.node(name)
        lab.pod(f"agent-{name}", node=name, owner=Reference("DaemonSet", "agent"))
        pods.append(lab.pod(f"web-{name}", node=name))
    lab.wait(MINUTE)
    return pods


def take_away(lab, pods, drains=True, **marks):
    for pod in pods:
        lab.node(pod.node, **marks)
    lab.wait(10)
    for pod in pods if drains else ():
        lab.delete(lab.terminate(pod))
    lab.wait(8 * MINUTE)
    return [lab.node(pod.node, ready=False, **marks) for pod in pods]


def refuse_a_pod(lab):
    lab.waiting_pod(node="", containers=(), unscheduled=lab.condition("PodScheduled", False, "Unschedulable"))


@pytest.mark.parametrize("marks", MARKS)
@pytest.mark.parametrize(("drains", "alerts"), [(True, 0), (False, 4)])
def test_a_scale_down_that_keeps_its_nodes_pages_only_if_work_was_left_on_them(marks, drains, alerts):
    lab = Scenario()
    take_away(lab, pool(lab, 4), drains, **marks)
    lab.wait(HOUR)
    assert len(lab.ever("NodeNotReady")) == alerts
    assert len(hints(lab, "NodeNotReady")) == 4 - alerts


@fires("NodeNotReady", 15 * MINUTE, about="Node//pool-0")
def test_a_node_that_was_only_cordoned_and_drained_is_expected_back(lab):
    take_away(lab, pool(lab, 1), cordoned=True)
    yield
    lab.node("pool-0")


@fires("NodeNotReady", MINUTE, about="Node//pool-0")
def test_an_idle_node_dies_long_after_it_was_tainted(lab):
    (pod,) = pool(lab, 1)
    lab.node(pod.node, taints=(UNKNOWN_TOOL,))
    lab.delete(pod)
    lab.wait(2 * HOUR)
    lab.node(pod.node, ready=False, taints=(UNKNOWN_TOOL,))
    yield
    lab.node("pool-0")


@fires("NodeNotReady", 15 * MINUTE, "critical", about="Node//pool-0")
def test_a_control_plane_node_is_never_retired(lab):
    take_away(lab, pool(lab, 1), taints=(SCALE_DOWN,), labels={"node-role.kubernetes.io/control-plane": ""})
    yield
    lab.node("pool-0")


@quiet("NodeNotReady")
def test_a_whole_pool_is_retired_with_its_agents(lab):
    agents = lab.say(DaemonSet("agent", "shop", lab.uid(), lab.now - DAY, desired=2, ready=2))
    for node in take_away(lab, pool(lab, 2), taints=(SCALE_DOWN,)):
        agent = lab.engine.model.get(f"Pod/shop/agent-{node.name}").state
        lab.change(agent, ready=False, ready_changed=lab.now)
    lab.change(agents, ready=0)


def wake_a_retired_node(lab):
    (node,) = take_away(lab, pool(lab, 1), taints=(SCALE_DOWN,))
    lab.wait(DAY / 4)
    lab.change(node, taints=())


@quiet("NodeNotReady")
def test_a_retired_node_is_started_again(lab):
    wake_a_retired_node(lab)
    lab.wait(6 * MINUTE)
    lab.node("pool-0")


@fires("NodeNotReady", 15 * MINUTE, about="Node//pool-0")
def test_a_retired_node_is_wanted_again_and_does_not_start(lab):
    wake_a_retired_node(lab)
    yield
    lab.node("pool-0")


@quiet("NodeNotReady")
def test_an_update_cordons_all_old_nodes_and_replaces_one_at_a_time(lab):
    pods = pool(lab, 6)
    for pod in pods:
        lab.node(pod.node, cordoned=True)
    for pod in pods:
        (node,) = take_away(lab, [pod], cordoned=True)
        lab.wait(100)
        lab.delete(node)


@pytest.mark.parametrize(("drains", "lacks_room", "alerts"), [(True, False, 0), (True, True, 4), (False, False, 4)])
def test_most_nodes_stop_on_purpose(drains, lacks_room, alerts):
    lab = Scenario()
    take_away(lab, pool(lab, 4), drains, cordoned=True)
    if lacks_room:
        refuse_a_pod(lab)
    lab.wait(2 * MINUTE)
    assert len(lab.ever("NodeNotReady")) == alerts


@pytest.mark.parametrize("marks", [{"cordoned": True}, *MARKS[::2]])
def test_all_nodes_are_drained_and_stop(marks):
    lab = Scenario()
    take_away(lab, [lab.pod(name, node=name) for name in ("node-a", "node-b")], **marks)
    lab.wait(2 * MINUTE)
    assert len(lab.firing("NodeNotReady")) == 2
    lab.wait(HOUR)
    assert len(lab.firing("NodeNotReady")) == 2


@quiet("NodeNotReady")
def test_the_service_of_a_pool_s_agents_goes_with_the_pool(lab):
    pods = pool(lab, 1)
    endpoints = (Endpoint("agent-pool-0", node="pool-0"),)
    lab.say(EndpointSlice("agent-x", "shop", "uid-slice", service="agent", endpoints=endpoints))
    (node,) = take_away(lab, pods, cordoned=True)
    lab.wait(5 * MINUTE)
    lab.delete(node)


@quiet("NodesRemoved")
def test_nodes_that_are_made_for_one_pod_go_with_it(lab):
    pods = pool(lab, 9)
    for pod in pods[:3]:  # the node goes before the pod has
        lab.terminate(pod)
        lab.delete(lab.node(pod.node))
        lab.delete(pod)
    for pod in pods[3:6]:
        lab.change(pod, phase="Succeeded", ready=False)
        lab.delete(lab.node(pod.node))
    for pod in pods[6:]:
        lab.delete(pod)
    lab.wait(40)
    stopped = [lab.node(pod.node, ready=False) for pod in pods[6:]]
    lab.wait(3 * MINUTE)
    for node in stopped:
        lab.delete(node)


@fires("NodesRemoved", 0, "critical", problem="3 of its 5 nodes deleted")
def test_nodes_are_deleted_under_pods_that_came_after_others_had_left(lab):
    for pod in pool(lab, 3):
        lab.delete(pod)
        lab.pod(f"next-{pod.name}", node=pod.node)
        lab.delete(lab.node(pod.node))
    yield
    for number in range(3):
        lab.node(f"new-{number}", created=lab.now)


@fires("NodeNotReady", MINUTE, about="Node//pool-0")
def test_a_sick_kubelet_evicts_its_last_pod_and_dies(lab):
    (pod,) = pool(lab, 1)
    lab.change(pod, phase="Failed", ready=False, reason="Evicted")
    lab.node(pod.node, ready=False)
    yield
    lab.node(pod.node)


@pytest.mark.parametrize(("is_replaced", "alerts"), [(True, 0), (False, 1)])
def test_nodes_are_deleted_in_turn_without_a_drain(is_replaced, alerts):
    lab = Scenario()
    for pod in pool(lab, 4):
        lab.delete(lab.node(pod.node))
        lab.delete(pod)
        lab.wait(MINUTE)
        if is_replaced:
            lab.node(f"new-{pod.node}", created=lab.now)
    assert len(lab.ever("NodesRemoved")) == alerts
