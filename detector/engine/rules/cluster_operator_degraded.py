from detector.config.values import MINUTE
from detector.engine.findings import Finding
from detector.engine.rule import Look, rule
from detector.engine.rules._operators import in_state


@rule(
    "ClusterOperator",
    name="ClusterOperatorDegraded",
    fires="an operator is Degraded for {after}",
    quiet="a blip in an upgrade",
    after=10 * MINUTE,
    stock={"openshift": "ClusterOperatorDegraded"},
)
def check(look: Look) -> Finding | None:
    return in_state(look, "Degraded", "True", "is degraded")
