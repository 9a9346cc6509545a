"""The waits of a pod for a node: one that is being added, replaced, cleared or set up, or that is coming back."""

import re
from typing import NamedTuple

from detector.config.values import HOUR, MINUTE
from detector.engine.base.findings import Awaited, Wait
from detector.engine.base.keys import Key, key_of, namespace_of, node_key
from detector.engine.model import displacement, occupancy, planned_maintenance
from detector.engine.model.cluster import Cluster
from detector.engine.model.dependencies import template_of
from detector.engine.model.habits import paces
from detector.engine.model.object_state import ObjectState
from detector.engine.model.relations import NODE
from detector.engine.model.signal_names import Mark, SignalName
from detector.engine.paging.delay import Delay, glance
from detector.observations.facts import DaemonSet, Node, Pod
from detector.observations.quantities import quantity

_TO_JOIN = 10 * MINUTE  # for a machine to boot and join; autoscalers themselves give up after 15
_TO_APPEAR = 5 * MINUTE  # for a node group to show a replacement that nothing has promised
_TO_SETTLE = 2 * MINUTE  # from Ready until a node's agents have taken their taints off
_TO_TRY_ELSEWHERE = MINUTE  # an autoscaler that one group has refused asks the next
_TO_SET_UP = 15 * MINUTE  # a GPU's driver is compiled on the node, and the other agents wait for it
_TO_BIND = MINUTE  # from the last victim's end until the scheduler has tried again
_TO_ANSWER = 3 * MINUTE  # a scheduler that starts a machine for each pod takes up to two
_USUAL_DRAIN = 5 * MINUTE
_LONGEST_QUEUE = HOUR  # most builds and batch steps end sooner, and so make room
_LONGEST_GRACE = HOUR
_RECENT = 30 * MINUTE  # an older node is no answer to any wait

_GROWTH = re.compile(r"(\d{1,6})->(\d{1,6})")  # of a node group, in the cluster autoscaler's promise
_FULL = re.compile(r"Insufficient |Too many pods")


class _Arrivals(NamedTuple):
    settled: int
    is_one_joining: bool


def promised_node(delay: Delay) -> Wait | None:
    """Waits for the node that an autoscaler has said it is adding."""
    promise = delay.known.signal(SignalName.SCALING_UP)
    if promise is None or not delay.lacks_a_node:
        return None
    until = delay.since + _time_for_a_node(delay, delay.context.cluster.habits.paces.group_named_in(promise.message))
    if (refused := delay.known.last(SignalName.NO_SCALE_UP)) > promise.last:
        until = min(until, refused + _TO_TRY_ELSEWHERE)
    if until > delay.context.now:
        promised = sum(int(after) - int(before) for before, after in _GROWTH.findall(promise.message))
        new = [node for node in _made_since(delay, promise.last) if node.node_group in promise.message]
        arrivals = _arrivals(delay, new)
        if arrivals.settled >= max(1, promised) and not arrivals.is_one_joining:
            return None
    return Wait(Awaited.NEW_NODE, "", until)


def replacement_node(delay: Delay) -> Wait | None:
    """Waits for the node that a workload was moved off on purpose to come back, or for another in its place."""
    context, cluster = delay.context, delay.context.cluster
    left = displacement.node_left(cluster, delay.key, delay.since) if delay.lacks_a_node else None
    if left is None or (until := context.excused_until(delay.since, [left])) <= context.now:
        return None
    old = cluster.get(node_key(left))
    if old is None or not _is_gone_for_good(old):
        return _return_of(delay, left, until)
    if delay.known.last(SignalName.NO_SCALE_UP) > delay.since:
        return None
    group = old.state.node_group if isinstance(old.state, Node) else ""
    new = _made_since(delay, delay.since)
    arrivals = _arrivals(delay, [node for node in new if node.node_group == group] or new)
    if arrivals.is_one_joining:
        return Wait(Awaited.REPLACEMENT_NODE, node_key(left), min(until, delay.since + _time_for_a_node(delay, group)))
    if arrivals.settled:
        return None
    return Wait(
        Awaited.REPLACEMENT_NODE, node_key(left), min(until, delay.since + _time_for_a_node(delay, group, _TO_APPEAR))
    )


def _time_for_a_node(delay: Delay, group: str, least: float = _TO_JOIN) -> float:
    usual = delay.context.cluster.habits.paces.usual_arrival(group) if delay.heeds_habits else 0.0
    return max(least, paces.allowance(usual))


def _is_gone_for_good(node: ObjectState) -> bool:
    return node.gone is not None or node.mark(Mark.DRAINING) is not None


def _return_of(delay: Delay, node: str, until: float) -> Wait:
    """Returns the wait for a node's maintenance. That cannot begin while pods are left, as a budget may have it."""
    if not planned_maintenance.is_absent(delay.context.cluster, node):
        if glance(delay.context, _is_still_draining, node):
            until = min(until, delay.since + _USUAL_DRAIN)
    return Wait(Awaited.NODE_RETURN, node_key(node), until)


def _is_still_draining(cluster: Cluster, name: str) -> bool:
    node = cluster.state(node_key(name), Node)
    if node is None or not node.cordoned:
        return False
    return any(not pod.terminating for pod in occupancy.work_on(cluster, name))


def _made_since(delay: Delay, time: float) -> list[Node]:
    """Returns the nodes that have been made since that time, and that the pod's selector admits."""
    template = template_of(delay.context.cluster, delay.key)
    selector = template.node_selector.items() if template else {}.items()
    recent = glance(delay.context, _recent_nodes)
    return [node for node in recent if (node.created or 0.0) >= time and selector <= (node.labels or {}).items()]


def _recent_nodes(cluster: Cluster) -> list[Node]:
    return [node for node in cluster.all(Node) if (node.created or 0.0) > cluster.now - _RECENT]


def _arrivals(delay: Delay, nodes: list[Node]) -> _Arrivals:
    template = template_of(delay.context.cluster, delay.key)
    containers = template.containers if template else ()
    devices = {resource for each in containers for resource in each.limits if "/" in resource}
    settled = sum(_has_settled(node, devices, delay.context.now) for node in nodes)
    return _Arrivals(settled, settled < len(nodes))


def _has_settled(node: Node, devices: set[str], now: float) -> bool:
    """Whether the node offers all that it ever will. Devices show only once their plugin runs."""
    ready = node.when("Ready")
    if ready is None or (ready.since or 0.0) + _TO_SETTLE > now:
        return False
    return all(quantity(node.allocatable.get(device, "0")) for device in devices)


def absent_node(delay: Delay) -> Wait | None:
    """Waits for the pod's own node, or the only one that it can run on, while that is away on purpose."""
    context = delay.context
    home = context.cluster.node_of(delay.known)
    if home and not planned_maintenance.is_absent(context.cluster, home):
        return None
    if node := home or (delay.pod.pinned_to if delay.pod else ""):
        if until := context.excused_until(delay.since, [node]):
            return Wait(Awaited.NODE_RETURN, node_key(node), until)
    return None


def node_set_up(delay: Delay) -> Wait | None:
    """Waits for the agents of a new node, which start in no order and each need another."""
    pod, cluster = delay.pod, delay.context.cluster
    if pod is None or pod.owner is None or pod.owner.kind != DaemonSet.kind or not pod.node:
        return None
    node = cluster.state(node_key(pod.node), Node)
    if node is None or node.created is None or node.created + _TO_SET_UP <= cluster.now:
        return None
    daemon_set = cluster.objects.get(key_of(DaemonSet.kind, pod.namespace, pod.owner.name))
    if daemon_set is None or _was_changed_since(daemon_set, node.created):  # then the fault may be in that change
        return None
    return Wait(Awaited.NODE_SET_UP, node_key(pod.node), node.created + _TO_SET_UP)


def _was_changed_since(workload: ObjectState, time: float) -> bool:
    created = workload.state.created if workload.state else None
    return created is None or max(created, workload.mark(Mark.ASKED) or 0.0) >= time


def preemption(delay: Delay) -> Wait | None:
    """Waits for the pods that were preempted to make room for this one."""
    pod = delay.pod
    if pod is None or not pod.nominated_node:
        return None
    victims_gone = glance(delay.context, _last_deadline_on, node_key(pod.nominated_node)) or delay.since
    until = min(victims_gone + _TO_BIND, delay.since + _LONGEST_GRACE)
    if not delay.context.cluster.can_see(Pod):  # the victims may be in a namespace that is not watched
        until = max(until, delay.since + _USUAL_DRAIN)
    earlier = delay.context.previous.wait if delay.context.previous else None
    if earlier is not None and earlier.awaited is Awaited.PREEMPTION:  # the victims may have just gone
        until = max(until, min(earlier.until, delay.context.now + _TO_BIND))
    return Wait(Awaited.PREEMPTION, node_key(pod.nominated_node), until)


def _last_deadline_on(cluster: Cluster, node: Key) -> float:
    return max((pod.deleting or 0.0 for pod in cluster.sources(Pod, NODE, node)), default=0.0)


def own_scheduler(delay: Delay) -> Wait | None:
    """Waits for the first answer of a scheduler other than the default one."""
    pod = delay.pod
    if pod is None or not pod.scheduler or pod.node or _was_refused(delay):
        return None
    return Wait(Awaited.SCHEDULER, key_of("Scheduler", "", pod.scheduler), delay.since + _TO_ANSWER)


def _was_refused(delay: Delay) -> bool:
    is_in_state = delay.pod is not None and delay.pod.unscheduled is not None
    return is_in_state or delay.known.signal(SignalName.UNSCHEDULABLE) is not None


def queue(delay: Delay) -> Wait | None:
    """Waits for the pod's turn: behind a gate, in a batch scheduler's queue, or behind runs that will end."""
    pod = delay.pod
    if pod is None or pod.node or not _is_queued(delay, pod):
        return None
    return Wait(Awaited.TURN, "", delay.since + _LONGEST_QUEUE)


def _is_queued(delay: Delay, pod: Pod) -> bool:
    if pod.gated:
        return True
    if pod.restart_policy == "Always" or not _was_refused(delay):
        return False
    if pod.scheduler:
        return True
    if pod.unscheduled is None or not _FULL.search(pod.unscheduled.message):
        return False
    return _size(delay.context.cluster, pod) in glance(delay.context, _sizes_of_runs, namespace_of(delay.key))


def _sizes_of_runs(cluster: Cluster, namespace: str) -> set[str]:
    """Returns the sizes of the pods that hold a node and will end. Each will leave room for one like it."""
    runs = (pod for pod in cluster.all(Pod, namespace) if pod.restart_policy != "Always")
    return {_size(cluster, pod) for pod in runs if pod.node and not pod.has_ended}


def _size(cluster: Cluster, pod: Pod) -> str:
    template = template_of(cluster, key_of(Pod.kind, pod.namespace, pod.name))
    return str([sorted((each.limits | each.requests).items()) for each in template.containers] if template else [])
