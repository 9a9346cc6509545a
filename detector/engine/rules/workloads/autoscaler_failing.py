import re

from detector.config.values import MINUTE
from detector.engine import words
from detector.engine.cluster.object_state import Signal
from detector.engine.cluster.optional_event_reasons import OptionalSignal
from detector.engine.evaluation.findings import Finding, Suspect
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.graph.relations import SCALES
from detector.engine.keys import key_of
from detector.engine.rules._memory import own_onset
from detector.engine.troubles import Trouble
from detector.observations.facts import APIService, Condition, HorizontalPodAutoscaler, Workload

_AT_ZERO = ("ScalingDisabled", "ScaledToZero")
# It tries every 15 s. A minute of errors at each rollout, while new pods have no metrics, adds up to far fewer.
_FEWEST_ERRORS_A_MINUTE = 2
_PREAMBLE = re.compile(r"^the HPA (?:controller )?was unable to [^:]{1,60}: ")
_METRICS_API = re.compile(r"from (resource|custom|external) metrics API")
_API_GROUPS = {"resource": "metrics.k8s.io", "custom": "custom.metrics.k8s.io", "external": "external.metrics.k8s.io"}
_API_OF_METRIC = {"Resource": "resource", "ContainerResource": "resource", "External": "external"}


@rule(
    HorizontalPodAutoscaler,
    name="AutoscalerFailing",
    trouble=Trouble.CANNOT_SCALE,
    fires="a HorizontalPodAutoscaler cannot read its metrics or scale for {after}, by its state or its events alone",
    quiet="a target at zero replicas; missing metrics of new pods during a rollout",
    after=10 * MINUTE,
)
def check(context: RuleContext) -> Finding | None:
    autoscaler = context.state if isinstance(context.state, HorizontalPodAutoscaler) else None
    errors = context.ongoing(context.object.signal(OptionalSignal.CANNOT_SCALE))
    failed = _failed_condition(autoscaler) if autoscaler else None
    if (failed is None and errors is None) or (autoscaler and _is_at_zero(context, autoscaler)):
        return None
    if failed is not None:
        since = own_onset(context, failed.since or (errors.began if errors else None))
        return _finding(context, failed.message or (errors.message if errors else failed.reason), since)
    if errors is None or (autoscaler and _has_recovered(autoscaler, errors)):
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
    """With several metrics it stays active while one of them fails, so only a later change of state proves it."""
    if autoscaler.when("ScalingActive") is None:
        return False
    changes = (condition.since for condition in autoscaler.conditions if condition.type != "ScalingLimited")
    return any(since is None or since >= errors.last for since in changes)


def _is_unbroken(errors: Signal, wait: float) -> bool:
    return errors.count(errors.last - wait) >= _FEWEST_ERRORS_A_MINUTE * wait / MINUTE


def _finding(context: RuleContext, error: str, since: float | None) -> Finding:
    return Finding(
        words.because("cannot scale", _PREAMBLE.sub("", error)),
        since,
        error,
        suspects=_metrics_apis(context, error),
        subject=context.key,
    )


def _metrics_apis(context: RuleContext, error: str) -> tuple[Suspect, ...]:
    """The APIServices that its metrics come through."""
    sorts = set(_METRICS_API.findall(error))
    autoscaler = context.state
    if not sorts and isinstance(autoscaler, HorizontalPodAutoscaler) and not autoscaler.when("AbleToScale", "False"):
        sorts = {_API_OF_METRIC.get(type, "custom") for type in autoscaler.metric_types or ("Resource",)}
    groups = {_API_GROUPS[sort] for sort in sorts}
    names = [api.name for api in context.cluster.all(APIService) if api.name.partition(".")[2] in groups]
    return tuple(Suspect(key_of("APIService", "", name), "reads its metrics from") for name in names)
