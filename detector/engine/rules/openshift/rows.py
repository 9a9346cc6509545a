"""The rules on OpenShift's operators that are only data."""

from detector.config.values import MINUTE
from detector.engine.base.failure_modes import FailureMode
from detector.engine.evaluation.rule import row
from detector.engine.rules.openshift._operators import OperatorCondition
from detector.observations.facts import ClusterOperator

DEGRADED = row(
    ClusterOperator,
    OperatorCondition("Degraded", "True", "is degraded"),
    name="ClusterOperatorDegraded",
    failure_mode=FailureMode.OPERATOR_FAILING,
    fires="an operator is Degraded for {after}",
    quiet="a blip in an upgrade",
    after=10 * MINUTE,
    stock={"openshift": "ClusterOperatorDegraded"},
)
UNAVAILABLE = row(
    ClusterOperator,
    OperatorCondition("Available", "False", "is unavailable"),
    name="ClusterOperatorUnavailable",
    failure_mode=FailureMode.OPERATOR_FAILING,
    fires="an operator is not Available for {after}",
    severity="critical",
    after=5 * MINUTE,
    stock={"openshift": "ClusterOperatorDown"},
)
