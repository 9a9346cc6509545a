"""How far a rollout has got, and which pods are its own. The pods that it replaces say nothing about it."""

from typing import NamedTuple

from detector.engine.base.keys import Key, key_of
from detector.engine.base.words import counted
from detector.engine.model.cluster import Cluster
from detector.observations.facts import (
    ControllerRevision,
    CustomResource,
    DaemonSet,
    Deployment,
    Job,
    Object,
    Pod,
    ReplicaSet,
    StatefulSet,
    Workload,
)
from detector.observations.kinds import kind_part

ROLLOUT = "Rollout.argoproj.io"
# What can be verified, and the other kinds without which it cannot be.
NEEDS = {
    "Deployment": ("ReplicaSet", "Pod"),
    "StatefulSet": ("ControllerRevision", "Pod"),
    "DaemonSet": ("ControllerRevision", "Pod"),
    ROLLOUT: ("ReplicaSet", "Pod"),
    "Job": ("Pod",),
    "Pod": (),
}


class Rollout(NamedTuple):
    key: Key
    target: Workload | Pod | CustomResource
    progress: str
    is_complete: bool = False
    controllers: tuple[Key, ...] = ()  # those whose status speaks of this revision
    pods: tuple[Pod, ...] = ()  # of this revision, and not being deleted
    other_pods: tuple[Pod, ...] = ()

    @property
    def has_ended(self) -> bool:
        """Whether the target ran to its end, so that there is nothing that could stay ready."""
        return self.is_complete and (isinstance(self.target, Job) or _has_succeeded(self.target))


def key_for(state: Object) -> Key:
    return key_of(kind_part(state), state.namespace, state.name)


def rollout_of(cluster: Cluster, target: Workload | Pod | CustomResource) -> Rollout:
    key = key_for(target)
    if isinstance(target, Pod):
        is_well = _has_succeeded(target) or bool(target.ready)
        progress = "ready" if target.ready else (target.phase or "Pending").lower() + ("" if is_well else ", not ready")
        return Rollout(key, target, progress, is_well, pods=(target,))
    owned = cluster.owned(key, Pod)
    if isinstance(target, CustomResource):
        return _of_promoted_revisions(cluster, key, target, owned)
    if isinstance(target, Job):
        is_complete = target.when("Complete") is not None
        progress = "complete" if is_complete else "suspended" if target.paused else "running"
        return Rollout(key, target, progress, is_complete, (key,), tuple(pod for pod in owned if not pod.terminating))
    if (target.observed_generation or 0) < (target.generation or 0):
        return Rollout(key, target, "waiting for its controller to see the change")
    if isinstance(target, Deployment):
        controllers, current = _of_deployment(cluster, key, target)
    else:
        controllers, current = (key,), _of_latest_revision(cluster, key, target, owned)
    pods = tuple(pod for pod in current if not pod.terminating and pod.phase not in ("Failed", "Succeeded"))
    names = {pod.name for pod in pods}
    others = tuple(pod for pod in owned if pod.name not in names)
    progress, is_complete = _progress(target, pods)
    rollout = Rollout(key, target, progress, is_complete, controllers, pods, others)
    if obstacle := pod_in_the_way(rollout):
        return rollout._replace(
            progress=f"{progress}; waiting for {obstacle.name}, of an earlier revision, to be ready"
        )
    return rollout


def pod_in_the_way(rollout: Rollout) -> Pod | None:
    """Returns the unready old pod for which a StatefulSet waits. It goes on only while all of its pods are ready."""
    target = rollout.target
    if not isinstance(target, StatefulSet) or rollout.is_complete or target.strategy == "OnDelete":
        return None
    if _ready(rollout.pods) < len(rollout.pods) or any(pod.terminating for pod in rollout.other_pods):
        return None
    return next((pod for pod in rollout.other_pods if not pod.ready), None)


def _of_promoted_revisions(cluster: Cluster, key: Key, target: CustomResource, owned: list[Pod]) -> Rollout:
    """Returns the rollout of a resource that runs a new ReplicaSet beside the old one, until it promotes that."""
    sets = [each for each in cluster.owned(key, ReplicaSet) if each.name.endswith(f"-{target.pod_hash}")]
    if not target.pod_hash or not sets:
        return Rollout(key, target, "waiting for its controller to see the change")
    current = cluster.owned(key_for(sets[0]), Pod)
    pods = tuple(pod for pod in current if not pod.terminating and not pod.has_ended)
    names = {pod.name for pod in pods}
    others = tuple(pod for pod in owned if pod.name not in names)
    desired = (sets[0].desired or 0) if target.desired is None else target.desired
    progress = f"{_ready(pods)} of {counted(desired, 'new pod')} ready"
    if not target.is_promoted:
        progress += "; waiting for its steps, or to be promoted"
    is_complete = target.is_promoted and _ready(pods) >= max(desired, len(pods))
    return Rollout(key, target, progress, is_complete, (key_for(sets[0]),), pods, others)


def _has_succeeded(target: Object) -> bool:
    return isinstance(target, Pod) and target.phase == "Succeeded"


def _of_deployment(cluster: Cluster, key: Key, deployment: Deployment) -> tuple[tuple[Key, ...], list[Pod]]:
    for replica_set in cluster.owned(key, ReplicaSet):
        if replica_set.revision == deployment.revision:
            return (key, key_for(replica_set)), cluster.owned(key_for(replica_set), Pod)
    return (key,), []


def _of_latest_revision(cluster: Cluster, key: Key, workload: Workload, pods: list[Pod]) -> list[Pod]:
    if workload.strategy == "OnDelete":  # nothing is replaced, so the pods that there are must do
        return pods
    latest = max(cluster.owned(key, ControllerRevision), key=lambda each: each.revision, default=None)
    if latest is None:
        return []
    # A StatefulSet's pods are labelled with the revision's whole name, and a DaemonSet's with only its hash.
    labels = latest.name, latest.name.rpartition("-")[2]
    return [pod for pod in pods if (pod.labels or {}).get("controller-revision-hash") in labels]


def _progress(workload: Workload, pods: tuple[Pod, ...]) -> tuple[str, bool]:
    """Returns the progress in words, and whether the rollout is complete.

    That is as `kubectl rollout status` has it, and the pods themselves must agree: a status can be seconds behind.
    """
    desired, updated, ready = workload.desired or 0, workload.updated or 0, workload.ready or 0
    to_update = max(0, desired - workload.partition) if isinstance(workload, StatefulSet) else desired
    if workload.strategy != "OnDelete" and updated < to_update:
        return f"{updated} of {counted(to_update, 'pod')} updated, {_ready(pods)} of them ready", False
    if _ready(pods) < max(to_update, len(pods)):
        return f"{_ready(pods)} of {counted(max(to_update, len(pods)), 'new pod')} ready", False
    if not isinstance(workload, DaemonSet) and (surplus := (workload.current or 0) - desired) > 0:
        return f"{counted(surplus, 'old pod')} still to stop", False
    if ready < desired:
        return f"{ready} of {counted(desired, 'pod')} ready", False
    progressing = workload.condition("Progressing")
    if progressing is not None and progressing.reason == "ReplicaSetUpdated":  # minReadySeconds has not passed
        return "waiting for its pods to count as available", False
    return f"{ready} of {counted(desired, 'pod')} ready", True


def _ready(pods: tuple[Pod, ...]) -> int:
    return sum(bool(pod.ready) for pod in pods)
