from detector.config.values import MINUTE
from detector.engine import words
from detector.engine.findings import Finding
from detector.engine.rule import Look, rule
from detector.engine.rules._workloads import blame_nodes, keys_of, unready_pods
from detector.observations.facts import ControllerRevision, Deployment, Pod, Workload

_USUAL_STEP = 2 * MINUTE


@rule(
    "Deployment",
    "StatefulSet",
    "DaemonSet",
    name="RolloutStalled",
    fires="the progress deadline is exceeded, or a StatefulSet or DaemonSet rollout stands still for {after}",
    quiet="a paused rollout; `OnDelete`; a partition",
    after=10 * MINUTE,
    stock={"kubernetes": "KubeDeploymentRolloutStuck"},
)
def check(look: Look) -> Finding | None:
    workload = look.state
    if not isinstance(workload, Workload) or workload.paused or workload.deleting or workload.desired == 0:
        return None
    if isinstance(workload, Deployment):
        progress = workload.when("Progressing", "False")
        if progress is None or progress.reason != "ProgressDeadlineExceeded":
            return None
        # The controller has done the waiting.
        since = progress.since and progress.since - look.limits.after
        summary, detail = "has passed the progress deadline of its rollout", progress.message
    else:
        if workload.strategy == "OnDelete" or workload.updated is None or workload.current is None:
            return None
        if workload.updated >= workload.current - workload.partition:
            return None
        since, summary, detail = _last_step(look), "has a rollout that stands still", ""
        if look.is_before(since + min(_USUAL_STEP, look.limits.after)):
            return None
    pods = unready_pods(look)
    suspects, excused = blame_nodes(look, since, pods)
    if workload.updated is not None and workload.desired is not None:
        summary += f", with {workload.updated} of {workload.desired} pods updated"
    target = f"{workload.kind.lower()}/{workload.name}"
    status = words.kubectl("rollout", "status", target, "--watch=false", namespace=workload.namespace)
    return Finding(summary, since, detail, status, not_before=excused, suspects=suspects, objects=keys_of(pods))


def _last_step(look: Look) -> float:
    made = [each.created for kind in (Pod, ControllerRevision) for each in look.cluster.owned(look.key, kind)]
    return max(filter(None, (look.view.mark("advanced"), *made)), default=look.view.met)
