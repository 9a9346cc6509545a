from detector.config.values import MINUTE
from detector.engine import words
from detector.engine.evaluation.findings import Finding
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.rules.workloads._workloads import blame_nodes, keys_of, unready_pods
from detector.engine.troubles import Trouble
from detector.observations.facts import ControllerRevision, DaemonSet, Deployment, Pod, StatefulSet, Workload

_USUAL_STEP = 2 * MINUTE


@rule(
    Deployment,
    StatefulSet,
    DaemonSet,
    name="RolloutStalled",
    trouble=Trouble.UNAVAILABLE,
    fires="the progress deadline is exceeded, or a StatefulSet or DaemonSet rollout stands still for {after}",
    quiet="a paused rollout; `OnDelete`; a partition",
    after=10 * MINUTE,
    stock={"kubernetes": "KubeDeploymentRolloutStuck"},
)
def check(context: RuleContext) -> Finding | None:
    workload = context.state
    if not isinstance(workload, Workload) or workload.paused or workload.deleting or workload.desired == 0:
        return None
    if isinstance(workload, Deployment):
        progress = workload.when("Progressing", "False")
        if progress is None or progress.reason != "ProgressDeadlineExceeded":
            return None
        # The controller has done the waiting.
        since = progress.since and progress.since - context.limits.after
        summary, detail = "has passed the progress deadline of its rollout", progress.message
    else:
        if workload.strategy == "OnDelete" or workload.updated is None or workload.current is None:
            return None
        if workload.updated >= workload.current - workload.partition:
            return None
        since, summary, detail = _last_step(context), "has a rollout that stands still", ""
        if context.is_before(since + min(_USUAL_STEP, context.limits.after)):
            return None
    pods = unready_pods(context)
    suspects, excused = blame_nodes(context, since, pods)
    if workload.updated is not None and workload.desired is not None:
        summary += f", with {workload.updated} of {workload.desired} pods updated"
    target = f"{workload.kind.lower()}/{workload.name}"
    status = words.kubectl("rollout", "status", target, "--watch=false", namespace=workload.namespace)
    return Finding(summary, since, detail, status, not_before=excused, suspects=suspects, objects=keys_of(pods))


def _last_step(context: RuleContext) -> float:
    made = [each.created for kind in (Pod, ControllerRevision) for each in context.cluster.owned(context.key, kind)]
    return max(filter(None, (context.object.mark("advanced"), *made)), default=context.object.first_seen)
