"""Whether a node still has work on it. A node that has none can stop or go at no cost."""

from collections.abc import Iterator

from detector.engine.base.keys import node_key
from detector.engine.model.cluster import Cluster
from detector.engine.model.relations import NODE
from detector.engine.model.signal_names import Mark
from detector.observations.facts import DaemonSet, Node, Pod


def is_empty(cluster: Cluster, node_name: str) -> bool:
    """Returns whether the node is known to have only its own agents, and pods that have ended."""
    return cluster.can_see(Pod) and next(work_on(cluster, node_name), None) is None


def was_emptied(cluster: Cluster, node: Node) -> bool:
    """Returns whether the node has had work, and all of that left or began to while the node was well."""
    known = cluster.objects.get(node_key(node.name))
    if known is None or known.mark(Mark.EMPTIED) is None or not cluster.can_see(Pod):
        return False
    return _is_all_leaving(cluster, node.name) if node.when("Ready") else is_empty(cluster, node.name)


def note_pod_leaving(cluster: Cluster, pod: Pod) -> None:
    """Marks the pod's node if this was its last work. What a sick kubelet throws out has not left of its own accord."""
    if not pod.node or pod.reason or _belongs_to_its_node(pod):
        return
    if not _is_all_leaving(cluster, pod.node):
        return
    node = cluster.state(node_key(pod.node), Node)
    if node is not None and node.when("Ready"):
        cluster.edit(node_key(pod.node)).set_mark(Mark.EMPTIED, cluster.now)


def _is_all_leaving(cluster: Cluster, node_name: str) -> bool:
    return all(pod.terminating for pod in work_on(cluster, node_name))


def work_on(cluster: Cluster, node_name: str) -> Iterator[Pod]:
    """Yields the pods that a drain would have to evict, in no order. Each of a node's pods asks this as it ends."""
    for key in cluster.source_keys(Pod, NODE, node_key(node_name)):
        pod = cluster.objects.rows[key].state
        if isinstance(pod, Pod) and not pod.has_ended and not _belongs_to_its_node(pod):
            yield pod


def _belongs_to_its_node(pod: Pod) -> bool:
    if pod.manifest_hash:
        return True
    return pod.owner is not None and pod.owner.kind in (DaemonSet.kind, Node.kind)
