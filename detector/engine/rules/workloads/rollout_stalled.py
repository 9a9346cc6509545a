from detector.config.values import MINUTE
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding
from detector.engine.evaluation.evidence import Evidence
from detector.engine.evaluation.rule import RuleContext, state_rule
from detector.engine.model.signal_names import Mark, SignalName
from detector.engine.rules.workloads._gates import held_by_gate
from detector.engine.rules.workloads._workloads import keys_of, node_left, rollout_command, unready_pods
from detector.observations.facts import (
    ControllerRevision,
    DaemonSet,
    Deployment,
    Pod,
    ReplicaSet,
    StatefulSet,
    Workload,
)

_USUAL_DEADLINE = 10 * MINUTE  # the default of progressDeadlineSeconds
_USUAL_STEP = 2 * MINUTE  # until then it is not even pending


@state_rule(
    Deployment,
    StatefulSet,
    DaemonSet,
    name="RolloutStalled",
    failure_mode=FailureMode.UNAVAILABLE,
    fires="the progress deadline is exceeded, or a StatefulSet or DaemonSet rollout stands still for {after}",
    quiet="a paused rollout; `OnDelete`; a partition",
    after=10 * MINUTE,
    waives_wait=True,
    stock={"kubernetes": "KubeDeploymentRolloutStuck"},
)
def check(context: RuleContext, workload: Workload) -> Finding | None:
    if workload.paused or workload.deleting or workload.desired == 0:
        return None
    if isinstance(workload, Deployment):
        problem, stall = "has passed the progress deadline of its rollout", _past_its_deadline(context, workload)
    else:
        problem, stall = "has a rollout that stands still", _standing_still(context, workload)
    if stall is None:
        return None

    pods = unready_pods(context)
    suspects = node_left(context, stall.since)
    if workload.updated is not None and workload.desired is not None:
        problem += f", with {workload.updated} of {workload.desired} pods updated"
        if pods:  # else "1 of 1 pods updated" would read as a success
            problem += f" and {len(pods)} not ready"
    status = rollout_command(workload, "status", "--watch=false")
    return Finding(
        problem,
        stall.since,
        reason=held_by_gate(pods),
        quote=stall.message,
        gist="",
        next_step=status,
        suspects=suspects,
        objects=keys_of(pods),
    )


def _past_its_deadline(context: RuleContext, deployment: Deployment) -> Evidence | None:
    progress = deployment.when("Progressing", "False")
    if progress is None or progress.reason != "ProgressDeadlineExceeded":
        return None
    context.waive_wait()
    if progress.since is None:
        return Evidence(progress.message, None)
    # Its own deadline is not known, but it cannot have stood still since before the rollout began.
    began = [each.created for each in context.cluster.owned(context.key, ReplicaSet) if each.created]
    began.append(context.object.last(SignalName.REVISION))
    since = max(progress.since - _USUAL_DEADLINE, *(time for time in began if time <= progress.since))
    return Evidence(progress.message, context.onset(since))


def _standing_still(context: RuleContext, workload: Workload) -> Evidence | None:
    if workload.strategy == "OnDelete" or workload.updated is None or workload.current is None:
        return None
    if workload.updated >= workload.current - workload.partition:
        return None
    made = [each.created for kind in (Pod, ControllerRevision) for each in context.cluster.owned(context.key, kind)]
    last_step = max(filter(None, (context.object.mark(Mark.ADVANCED), *made)), default=context.object.first_seen)
    if context.is_before(last_step + min(_USUAL_STEP, context.limits.after)):
        return None
    return Evidence("", last_step)
