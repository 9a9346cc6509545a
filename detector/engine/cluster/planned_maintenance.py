"""Planned churn: nodes that are meant to be away, and OpenShift's installs and upgrades."""

import math

from detector.config.values import MINUTE
from detector.engine.cluster.model import Cluster
from detector.engine.cluster.object_state import ObjectState
from detector.engine.graph.relations import NOT_READY_NODES
from detector.engine.keys import node_key
from detector.observations.facts import ClusterVersion, Node

PLANNED, PLANNED_IN_UPDATE, SPOT = 15 * MINUTE, 30 * MINUTE, 5 * MINUTE
RETURN = 3 * MINUTE  # for pods to start again once their node is back

_REMOVAL_TAINTS = (
    "karpenter.sh/disrupted",
    "karpenter.sh/disruption",
    "ToBeDeletedByClusterAutoscaler",
    "node.cloudprovider.kubernetes.io/shutdown",
    "node.kubernetes.io/unschedulable",
)
_SPOT_LABELS = {
    "karpenter.sh/capacity-type": "spot",
    "eks.amazonaws.com/capacityType": "spot",
    "node.kubernetes.io/lifecycle": "spot",
    "cloud.google.com/gke-spot": "true",
    "cloud.google.com/gke-preemptible": "true",
    "kubernetes.azure.com/scalesetpriority": "spot",
    "machine.openshift.io/interruptible-instance": "",
}


def is_leaving(cluster: Cluster, node: Node) -> bool:
    ready = node.condition("Ready")
    return (
        node.cordoned
        or node.updating
        or node.deleting is not None
        or (ready is not None and "shutting down" in ready.message)
        or any(taint.key in _REMOVAL_TAINTS or taint.key in cluster.settings.removal_taints for taint in node.taints)
    )


def is_spot(node: Node) -> bool:
    labels = node.labels or {}
    return any(label in labels and labels[label].lower() == value for label, value in _SPOT_LABELS.items())


def is_absent(cluster: Cluster, node_name: str) -> bool:
    key = node_key(node_name)
    view = cluster.get(key)
    return view is not None and (view.gone is not None or key in cluster.subset(NOT_READY_NODES))


def quiet_until(cluster: Cluster, node_name: str, since: float) -> float:
    """Until when trouble that the node's absence caused at `since` is expected. Zero if it is not."""
    view = cluster.get(node_key(node_name))
    if view is None:
        return 0.0
    node = view.state
    if not isinstance(node, Node):
        return since + PLANNED if view.last("cordoned") > view.last("uncordoned") else 0.0
    allowance = PLANNED_IN_UPDATE if node.updating or is_upgrading(cluster) else PLANNED
    if is_leaving(cluster, node):
        return since + allowance
    if (returned := view.last("returned")) >= since:
        return min(since + allowance, returned + RETURN)
    if is_spot(node) and is_absent(cluster, node_name):
        return since + SPOT
    return since + allowance if view.gone is not None and node.when("Ready") else 0.0


def is_upgrading(cluster: Cluster) -> bool:
    version = cluster.version
    return version is not None and version.when("Progressing") is not None and not _is_installing(version)


def _is_installing(version: ClusterVersion) -> bool:
    return not (version.when("Available") or any(release.completed for release in version.history))


def install_start(cluster: Cluster) -> float | None:
    """When the install began, while it lasts."""
    version = cluster.version
    if version is None or not _is_installing(version):
        return None
    progressing = version.when("Progressing")
    return (version.history and version.history[-1].started) or (progressing and progressing.since) or version.created


def install_end(cluster: Cluster) -> float | None:
    """Infinity while it lasts. None where no ClusterVersion tells."""
    version = cluster.version
    if version is None:
        return None
    if _is_installing(version):
        return math.inf
    available = version.when("Available")
    ends = [release.finished for release in version.history if release.completed] + [available and available.since]
    return min((end for end in ends if end), default=0.0)


def control_plane_is_rebooting(cluster: Cluster) -> bool:
    """In an upgrade, the operators lose a replica with each control-plane node."""

    def is_away(view: ObjectState) -> bool:
        node = view.state
        return isinstance(node, Node) and (
            is_leaving(cluster, node) or not node.when("Ready") or view.last("returned") > cluster.now - 2 * RETURN
        )

    return is_upgrading(cluster) and any(
        is_away(cluster.objects.rows[node_key(node.name)])
        for node in cluster.all(Node)
        if cluster.is_control_plane(node.name)
    )
