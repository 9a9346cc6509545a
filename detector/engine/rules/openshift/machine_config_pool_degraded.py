import re

from detector.config.values import MINUTE
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding, Suspect
from detector.engine.base.keys import node_key
from detector.engine.evaluation.rule import RuleContext, state_rule
from detector.engine.model.operators import operator_key
from detector.observations.facts import MachineConfigPool, Node

_CONDITIONS = ("NodeDegraded", "RenderDegraded", "Degraded")  # the last sums up the others, and says least
_REPORTING = re.compile(r"Node (\S+) is reporting")


@state_rule(
    MachineConfigPool,
    name="MachineConfigPoolDegraded",
    failure_mode=FailureMode.UPGRADE_FAILING,
    fires="a pool is Degraded for {after}",
    quiet="a pool that is updating",
    after=10 * MINUTE,
)
def check(context: RuleContext, pool: MachineConfigPool) -> Finding | None:
    found = [condition for name in _CONDITIONS if (condition := pool.when(name))]
    if not found:
        return None
    messages = [condition.message for condition in found if condition.message]
    quote = messages[0] if messages else found[0].reason
    names, intro = _REPORTING.findall(quote), ""
    if not quote and (node := _failed_node(context, pool)):  # a row of a table has no message
        names, intro, quote = [node.name], f"Node {node.name} is reporting", node.update_error
    nodes = tuple(map(node_key, names))
    suspects = (*(Suspect(key, "waits for") for key in nodes), Suspect(operator_key("machine-config"), "belongs to"))
    return Finding("is degraded", found[-1].since, quote=quote, intro=intro, suspects=suspects, objects=nodes)


def _failed_node(context: RuleContext, pool: MachineConfigPool) -> Node | None:
    """Returns a node of the pool whose annotation tells of a failed update."""
    role = f"node-role.kubernetes.io/{pool.name}"
    return next((node for node in context.cluster.all(Node) if node.update_error and role in (node.labels or ())), None)
