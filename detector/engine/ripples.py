"""Which other objects a change may put in a different light."""

from collections.abc import Container, Iterator

from detector.engine.cluster.model import Cluster
from detector.engine.keys import key_of, node_key
from detector.observations.facts import OPENSHIFT_KINDS, Node, Pod, State


def ripples(
    cluster: Cluster, key: str, before: State | None, after: State, troubled: Container[str], reads_labels: bool
) -> Iterator[str]:
    if isinstance(after, Pod):
        if troubled:
            near = (*cluster.lineage(key)[1:], node_key(after.node or ""))
            yield from (other for other in near if other in troubled)
        return
    if isinstance(after, Node):
        if not isinstance(before, Node) or _outline(before) != _outline(after) or cluster.objects.rows[key].gone:
            yield from (pod for pod in cluster.on_node.of(after.name) if pod in troubled)
    elif after.kind in OPENSHIFT_KINDS:
        cluster.edit(cluster.key)  # the cluster has no state of its own, but is the subject of a rule
        yield cluster.key
        yield from (other for kind in OPENSHIFT_KINDS for other in cluster.groups.of(kind))
    elif after.kind == "Job" and after.owner:
        runs = cluster.children.of(key_of(after.owner.kind, after.namespace, after.owner.name))
        yield from (run for run in runs if run in troubled)
    # The user's settings reach an object through its owners and its namespace.
    if before is not None and (
        before.annotations != after.annotations or (reads_labels and before.labels != after.labels)
    ):
        if after.kind == "Namespace":
            yield from (other for other in cluster.objects.rows if other.split("/", 2)[1] == after.name)
        for child in cluster.children.of(key):
            yield from (child, *cluster.children.of(child))


def _outline(node: Node) -> tuple[object, ...]:
    return node.when("Ready") is None, node.cordoned, node.updating, node.deleting, node.taints
