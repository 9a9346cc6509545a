from detector.engine.cluster.transitions import PRESSURES
from detector.engine.evaluation.findings import Finding
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.troubles import Trouble
from detector.observations.facts import Node

_WHAT = dict(zip(PRESSURES, ("memory", "disk", "PID"), strict=True))


@rule(
    Node,
    name="NodeUnderPressure",
    trouble=Trouble.NODE_PRESSURE,
    fires="a node has memory, disk or PID pressure for {after}",
    after=0.0,
    stock={"kubernetes": "KubeNodePressure"},
)
def check(context: RuleContext) -> Finding | None:
    node = context.state
    if isinstance(node, Node) and any(map(node.condition, PRESSURES)):
        found = [condition for name in PRESSURES if (condition := node.when(name))]
        since = min((condition.since for condition in found if condition.since), default=None)
        summary = f"is under {' and '.join(_WHAT[condition.type] for condition in found)} pressure"
        return Finding(summary, since, found[0].message) if found else None
    for name in PRESSURES:
        if signal := context.ongoing(context.object.signal(name), f"no-{name}"):
            return Finding(
                f"is under {_WHAT[name]} pressure", signal.began, signal.message, proved=signal.last, until=signal.until
            )
    return None
