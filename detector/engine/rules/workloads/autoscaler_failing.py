import re

from detector.config.values import MINUTE
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.model.object_state import Signal
from detector.engine.model.relations import SCALES
from detector.engine.model.signal_names import SignalName
from detector.observations.facts import Condition, HorizontalPodAutoscaler, Workload

_AT_ZERO = ("ScalingDisabled", "ScaledToZero")
# It tries every 15 s. A minute of errors at each rollout, while new pods have no metrics, adds up to far fewer.
_FEWEST_ERRORS_A_MINUTE = 2
_PREAMBLE = re.compile(r"^the HPA (?:controller )?was unable to [^:]{1,60}: ")


@rule(
    HorizontalPodAutoscaler,
    name="AutoscalerFailing",
    failure_mode=FailureMode.CANNOT_SCALE,
    fires="a HorizontalPodAutoscaler cannot read its metrics or scale for {after}, by its state or its events alone",
    quiet="a target at zero replicas; missing metrics of new pods during a rollout",
    after=10 * MINUTE,
)
def check(context: RuleContext) -> Finding | None:
    autoscaler = context.state if isinstance(context.state, HorizontalPodAutoscaler) else None
    errors = context.ongoing(context.object.signal(SignalName.CANNOT_SCALE))
    failed = _failed_condition(autoscaler) if autoscaler else None
    if failed is None and errors is None:
        return None
    if autoscaler and _is_at_zero(context, autoscaler):
        return None
    if failed is not None:
        return _by_condition(context, failed, errors)
    return _by_events(context, autoscaler, errors)


def _by_condition(context: RuleContext, failed: Condition, errors: Signal | None) -> Finding:
    """Returns the finding for a failed condition. Events give the time or the message where a pasted one has none."""
    if errors is None:
        return _finding(context, failed.message or failed.reason, context.onset(failed.since, seen=context.last_change))
    is_from_a_row = not failed.reason  # which shows only that there are no metrics
    error = errors.message if is_from_a_row else failed.message or errors.message
    began = errors.began if context.shows_its_start(errors) else None
    return _finding(context, error, context.onset(failed.since or began, seen=context.last_change))


def _by_events(
    context: RuleContext, autoscaler: HorizontalPodAutoscaler | None, errors: Signal | None
) -> Finding | None:
    if errors is None:
        return None
    if autoscaler and _has_recovered(autoscaler, errors):
        return None
    finding = _finding(context, errors.message, errors.began)
    finding.until = errors.until
    finding.proved = errors.last if _is_unbroken(errors, context.limits.after) else errors.began
    return finding


def _failed_condition(autoscaler: HorizontalPodAutoscaler) -> Condition | None:
    return autoscaler.when("AbleToScale", "False") or autoscaler.when("ScalingActive", "False")


def _is_at_zero(context: RuleContext, autoscaler: HorizontalPodAutoscaler) -> bool:
    inactive = autoscaler.when("ScalingActive", "False")
    if inactive is not None and inactive.reason in _AT_ZERO:
        return True
    targets = (context.cluster.state(key, Workload) for key in SCALES.targets(autoscaler))
    return any(target is not None and target.desired == 0 for target in targets)


def _has_recovered(autoscaler: HorizontalPodAutoscaler, errors: Signal) -> bool:
    """Whether the autoscaler's state shows that its errors are over.

    With several metrics it stays active while one of them fails, so only a later change of state proves it.
    """
    if autoscaler.when("ScalingActive") is None:
        return False
    changes = (condition.since for condition in autoscaler.conditions if condition.type != "ScalingLimited")
    return any(since is None or since >= errors.last for since in changes)


def _is_unbroken(errors: Signal, wait: float) -> bool:
    return errors.count_within(wait) >= _FEWEST_ERRORS_A_MINUTE * wait / MINUTE


def _finding(context: RuleContext, error: str, since: float | None) -> Finding:
    return Finding(
        "cannot scale",
        since,
        quote=error,
        gist=_PREAMBLE.sub("", error),
        summary_suffices=True,
        subject=context.key,
    )
