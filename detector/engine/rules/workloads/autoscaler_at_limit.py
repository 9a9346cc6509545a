from detector.config.values import MINUTE
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding
from detector.engine.evaluation.rule import RuleContext, state_rule
from detector.engine.model.signal_names import SignalName
from detector.observations.facts import HorizontalPodAutoscaler


@state_rule(
    HorizontalPodAutoscaler,
    name="AutoscalerAtLimit",
    failure_mode=FailureMode.CANNOT_SCALE,
    fires="a HorizontalPodAutoscaler is at its maximum, and wants more, for {after}",
    quiet="a minimum equal to the maximum",
    after=15 * MINUTE,
    stock={"kubernetes": "KubeHpaMaxedOut"},
)
def check(context: RuleContext, autoscaler: HorizontalPodAutoscaler) -> Finding | None:
    limited = autoscaler.when("ScalingLimited")
    if limited is None or limited.reason != "TooManyReplicas":
        return None
    if autoscaler.maximum is not None and autoscaler.maximum == (autoscaler.minimum or 1):
        return None
    if autoscaler.when("ScalingActive", "False") or autoscaler.when("AbleToScale", "False"):
        return None  # the condition is left over from when it last worked
    target = f"{autoscaler.target.kind} {autoscaler.target.name}" if autoscaler.target else "its target"
    maximum = f"its maximum of {autoscaler.maximum} replicas" if autoscaler.maximum else "its maximum"
    problem = f"holds {target} at {maximum}, and wants more"
    rescaled = context.object.signal(SignalName.RESCALED)  # `kubectl describe` shows no condition's time
    stated = limited.since or (rescaled.last if rescaled else None)
    return Finding(problem, context.onset(stated, seen=context.last_change), subject=context.key)
