from detector.config.values import MINUTE
from detector.engine import words
from detector.engine.cluster import churn
from detector.engine.findings import Finding, Suspect
from detector.engine.rule import Look, rule
from detector.engine.rules._operators import most_needed_first, operator_key, unavailable

_EARLY_INSTALL = 30 * MINUTE


@rule(
    "Cluster",
    name="ClusterOperatorsUnstable",
    fires="{count} operators are unavailable at once",
    quiet="the first 30m of an install",
    severity="critical",
    count=5,
)
def check(look: Look) -> Finding | None:
    down = unavailable(look.cluster)
    if len(down) < look.limits.count:
        return None
    began = churn.install_start(look.cluster)
    if look.cluster.version is None:
        began = min(filter(None, (operator.created for operator in down)), default=None)
    names = most_needed_first(operator.name for operator in down)
    times = sorted(condition.since or 0.0 for each in down if (condition := each.condition("Available")))
    return Finding(
        f"has {len(down)} operators unavailable at once: {words.listed(names, 6)}",
        times[look.limits.count - 1] or None,
        next_step="oc get clusteroperators",
        not_before=began + _EARLY_INSTALL if began else 0.0,
        suspects=tuple(Suspect(operator_key(name), "is unstable with") for name in names),
        objects=tuple(map(operator_key, names)),
    )
