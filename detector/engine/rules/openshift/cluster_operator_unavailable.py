from detector.config.values import MINUTE
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.rules.openshift._operators import condition_is
from detector.observations.facts import ClusterOperator


@rule(
    ClusterOperator,
    name="ClusterOperatorUnavailable",
    failure_mode=FailureMode.OPERATOR_FAILING,
    fires="an operator is not Available for {after}",
    severity="critical",
    after=5 * MINUTE,
    stock={"openshift": "ClusterOperatorDown"},
)
def check(context: RuleContext) -> Finding | None:
    return condition_is(context, "Available", "False", "is unavailable")
