import re

from detector.config.values import HOUR, MINUTE
from detector.engine.base import words
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding, Suspect
from detector.engine.evaluation.rule import RuleContext, state_rule
from detector.engine.model.operators import most_needed_first, operator_key
from detector.engine.model.signal_names import Mark
from detector.engine.rules.openshift._operators import unavailable
from detector.observations.facts import ClusterOperator, ClusterVersion, Condition, MachineConfigPool, Node

# OpenShift's own budgets are 20 minutes for an operator, and 90 for machine-config, which reboots every node.
_NO_PROGRESS, _NO_PROGRESS_ON_NODES = HOUR, 90 * MINUTE
_USUAL_UPGRADE = HOUR  # before that, "Unable to apply" comes and goes
_WAITS_FOR = re.compile(
    r"(?:[Cc]luster operators?|waiting (?:(?:up to|over) \d+ minutes )?on(?: cluster operators?)?|these operators:"
    r"|updating:) ((?:[a-z-]+(?:, )?){1,50})"
)
_NO_NAMES = {"", "is", "are"}  # as in "some cluster operators are not available"


@state_rule(
    ClusterVersion,
    name="ClusterVersionStalled",
    failure_mode=FailureMode.UPGRADE_FAILING,
    fires="it is `Failing`, or has not accepted its release, for {after}; an install or upgrade over 1h old is "
    '`Failing` or "Unable to apply"; or it makes no progress for 1h (90m on machine-config)',
    quiet="an upgrade that advances, if only node by node",
    after=10 * MINUTE,
    stock={"openshift": "ClusterOperatorDown"},
)
def check(context: RuleContext, version: ClusterVersion) -> Finding | None:
    return _stalled(context, version) or _refused(version)


def _refused(version: ClusterVersion) -> Finding | None:
    """Finds a release that was not accepted. The upgrade never begins, so nothing else shows it."""
    refusal = version.when("ReleaseAccepted", "False")
    if refusal is None:
        return None
    problem = "has not accepted the release that it was asked to go to"
    return Finding(problem, refusal.since, quote=refusal.message or refusal.reason, next_step="oc adm upgrade")


def _stalled(context: RuleContext, version: ClusterVersion) -> Finding | None:
    failing, progressing = version.when("Failing"), version.when("Progressing")
    messages = [condition.message for condition in (failing, progressing) if condition]
    if not messages:
        return None
    waiting = _waits_for(context, " ".join(messages))
    deadlines = _deadlines_of_upgrade(context, version, progressing, waiting) if progressing else []
    if failing:
        deadlines.append(failing.since + context.limits.after if failing.since else 0.0)
    if not deadlines:
        return None

    due = min(deadlines)
    problem = f"is stalled on the way to {version.desired or 'its next version'}" if progressing else "is failing"
    if waiting:
        problem += f", waiting for {words.listed(waiting)}"
    return Finding(
        problem,
        min(context.now, due - context.limits.after) if due else None,
        quote=messages[0],
        next_step="oc adm upgrade",
        not_before=due,
        suspects=tuple(Suspect(operator_key(name), "waits for") for name in waiting),
    )


def _deadlines_of_upgrade(
    context: RuleContext, version: ClusterVersion, progressing: Condition, waiting: list[str]
) -> list[float]:
    """Returns the times from which the upgrade counts as stalled. Zero stands for one that is unknown, and past."""
    deadlines = []
    latest = version.history[0] if version.history else None
    began = latest.started if latest and latest.started and not latest.completed else progressing.since
    if version.when("Failing") or "Unable to apply" in progressing.message:
        deadlines.append(began + _USUAL_UPGRADE if began else 0.0)
    is_on_nodes = "machine-config" in waiting
    patience = _NO_PROGRESS_ON_NODES if is_on_nodes else _NO_PROGRESS
    stalled_at = max(began or 0.0, _last_progress(context, is_on_nodes)) + patience
    if not context.is_before(stalled_at):
        deadlines.append(stalled_at)
    return deadlines


def _waits_for(context: RuleContext, message: str) -> list[str]:
    names = {name for listed in _WAITS_FOR.findall(message) for name in listed.split(", ")} - _NO_NAMES
    if known := {operator.name for operator in context.cluster.all(ClusterOperator)}:
        names &= known
    if not names and "operators" in message:
        names = {operator.name for operator in unavailable(context.cluster)}
    return most_needed_first(names)


def _last_progress(context: RuleContext, is_on_nodes: bool) -> float:
    """Returns when the upgrade was last seen to advance or, failing that, what the objects' own timestamps show."""
    if advanced := context.object.mark(Mark.ADVANCED):
        return advanced
    cluster = context.cluster
    nodes = cluster.all(Node)
    if is_on_nodes and not nodes:  # it may be advancing where we cannot see
        return context.object.first_seen
    steps = [operator.condition("Progressing") for operator in cluster.all(ClusterOperator)]
    steps += [pool.condition("Updating") for pool in cluster.all(MachineConfigPool)]
    steps += [node.condition("Ready") for node in nodes]
    return max((step.since for step in steps if step and step.since), default=context.object.first_seen)
