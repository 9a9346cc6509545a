from detector.config.values import MINUTE
from detector.engine.findings import Finding
from detector.engine.rule import Look, rule
from detector.engine.rules._operators import in_state


@rule(
    "ClusterOperator",
    name="ClusterOperatorUnavailable",
    fires="an operator is not Available for {after}",
    severity="critical",
    after=5 * MINUTE,
    stock={"openshift": "ClusterOperatorDown"},
)
def check(look: Look) -> Finding | None:
    return in_state(look, "Available", "False", "is unavailable")
