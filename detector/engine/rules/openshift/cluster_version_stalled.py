import re

from detector.config.values import HOUR, MINUTE
from detector.engine import words
from detector.engine.evaluation.findings import Finding, Suspect
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.rules.openshift._operators import most_needed_first, operator_key, unavailable
from detector.engine.troubles import Trouble
from detector.observations.facts import ClusterOperator, ClusterVersion, MachineConfigPool, Node

_NO_PROGRESS, _NO_PROGRESS_ON_NODES = HOUR, 90 * MINUTE


@rule(
    ClusterVersion,
    name="ClusterVersionStalled",
    trouble=Trouble.UPGRADE_FAILING,
    fires='it is `Failing` for {after}; an install or upgrade over 1h old is `Failing` or "Unable to apply"; '
    "or it makes no progress for 1h (90m on machine-config)",
    quiet="an upgrade that advances, if only node by node",
    after=10 * MINUTE,
    stock={"openshift": "ClusterOperatorDown"},
)
def check(context: RuleContext) -> Finding | None:
    version = context.state
    if not isinstance(version, ClusterVersion):
        return None
    failing, progressing = version.when("Failing"), version.when("Progressing")
    why = failing.message if failing else progressing.message if progressing else ""
    waiting = _waits_for(context, f"{why} {progressing.message if progressing else ''}")
    dues = [failing.since + context.limits.after if failing.since else 0.0] if failing else []
    if progressing:
        began = (
            version.history and not version.history[0].completed and version.history[0].started
        ) or progressing.since
        if failing or "Unable to apply" in progressing.message:
            dues.append(began + HOUR if began else 0.0)
        patience = _NO_PROGRESS_ON_NODES if "machine-config" in waiting else _NO_PROGRESS
        still_until = max(began or 0.0, _last_progress(context, "machine-config" in waiting)) + patience
        if not context.is_before(still_until):
            dues.append(still_until)
    if not dues:
        return None
    what = f"is stalled on the way to {version.desired or 'its next version'}" if progressing else "is failing"
    return Finding(
        words.because(f"{what}, waiting for {words.listed(waiting)}" if waiting else what, why),
        min(context.now, min(dues) - context.limits.after) if min(dues) else None,
        why,
        "oc adm upgrade",
        not_before=min(dues),
        suspects=tuple(Suspect(operator_key(name), "waits for") for name in waiting),
    )


def _waits_for(context: RuleContext, message: str) -> list[str]:
    known = {operator.name for operator in context.cluster.all(ClusterOperator)}
    lists = re.findall(
        r"(?:[Cc]luster operators?|waiting on(?: cluster operators?)?|updating:) ((?:[a-z-]+(?:, )?){1,50})", message
    )
    names = {name for each in lists for name in each.split(", ") if name in known or not known} - {"are", "is", ""}
    if not names and "operators" in message:
        names = {operator.name for operator in unavailable(context.cluster)}
    return most_needed_first(names)


def _last_progress(context: RuleContext, on_nodes: bool) -> float:
    """What was seen to advance or, before the first sight, what the objects' own timestamps show."""
    if advanced := context.object.mark("advanced"):
        return advanced
    cluster = context.cluster
    steps = [each.condition("Progressing") for each in cluster.all(ClusterOperator)]
    nodes = [node.condition("Ready") for node in cluster.all(Node)]
    steps += [pool.condition("Updating") for pool in cluster.all(MachineConfigPool)]
    times = [condition.since for condition in (*steps, *nodes) if condition and condition.since]
    return max(times) if times and (nodes or not on_nodes) else context.object.first_seen
