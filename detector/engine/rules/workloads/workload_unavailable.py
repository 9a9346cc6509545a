from detector.config.values import MINUTE
from detector.engine.base import words
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding
from detector.engine.evaluation.rule import RuleContext, state_rule
from detector.engine.model.signal_names import Mark
from detector.engine.model.transitions.workloads import has_no_ready_pod
from detector.engine.rules.workloads._gates import held_by_gate
from detector.engine.rules.workloads._workloads import keys_of, node_left, unready_pods
from detector.observations.facts import Condition, DaemonSet, Deployment, Pod, StatefulSet, Workload


@state_rule(
    Deployment,
    StatefulSet,
    DaemonSet,
    name="WorkloadUnavailable",
    failure_mode=FailureMode.UNAVAILABLE,
    fires="a Deployment lacks minimum availability, or a StatefulSet or DaemonSet has no ready pod, for {after}",
    quiet="zero replicas",
    hint="pasted text shows a workload with fewer ready pods than it wants, and none of its pods",
    after=5 * MINUTE,
    stock={"kubernetes": "KubeDeploymentReplicasMismatch"},
)
def check(context: RuleContext, workload: Workload) -> Finding | None:
    if not _is_unavailable(workload):
        return _short_of_pods(context, workload)
    pods = unready_pods(context)
    since = _onset(context, workload, pods)
    suspects = node_left(context, since)
    reason = ""
    if workload.ready is not None and workload.desired is not None:
        reason = f"{workload.ready} of {workload.desired} pods are ready"
    reason = words.clauses(reason, held_by_gate(pods))
    return Finding("is unavailable", since, reason=reason, suspects=suspects, objects=keys_of(pods))


def _short_of_pods(context: RuleContext, workload: Workload) -> Finding | None:
    """Returns a hint for a pasted row with too few ready pods.

    Where pods are shown, their own alerts tell of this. A row alone may be of a rollout, so it never fires.
    """
    if not workload.partial or workload.deleting or workload.ready is None or workload.desired is None:
        return None
    if workload.ready >= workload.desired or context.cluster.owned(context.key, Pod):
        return None
    reason = f"{workload.ready} of {workload.desired} are ready"
    return Finding("is short of pods", None, reason=reason, hint=True, weak=True)


def _available(workload: Workload) -> Condition | None:
    """Returns a Deployment's Available condition, which honours maxUnavailable. The other kinds have none."""
    return workload.condition("Available") if isinstance(workload, Deployment) else None


def _is_unavailable(workload: Workload) -> bool:
    if workload.desired == 0 or workload.deleting:
        return False
    if available := _available(workload):
        return available.status == "False"
    return has_no_ready_pod(workload)


def _onset(context: RuleContext, workload: Workload, pods: list[Pod]) -> float | None:
    available = _available(workload)
    if available and available.since:
        return available.since
    return context.object.mark(Mark.DOWN) or context.onset(seen=context.object.changed) or _onset_by_pods(context, pods)


def _onset_by_pods(context: RuleContext, pods: list[Pod]) -> float | None:
    """Returns the onset that the pods show: a workload has been down no longer than they have been unready."""
    ages = [pod.ready_changed or (pod.created if pod.phase == "Pending" else None) for pod in pods]
    if ages and all(ages):
        return max(filter(None, ages))
    # A pod's age is only a bound, which is of use if it shows that the wait cannot be over.
    oldest = min((pod.created for pod in pods if pod.created), default=None)
    return oldest if oldest and oldest > context.now - context.limits.after else None
