import re

from detector.config.values import MINUTE
from detector.engine import words
from detector.engine.evaluation.findings import Finding, Suspect
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.keys import node_key
from detector.engine.rules.openshift._operators import operator_key
from detector.engine.troubles import Trouble
from detector.observations.facts import MachineConfigPool, Node


@rule(
    MachineConfigPool,
    name="MachineConfigPoolDegraded",
    trouble=Trouble.UPGRADE_FAILING,
    fires="a pool is Degraded for {after}",
    quiet="a pool that is updating",
    after=10 * MINUTE,
)
def check(context: RuleContext) -> Finding | None:
    pool = context.state
    if not isinstance(pool, MachineConfigPool):
        return None
    found = [condition for name in ("NodeDegraded", "RenderDegraded", "Degraded") if (condition := pool.when(name))]
    if not found:
        return None
    why = next((condition.message for condition in found if condition.message), found[0].reason)
    nodes = re.findall(r"Node (\S+) is reporting", why)
    if not why:
        members = (n for n in context.cluster.all(Node) if f"node-role.kubernetes.io/{pool.name}" in (n.labels or ()))
        if failed := next((node for node in members if node.update_error), None):
            why, nodes = f"Node {failed.name} is reporting: {failed.update_error}", [failed.name]
    suspects = (
        *(Suspect(node_key(node), "waits for") for node in nodes),
        Suspect(operator_key("machine-config"), "belongs to"),
    )
    return Finding(
        words.because("is degraded", why), found[-1].since, why, suspects=suspects, objects=tuple(map(node_key, nodes))
    )
