from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding
from detector.engine.evaluation.evidence import Evidence, Repeating, evidence
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.model.signal_names import SignalName
from detector.observations.facts import Node

_RESOURCES = {"MemoryPressure": "memory", "DiskPressure": "disk", "PIDPressure": "PID"}  # by condition
_IN_EVENTS = {
    "memory": Repeating((SignalName.MEMORY_PRESSURE,), ended_by=(SignalName.NO_MEMORY_PRESSURE,)),
    "disk": Repeating((SignalName.DISK_PRESSURE,), ended_by=(SignalName.NO_DISK_PRESSURE,)),
    "PID": Repeating((SignalName.PID_PRESSURE,), ended_by=(SignalName.NO_PID_PRESSURE,)),
}


@rule(
    Node,
    name="NodeUnderPressure",
    failure_mode=FailureMode.NODE_PRESSURE,
    fires="a node has memory, disk or PID pressure for {after}, or its kernel has run out of memory in the last 15m",
    after=0.0,
    stock={"kubernetes": "KubeNodePressure"},
)
def check(context: RuleContext) -> Finding | None:
    if pressure := evidence(context, Node, _in_state, _in_events):
        return pressure.finding(f"is under {pressure.part} pressure", gist="")
    # Memory can run out faster than the kubelet looks, so that the condition never shows it.
    if kill := context.object.signal(SignalName.SYSTEM_OOM):
        since = context.onset(kill.began)
        return Finding("has run out of memory", since, quote=kill.message, happened=kill.last, event_reason=kill.reason)
    return None


def _in_state(context: RuleContext, node: Node) -> Evidence | None:
    if not any(map(node.condition, _RESOURCES)):  # a row of a table
        return _in_events(context)
    found = [condition for name in _RESOURCES if (condition := node.when(name))]
    if not found:
        return None
    since = min((condition.since for condition in found if condition.since), default=None)
    return Evidence(found[0].message, since, part=" and ".join(_RESOURCES[condition.type] for condition in found))


def _in_events(context: RuleContext) -> Evidence | None:
    for resource, events in _IN_EVENTS.items():
        if pressure := events(context):
            return pressure._replace(part=resource)
    return None
