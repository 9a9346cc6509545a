from detector.config.values import MINUTE
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.rules.openshift._operators import condition_is
from detector.observations.facts import ClusterOperator


@rule(
    ClusterOperator,
    name="ClusterOperatorDegraded",
    failure_mode=FailureMode.OPERATOR_FAILING,
    fires="an operator is Degraded for {after}",
    quiet="a blip in an upgrade",
    after=10 * MINUTE,
    stock={"openshift": "ClusterOperatorDegraded"},
)
def check(context: RuleContext) -> Finding | None:
    return condition_is(context, "Degraded", "True", "is degraded")
