"""Planned churn: nodes that are meant to be away, and OpenShift's installs and upgrades."""

import math

from detector.config.values import HOUR, MINUTE
from detector.engine.base.keys import node_key
from detector.engine.model import occupancy
from detector.engine.model.cluster import Cluster
from detector.engine.model.signal_names import Mark, SignalName
from detector.observations.facts import ClusterVersion, Node, Taint

# How long a node's planned absence excuses the trouble that it causes.
PLANNED = 15 * MINUTE  # a drain and a reboot, of bare metal too
PLANNED_IN_UPDATE = 30 * MINUTE  # OpenShift also writes a new operating system
SPOT = 5 * MINUTE  # the cloud's controller removes a reclaimed node within this time
RETURN = 3 * MINUTE  # for pods to start again once their node is back

_TO_DRAIN = HOUR  # from a tool's taint until it has emptied and stopped the node; an older taint is for something else
_TO_STOP = 5 * MINUTE  # from the last pod's end until a machine that is switched off for that is missed

CORDON_TAINT = "node.kubernetes.io/unschedulable"
_SWITCHED_OFF_TAINT = "node.cloudprovider.kubernetes.io/shutdown"
# Whoever sets one of these goes on to evict the node's pods, with or without a cordon.
_DRAIN_TAINTS = ("karpenter.sh/disrupted", "karpenter.sh/disruption", "ToBeDeletedByClusterAutoscaler")
_LEAVING_TAINTS = (
    *_DRAIN_TAINTS,
    CORDON_TAINT,
    _SWITCHED_OFF_TAINT,
    "cloud.google.com/impending-node-termination",
)
_SPOT_LABELS = {
    "karpenter.sh/capacity-type": "spot",
    "eks.amazonaws.com/capacityType": "spot",
    "node.kubernetes.io/lifecycle": "spot",
    "cloud.google.com/gke-spot": "true",
    "cloud.google.com/gke-preemptible": "true",
    "kubernetes.azure.com/scalesetpriority": "spot",
}
_SPOT_WHATEVER_THE_VALUE = ("machine.openshift.io/interruptible-instance", "cluster.x-k8s.io/interruptible")


def is_leaving(cluster: Cluster, node: Node) -> bool:
    if node.cordoned or node.updating or node.deleting is not None:
        return True
    if any(taint.key in (*_LEAVING_TAINTS, *cluster.settings.removal_taints) for taint in node.taints):
        return True
    if node.when("Ready"):
        return False
    # Soon after the kubelet's last word, the node controller writes its own over it.
    known = cluster.get(node_key(node.name))
    return is_shutting_down(node) or (known is not None and known.mark(Mark.SHUT_DOWN) is not None)


def is_shutting_down(node: Node) -> bool:
    ready = node.condition("Ready")
    return ready is not None and "shutting down" in ready.message


def drain_taints(cluster: Cluster, node: Node) -> list[Taint]:
    return [taint for taint in node.taints if taint.key in (*_DRAIN_TAINTS, *cluster.settings.removal_taints)]


def is_spot(node: Node) -> bool:
    labels = node.labels or {}
    if any(label in labels for label in _SPOT_WHATEVER_THE_VALUE):
        return True
    return any(labels.get(label, "").lower() == value for label, value in _SPOT_LABELS.items())


def is_absent(cluster: Cluster, node_name: str) -> bool:
    """Returns whether the node is not ready, or has been deleted."""
    known = cluster.get(node_key(node_name))
    if known is None or not isinstance(known.state, Node):
        return False
    return known.gone is not None or _is_not_ready(known.state)


def _is_not_ready(node: Node) -> bool:
    return bool(node.conditions) and not node.when("Ready")


def is_absent_or_leaving(cluster: Cluster, node_name: str) -> bool:
    node = cluster.state(node_key(node_name), Node)
    return is_absent(cluster, node_name) or (node is not None and is_leaving(cluster, node))


def quiet_until(cluster: Cluster, node_name: str, since: float) -> float:
    """Returns until when trouble that the node's absence caused at `since` is expected. Zero if it is not."""
    known = cluster.get(node_key(node_name))
    if known is None:
        return 0.0
    node = known.state
    if not isinstance(node, Node):
        is_cordoned = known.last(SignalName.CORDONED) > known.last(SignalName.UNCORDONED)
        return since + PLANNED if is_cordoned else 0.0
    allowance = PLANNED_IN_UPDATE if node.updating or is_upgrading(cluster) else PLANNED
    if is_leaving(cluster, node) or _stopped_once_empty(cluster, node) or is_retired(cluster, node):
        return since + allowance
    if (returned := known.last(SignalName.RETURNED)) >= since:
        return min(since + allowance, returned + RETURN)
    if is_spot(node) and is_absent(cluster, node_name):
        return since + SPOT
    was_deleted_while_well = known.gone is not None and node.when("Ready")
    return since + allowance if was_deleted_while_well else 0.0


def is_retired(cluster: Cluster, node: Node) -> bool:
    """Returns whether the node was marked for removal and emptied, and has stopped.

    Some platforms keep such a Node, to start its machine again when it is needed. One that was only cordoned is
    expected back.
    """
    if not _is_not_ready(node) or node.updating or cluster.is_control_plane(node.name):
        return False
    return _is_marked_for_removal(cluster, node) and occupancy.is_empty(cluster, node.name)


def _is_marked_for_removal(cluster: Cluster, node: Node) -> bool:
    if drain_taints(cluster, node):
        return True
    if node.cordoned and any(taint.key == _SWITCHED_OFF_TAINT for taint in node.taints):
        return True
    return _stopped_soon_after(cluster, node, Mark.FENCED, _TO_DRAIN)


def _stopped_once_empty(cluster: Cluster, node: Node) -> bool:
    """Returns whether the node stopped right after its last pod left, as one does that is made for a single pod."""
    return _stopped_soon_after(cluster, node, Mark.EMPTIED, _TO_STOP) and occupancy.is_empty(cluster, node.name)


def _stopped_soon_after(cluster: Cluster, node: Node, mark: Mark, within: float) -> bool:
    known = cluster.get(node_key(node.name))
    if known is None or not _is_not_ready(node):
        return False
    marked, stopped = known.mark(mark), known.mark(Mark.JOINED)  # that is renewed whenever it loses Ready
    return marked is not None and stopped is not None and stopped - within <= marked <= stopped


def is_upgrading(cluster: Cluster) -> bool:
    version = cluster.version
    if version is None or _is_installing(version):
        return False
    return version.when("Progressing") is not None


def _is_installing(version: ClusterVersion) -> bool:
    return not (version.when("Available") or any(release.completed for release in version.history))


def install_start(cluster: Cluster) -> float | None:
    """Returns when the install began, or None if none is under way."""
    version = cluster.version
    if version is None or not _is_installing(version):
        return None
    if version.history and version.history[-1].started:
        return version.history[-1].started
    progressing = version.when("Progressing")
    return progressing.since if progressing and progressing.since else version.created


def install_end(cluster: Cluster) -> float | None:
    """Returns when the install ended: infinity while it lasts, and None where no ClusterVersion tells."""
    version = cluster.version
    if version is None:
        return None
    if _is_installing(version):
        return math.inf
    ends = [release.finished for release in version.history if release.completed]
    if available := version.when("Available"):
        ends.append(available.since)
    return min(filter(None, ends), default=0.0)


def control_plane_is_rebooting(cluster: Cluster) -> bool:
    """Returns whether an upgrade has a control-plane node away, which costs each operator a replica."""
    if not is_upgrading(cluster):
        return False
    return any(_is_away(cluster, node) for node in cluster.all(Node) if cluster.is_control_plane(node.name))


def _is_away(cluster: Cluster, node: Node) -> bool:
    if is_leaving(cluster, node) or not node.when("Ready"):
        return True
    # Its pods must start, and then the operators must notice.
    known = cluster.get(node_key(node.name))
    return known is not None and known.last(SignalName.RETURNED) > cluster.now - 2 * RETURN
