from detector.config.values import MINUTE
from detector.engine.base import words
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding
from detector.engine.evaluation.rule import CLUSTER, RuleContext, rule
from detector.engine.model import planned_maintenance
from detector.engine.model.operators import most_needed_first, operator_key
from detector.engine.rules.openshift._operators import unavailable

_EARLY_INSTALL = 30 * MINUTE  # most operators wait for the first workers
_MOST_NAMED = 6


@rule(
    CLUSTER,
    name="ClusterOperatorsUnstable",
    failure_mode=FailureMode.UPGRADE_FAILING,
    fires="{count} operators are unavailable at once",
    quiet="the first 30m of an install",
    severity="critical",
    count=5,
)
def check(context: RuleContext) -> Finding | None:
    down = unavailable(context.cluster)
    if len(down) < context.limits.count:
        return None
    if context.cluster.version is None:
        installing_since = min((operator.created for operator in down if operator.created), default=None)
    else:
        installing_since = planned_maintenance.install_start(context.cluster)
    names = most_needed_first(operator.name for operator in down)
    times = sorted(condition.since or 0.0 for each in down if (condition := each.condition("Available")))
    return Finding(
        f"has {len(down)} operators unavailable at once",
        times[context.limits.count - 1] or None,
        reason=words.listed(names, _MOST_NAMED),
        next_step="oc get clusteroperators",
        not_before=installing_since + _EARLY_INSTALL if installing_since else 0.0,
        objects=tuple(map(operator_key, names)),
    )
