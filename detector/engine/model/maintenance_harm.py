"""When nodes that leave on purpose are an outage all the same."""

from collections.abc import Iterator

from detector.config.values import MINUTE
from detector.engine.base.keys import node_key
from detector.engine.model import occupancy, planned_maintenance, targets
from detector.engine.model.cluster import Cluster
from detector.engine.model.relations import ENDPOINT_NODE, NOT_READY_NODES, SLICE, UNPLACED
from detector.observations.facts import EndpointSlice, Node, Pod

_TO_BE_PLACED = MINUTE  # an evicted pod's replacement may be refused once, before there is room


def too_many_are_leaving(cluster: Cluster) -> bool:
    """Returns whether most nodes have stopped on purpose or none stays, and work has been lost by that.

    Cordons alone cost nothing: an update of a node group sets them on all of its old nodes at the start.
    """
    count = len(cluster.graph.keys(Node.kind))
    if count < 2 or not cluster.can_see(Node):
        return False
    if not _most_have_stopped(cluster, count) and _one_stays(cluster):
        return False
    if len(cluster.subset(NOT_READY_NODES)) == count or _pods_lack_room(cluster):
        return True
    return not all(occupancy.is_empty(cluster, node.name) for node in _stopped_on_purpose(cluster))


def takes_a_whole_service(cluster: Cluster, node_name: str) -> bool:
    """Returns whether a Service has endpoints on this node, and none on another that still runs."""
    if occupancy.is_empty(cluster, node_name):  # its agents serve only the node itself
        return False
    slices = cluster.sources(EndpointSlice, ENDPOINT_NODE, node_key(node_name))
    for service in sorted({key for each in slices for key in targets.service_of_slice(each)}):
        homes = (
            endpoint.node for each in cluster.sources(EndpointSlice, SLICE, service) for endpoint in each.endpoints
        )
        if all(home == node_name or _has_stopped_on_purpose(cluster, home) for home in homes):
            return True
    return False


def _has_stopped_on_purpose(cluster: Cluster, node_name: str) -> bool:
    node = cluster.state(node_key(node_name), Node)
    if node is None or not planned_maintenance.is_absent(cluster, node_name):
        return False
    return planned_maintenance.is_leaving(cluster, node) or planned_maintenance.is_spot(node)


def _stopped_on_purpose(cluster: Cluster) -> Iterator[Node]:
    for key in cluster.subset(NOT_READY_NODES):
        node = cluster.state(key, Node)
        if node is not None and _has_stopped_on_purpose(cluster, node.name):
            yield node


def _most_have_stopped(cluster: Cluster, count: int) -> bool:
    """Returns whether over half of the nodes have stopped on purpose. Retired ones are no longer among the nodes."""
    if 2 * len(cluster.subset(NOT_READY_NODES)) <= count:
        return False
    stopped = list(_stopped_on_purpose(cluster))
    retired = sum(planned_maintenance.is_retired(cluster, node) for node in stopped)
    away = len(stopped) - retired
    return away > 1 and 2 * away > count - retired


def _one_stays(cluster: Cluster) -> bool:
    nodes = (cluster.state(key, Node) for key in cluster.graph.keys(Node.kind))
    return any(not planned_maintenance.is_leaving(cluster, node) for node in nodes if node)


def _pods_lack_room(cluster: Cluster) -> bool:
    """Returns whether a pod has lately been refused a node. One that has waited for hours has another cause."""
    earliest, latest = cluster.now - planned_maintenance.PLANNED_IN_UPDATE, cluster.now - _TO_BE_PLACED
    pods = (cluster.state(key, Pod) for key in cluster.subset(UNPLACED))
    refusals = (pod.unscheduled for pod in pods if pod and pod.priority >= 0)
    return any(earliest < (refusal.since or latest) <= latest for refusal in refusals if refusal)
