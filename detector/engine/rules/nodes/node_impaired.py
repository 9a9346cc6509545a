from detector.config.values import MINUTE
from detector.engine.base import words
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Awaited, Finding, Wait
from detector.engine.evaluation.rule import RuleContext, state_rule
from detector.engine.model import node_conditions
from detector.observations.facts import Node

_SETTING_UP = 20 * MINUTE  # a new node's routes, network plugin and drivers come after its kubelet
_FIRST_STATUS = 3 * MINUTE  # a condition that is set this soon after the node's creation is its first


@state_rule(
    Node,
    name="NodeImpaired",
    failure_mode=FailureMode.NODE_IMPAIRED,
    fires="a node is Ready, but another condition says for {after} that a part of it does not work, as "
    "`NetworkUnavailable`, `KernelDeadlock`, `ReadonlyFilesystem` or `StorageReady=False` do; a new node gets 20m",
    quiet="planned churn; a notice, such as `VMEventScheduled`",
    hint="a node has a condition that only casts doubt, like `FrequentKubeletRestart` or `NTPProblem`",
    after=5 * MINUTE,
)
def check(context: RuleContext, node: Node) -> Finding | None:
    faults = node_conditions.faults(node)
    # A node that is down is NodeNotReady's, and nothing keeps its other conditions up to date.
    if not faults or not (node.when("Ready") or context.was_ready_to_fire):
        return None
    fault = faults[0]
    is_hint = not node_conditions.is_harmful(fault)
    ready = node.condition("Ready")  # a node that has just come back has yet to report its parts anew
    stated = max(filter(None, (fault.since, ready.since if ready else None))) if fault.since else context.last_change
    since = context.onset(stated, hint=is_hint)
    others = words.listed(f"{each.type}={each.status}" for each in faults[1:])
    excused = context.excused_until(since, [node.name])
    waits = (Wait(Awaited.NODE_RETURN, context.key, excused) if excused else None, _set_up(context, node, fault.since))
    return Finding(
        f"reports {fault.type}={fault.status}",
        since,
        quote=fault.message or fault.reason,
        remark=f"It also reports {others}." if others else "",
        wait=max(filter(None, waits), key=lambda wait: wait.until, default=None),
        hint=is_hint,
    )


def _set_up(context: RuleContext, node: Node, since: float | None) -> Wait | None:
    """Returns the wait for a part that has never worked, of a node that may be new."""
    if node.created is None or (since is not None and since >= node.created + _FIRST_STATUS):
        return None
    return Wait(Awaited.NODE_SET_UP, context.key, node.created + _SETTING_UP)
