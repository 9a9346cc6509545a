"""What a change of state tells that the new state alone does not: restarts, flips, drains, revisions."""

import re
from collections.abc import Callable

from detector.config.values import HOUR
from detector.engine.cluster import planned_maintenance, pod_losses
from detector.engine.cluster.model import Cluster
from detector.engine.cluster.object_state import ObjectState
from detector.engine.keys import key_of, node_key
from detector.observations.facts import (
    ClusterOperator,
    ClusterVersion,
    Conditioned,
    ControllerRevision,
    MachineConfigPool,
    Node,
    Pod,
    ReplicaSet,
    State,
    Workload,
)

Changed = Callable[[str], None]
PRESSURES = ("MemoryPressure", "DiskPressure", "PIDPressure")


def note(cluster: Cluster, key: str, view: ObjectState, before: State | None, changed: Changed) -> None:
    after = view.state
    if isinstance(after, Pod):
        _pod(cluster, key, view, before if isinstance(before, Pod) else None, after, changed)
        pod_losses.note_state(cluster, key, view, before is not None, changed)
    elif isinstance(after, ReplicaSet | ControllerRevision):
        _revision(cluster, before.revision if isinstance(before, type(after)) else None, after, changed)
    elif isinstance(after, Workload):
        if isinstance(before, Workload):
            _workload(view, before, after)
    elif isinstance(after, Node):
        _node(cluster, key, view, before if isinstance(before, Node) else None, after)
    elif isinstance(after, ClusterOperator):
        _operator(cluster, key, view, before if isinstance(before, ClusterOperator) else None, after)
    elif isinstance(after, ClusterVersion):
        _version(cluster, key, view, before if isinstance(before, ClusterVersion) else None, after)
    elif isinstance(after, MachineConfigPool) and isinstance(before, MachineConfigPool):
        if (after.updated or 0) > (before.updated or 0):
            _upgrade_advances(cluster)


def note_eviction(cluster: Cluster, key: str, view: ObjectState, time: float, why: str, changed: Changed) -> None:
    """The pod's state and its event both tell of an eviction, which must count once."""
    if view.mark("evicted") is None:
        view.set_mark("evicted", time)
        view.note("evicted", time, why)
        if node := cluster.node_of(view):
            cluster.edit(node_key(node)).note("evictions", time, why, key)
            changed(node_key(node))
            _displace(cluster, key, node, time, changed)


def _pod(cluster: Cluster, key: str, view: ObjectState, before: Pod | None, pod: Pod, changed: Changed) -> None:
    now = view.seen
    if before is not None:
        if before.gated and not pod.gated:
            view.set_mark("ungated", now)
        for old, new in zip(before.containers, pod.containers, strict=False):
            if new.restarts and old.restarts is not None and new.restarts > old.restarts and old.name == new.name:
                view.note(f"restarted:{new.name}", now, count=new.restarts - old.restarts)
    disruption = pod.disruption
    if disruption is not None or pod.reason:
        time = min(now, (disruption and disruption.since) or (now if before else _last_activity(pod)))
        cause, why = (disruption.reason, disruption.message) if disruption else ("", pod.message)
        if cause == "PreemptionByScheduler" or pod.reason == "Preempting" or "reempted" in why:
            if view.mark("preempted") is None:
                view.set_mark("preempted", time)
                if view.last("preempted") < time - 60:
                    view.note("preempted", time, why)
        elif pod.reason == "Evicted" or (cause == "TerminationByKubelet" and "shutdown" not in why):
            note_eviction(cluster, key, view, time, pod.message or why, changed)
        elif cause == "EvictionByEvictionAPI" and pod.node and not (before and before.disruption):
            cluster.edit(node_key(pod.node)).note("drained", time)
            changed(node_key(pod.node))
    if pod.node and (pod.terminating or view.gone is not None) and not (before and before.terminating):
        node = cluster.get(node_key(pod.node))
        if node and isinstance(node.state, Node):
            if planned_maintenance.is_absent(cluster, pod.node) or planned_maintenance.is_leaving(cluster, node.state):
                _displace(cluster, key, pod.node, now, changed)


def _last_activity(pod: Pod) -> float:
    ends = (container.exit.finished for container in pod.containers if container.exit)
    return max(filter(None, (*ends, pod.ready_changed, pod.created)), default=0.0)


def _displace(cluster: Cluster, key: str, node: str, time: float, changed: Changed) -> None:
    """Once the pod is gone, this is all that ties its workload's trouble to the node."""
    if (owner := cluster.top_owner(key)) != key:
        cluster.edit(owner).note("displaced", time, related=node_key(node))
        changed(owner)


def _revision(cluster: Cluster, before: int | None, after: ReplicaSet | ControllerRevision, changed: Changed) -> None:
    if after.owner is None or not after.revision or after.revision in (1, before):
        return
    time = min(cluster.now, after.created or 0) if before is None else cluster.now
    if time > cluster.now - HOUR:
        key = key_of(after.owner.kind, after.namespace, after.owner.name)
        cluster.edit(key).note("revision", time, str(after.revision))
        cluster.record(time, key, "Rollout", f"revision {after.revision}", True)
        changed(key)


def _workload(view: ObjectState, before: Workload, after: Workload) -> None:
    if (before.generation, before.observed_generation) != (after.generation, after.observed_generation):
        view.set_mark("asked", view.seen)
    if after.kind in ("StatefulSet", "DaemonSet"):
        if before.updated != after.updated or before.partition != after.partition:
            view.set_mark("advanced", view.seen)
        if (before.ready == 0 and bool(before.desired)) != (down := after.ready == 0 and bool(after.desired)):
            view.set_mark("down", view.seen if down else None)


def _flips(
    cluster: Cluster, key: str, before: Conditioned | None, after: Conditioned, good: dict[str, str]
) -> set[str]:
    """The conditions that went from good to bad or back. Each change goes on the timeline."""
    flipped = set()
    for aspect, healthy in good.items():
        old, new = before and before.condition(aspect), after.condition(aspect)
        if new is not None and new.status != (old.status if old else healthy):
            time = cluster.now if old else min(cluster.now, new.since or cluster.now)
            cluster.record(time, key, aspect, new.status, new.status == healthy)
            if old and healthy in (old.status, new.status):
                flipped.add(aspect)
    return flipped


def _node(cluster: Cluster, key: str, view: ObjectState, before: Node | None, node: Node) -> None:
    now = view.seen
    flipped = _flips(cluster, key, before, node, {"Ready": "True"} | dict.fromkeys(PRESSURES, "False"))
    leaving = planned_maintenance.is_leaving(cluster, node)
    if node.cordoned != bool(before and before.cordoned):
        tainted = (taint.added for taint in node.taints if taint.key == "node.kubernetes.io/unschedulable")
        since = now if before else min(now, next(tainted, None) or now)
        view.set_mark("cordoned", since if node.cordoned else None)
        view.set_mark("draining", None)
        cluster.record(since, key, "Cordoned", str(node.cordoned), not node.cordoned)
    if before is None:
        return
    if "Ready" in flipped and not node.when("Ready"):
        view.set_mark("joined", now)
        if not leaving:
            view.note("lost-ready", now)
    if not leaving and planned_maintenance.is_leaving(cluster, before):
        view.note("returned", now)
    if before.version and node.version != before.version:
        view.note("change", now, f"kubelet went from {before.version} to {node.version}")
    if before.updating and not node.updating:
        _upgrade_advances(cluster)


def _operator(
    cluster: Cluster, key: str, view: ObjectState, before: ClusterOperator | None, after: ClusterOperator
) -> None:
    good = {"Available": "True", "Degraded": "False", "Progressing": "False"}
    flipped = _flips(cluster, key, before, after, good) - {"Progressing"}
    if before is None:
        return
    if after.version != before.version:
        _upgrade_advances(cluster)
    if flipped and not planned_maintenance.control_plane_is_rebooting(cluster):
        for aspect in flipped:
            condition = after.condition(aspect)
            view.note(f"flip:{aspect}", view.seen, condition.message if condition and not _is_well(after) else "")
        if _is_well(before) != _is_well(after):
            view.note("flip:health", view.seen)


def _is_well(operator: ClusterOperator) -> bool:
    return operator.when("Available") is not None and operator.when("Degraded") is None


def _version(
    cluster: Cluster, key: str, view: ObjectState, before: ClusterVersion | None, after: ClusterVersion
) -> None:
    _flips(cluster, key, before, after, {"Failing": "False"})
    if after.desired != (before.desired if before else "") and after.history:
        cluster.record(min(cluster.now, after.history[0].started or cluster.now), key, "Version", after.desired, True)
    if before is not None and (after.desired != before.desired or _steps_done(after) > _steps_done(before) >= 0):
        view.set_mark("advanced", view.seen)


def _steps_done(version: ClusterVersion) -> int:
    progressing = version.condition("Progressing")
    match = re.search(r"(\d{1,9})(?: of \d+ done|% complete)", progressing.message if progressing else "")
    return int(match[1]) if match else -1


def _upgrade_advances(cluster: Cluster) -> None:
    for key in cluster.graph.keys("ClusterVersion"):
        cluster.edit(key).set_mark("advanced", cluster.now)
