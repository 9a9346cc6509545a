"""What the well-known finalizers wait for."""

from detector.config.values import MINUTE
from detector.engine.base import words
from detector.engine.base.keys import Key
from detector.engine.model.cluster import Cluster
from detector.engine.model.relations import CLAIM
from detector.observations.facts import Object, PersistentVolume, Pod

CLAIM_IN_USE = "kubernetes.io/pvc-protection"
FOREGROUND = "foregroundDeletion"

CLEAN_UP = MINUTE  # after the last pod's grace period

_WAITS_FOR = {
    CLAIM_IN_USE: "its pods to be deleted",
    "kubernetes.io/pv-protection": "its claim to be deleted",
    FOREGROUND: "what it owns to be deleted",
    "orphan": "the garbage collector to release what it owns",
    "service.kubernetes.io/load-balancer-cleanup": "the provider to delete the load balancer",
    "external-attacher/": "the CSI driver to detach the volume",
    "external-provisioner.volume.kubernetes.io/": "the CSI driver to delete the volume",
    "snapshot.storage.kubernetes.io/": "a snapshot to be finished",
}
_ANY_OTHER = "its controller to clean up"


def pods_awaited(cluster: Cluster, key: Key, state: Object) -> list[Pod]:
    if CLAIM_IN_USE in state.finalizers:
        return [pod for pod in cluster.sources(Pod, CLAIM, key) if pod.node != ""]
    if FOREGROUND in state.finalizers:
        return cluster.owned(key, Pod)
    return []


def held_by(state: Object, pods: list[Pod]) -> str:
    """Returns a clause such as "finalizer X waits for ...". `pods` are the pods that the object waits for."""
    if not state.finalizers:
        return ""
    finalizer = next((each for each in state.finalizers if each in (CLAIM_IN_USE, FOREGROUND)), state.finalizers[0])
    what = next((text for start, text in _WAITS_FOR.items() if finalizer.startswith(start)), _ANY_OTHER)
    if pods:
        what = f"{'pod' if len(pods) == 1 else 'pods'} {words.listed(pod.name for pod in pods)} to be deleted"
    elif isinstance(state, PersistentVolume) and state.claim and finalizer.endswith("pv-protection"):
        what = f"claim {state.claim.namespace}/{state.claim.name} to be deleted"
    return f"finalizer {finalizer} waits for {what}"


def end_of_grace(pods: list[Pod]) -> float:
    """Returns until when these pods may take to stop, or zero if one of them has not been asked to."""
    if any(pod.deleting is None for pod in pods):
        return 0.0
    return max((pod.deleting or 0.0 for pod in pods), default=0.0)
