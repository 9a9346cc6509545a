from detector.config.values import MINUTE
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding
from detector.engine.evaluation.rule import RuleContext, state_rule
from detector.observations.facts import Pod


@state_rule(
    Pod,
    name="PodResizeInfeasible",
    failure_mode=FailureMode.OTHER,
    fires="a pod has asked for {after} for an in-place resize that its node can never grant",
    quiet="a resize that is only deferred; one that an autoscaler settles by replacing the pod",
    after=10 * MINUTE,
)
def check(context: RuleContext, pod: Pod) -> Finding | None:
    refusal = pod.infeasible_resize
    if refusal is None or pod.terminating or pod.has_ended:
        return None
    return Finding(
        f"cannot be resized on node {pod.node}",
        context.onset(refusal.since, seen=context.last_change),
        quote=refusal.message,
        remark="It goes on running with the resources that it had.",
    )
