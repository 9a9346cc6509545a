from detector.config.values import MINUTE
from detector.engine.evaluation.findings import Finding
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.rules.openshift._operators import condition_is
from detector.engine.troubles import Trouble
from detector.observations.facts import ClusterOperator


@rule(
    ClusterOperator,
    name="ClusterOperatorUnavailable",
    trouble=Trouble.OPERATOR_FAILING,
    fires="an operator is not Available for {after}",
    severity="critical",
    after=5 * MINUTE,
    stock={"openshift": "ClusterOperatorDown"},
)
def check(context: RuleContext) -> Finding | None:
    return condition_is(context, "Available", "False", "is unavailable")
