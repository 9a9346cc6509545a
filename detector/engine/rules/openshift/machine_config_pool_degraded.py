import re

from detector.config.values import MINUTE
from detector.engine.base import words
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
    why = messages[0] if messages else found[0].reason or _report_of_a_node(context, pool)
    nodes = tuple(map(node_key, _REPORTING.findall(why)))
    suspects = (*(Suspect(node, "waits for") for node in nodes), Suspect(operator_key("machine-config"), "belongs to"))
    return Finding(words.because("is degraded", why), found[-1].since, why, suspects=suspects, objects=nodes)


def _report_of_a_node(context: RuleContext, pool: MachineConfigPool) -> str:
    """A row of a table has no message, but the node's annotation has the same."""
    role = f"node-role.kubernetes.io/{pool.name}"
    for node in context.cluster.all(Node):
        if node.update_error and role in (node.labels or ()):
            return f"Node {node.name} is reporting: {node.update_error}"
    return ""
