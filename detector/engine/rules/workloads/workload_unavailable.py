from detector.config.values import MINUTE
from detector.engine.evaluation.findings import Finding
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.rules.workloads._workloads import blame_nodes, keys_of, unready_pods
from detector.engine.troubles import Trouble
from detector.observations.facts import DaemonSet, Deployment, StatefulSet, Workload


@rule(
    Deployment,
    StatefulSet,
    DaemonSet,
    name="WorkloadUnavailable",
    trouble=Trouble.UNAVAILABLE,
    fires="a Deployment lacks minimum availability, or a StatefulSet or DaemonSet has no ready pod, for {after}",
    quiet="zero replicas",
    after=5 * MINUTE,
    stock={"kubernetes": "KubeDeploymentReplicasMismatch"},
)
def check(context: RuleContext) -> Finding | None:
    workload = context.state
    if not isinstance(workload, Workload) or workload.desired == 0 or workload.deleting:
        return None
    available = workload.condition("Available") if isinstance(workload, Deployment) else None
    if available.status != "False" if available else not (workload.ready == 0 and workload.desired):
        return None
    pods = unready_pods(context)
    since = (available and available.since) or context.object.mark("down")
    if since is None:  # it has been so no longer than its pods have been unready
        ages = [pod.ready_changed or (pod.created if pod.phase == "Pending" else None) for pod in pods]
        known = (
            max(filter(None, ages))
            if ages and all(ages)
            else min(filter(None, (pod.created for pod in pods)), default=None)
        )
        since = context.onset(known if known and (all(ages) or known > context.now - context.limits.after) else None)
    suspects, excused = blame_nodes(context, since, pods)
    count = (
        f": {workload.ready} of {workload.desired} pods are ready"
        if None not in (workload.ready, workload.desired)
        else ""
    )
    return Finding(f"is unavailable{count}", since, not_before=excused, suspects=suspects, objects=keys_of(pods))
