from detector.engine.cluster.transitions import PRESSURES
from detector.engine.findings import Finding
from detector.engine.rule import Look, rule
from detector.observations.facts import Node

_WHAT = dict(zip(PRESSURES, ("memory", "disk", "PID"), strict=True))


@rule(
    "Node",
    name="NodeUnderPressure",
    fires="a node has memory, disk or PID pressure for {after}",
    after=0.0,
    stock={"kubernetes": "KubeNodePressure"},
)
def check(look: Look) -> Finding | None:
    node = look.state
    if isinstance(node, Node) and any(map(node.condition, PRESSURES)):
        found = [condition for name in PRESSURES if (condition := node.when(name))]
        since = min((condition.since for condition in found if condition.since), default=None)
        summary = f"is under {' and '.join(_WHAT[condition.type] for condition in found)} pressure"
        return Finding(summary, since, found[0].message) if found else None
    for name in PRESSURES:
        if sign := look.ongoing(look.view.sign(name), f"no-{name}"):
            return Finding(
                f"is under {_WHAT[name]} pressure", sign.began, sign.message, proved=sign.last, until=sign.until
            )
    return None
