"""A description to the object that it describes."""

import re
from collections.abc import Iterator

from detector.observations.facts import (
    ANNOTATION_PREFIX,
    CLUSTER_SCOPED,
    ClusterOperator,
    ClusterVersion,
    Condition,
    Conditioned,
    DaemonSet,
    Deployment,
    Job,
    MachineConfigPool,
    Node,
    Pod,
    Reference,
    Release,
    ReplicaSet,
    State,
    StatefulSet,
    Taint,
    Workload,
)
from detector.readers.text.described_pods import PHASES, fill_pod
from detector.readers.text.description import FIELD, Description
from detector.readers.text.values import DATE, number, time_of

_SHAPES: dict[str, type[State]] = {
    shape.kind: shape
    for shape in (
        Pod,
        Node,
        Deployment,
        ReplicaSet,
        StatefulSet,
        DaemonSet,
        Job,
        ClusterOperator,
        ClusterVersion,
        MachineConfigPool,
    )
}
_TELLING_FIELDS = {
    "Node": ("Roles", "Role", "Unschedulable", "Kubelet Version"),
    "Deployment": ("StrategyType", "NewReplicaSet", "RollingUpdateStrategy"),
    "DaemonSet": ("Desired Number of Nodes Scheduled",),
    "CronJob": ("Concurrency Policy",),
    "Job": ("Parallelism", "Pods Statuses"),
    "PersistentVolumeClaim": ("Used By", "Mounted By"),
    "PersistentVolume": ("Reclaim Policy",),
    "HorizontalPodAutoscaler": ("Max replicas",),
    "Service": ("Session Affinity",),
}
_CONDITION = re.compile(rf"(\w+)\s+(True|False|Unknown)(?:\s+({DATE})\s+({DATE}))?(?:\s+(\w+))?(?:\s+(.*))?")


def kind_described(description: Description) -> str:
    """By what only that kind has. Empty if it is none that is known."""
    fields, sections = description.fields, description.sections
    if "API Version" in fields:
        return description.get("Kind")
    for kind, telling in _TELLING_FIELDS.items():
        if any(key in fields for key in telling):
            return kind
    if replicas := description.get("Replicas"):
        return "ReplicaSet" if "current /" in replicas else "Deployment" if "updated" in replicas else "StatefulSet"
    has_phase = description.get("Status").partition(" ")[0] in PHASES
    if "Containers" in sections or "Init Containers" in sections or "QoS Class" in fields:
        return "Pod"
    if has_phase and ("Node" in fields or "Controlled By" in fields or "Termination Grace Period" in fields):
        return "Pod"
    return "Node" if any(line.startswith("MemoryPressure") for line in sections.get("Conditions", ())) else ""


def state_described(description: Description, about: Reference) -> State | None:
    shape = _SHAPES.get(about.kind)
    if shape is None:
        return None
    annotations = description.pairs("Annotations")
    state = shape(about.name, "" if about.kind in CLUSTER_SCOPED else about.namespace)
    state.created = description.time("CreationTimestamp", "Creation Timestamp")
    state.labels = description.pairs("Labels") or None
    state.annotations = {key: value for key, value in annotations.items() if key.startswith(ANNOTATION_PREFIX)} or None
    kind, slash, name = description.get("Controlled By", "Controllers", "Created By").partition("/")
    state.owner = Reference(kind, name) if slash and kind.isalnum() else None
    if isinstance(state, Pod):
        fill_pod(state, description)
    elif "API Version" in description.fields and isinstance(state, Conditioned):
        _fill_custom(state, description)
    elif isinstance(state, Node):
        _fill_node(state, description, annotations)
    elif isinstance(state, Workload):
        _fill_workload(state, description)
    return state


def clock_readings(description: Description) -> Iterator[float | None]:
    yield description.time("RenewTime")
    for row in filter(None, map(_CONDITION.fullmatch, description.sections.get("Conditions", ()))):
        yield time_of(row[3])


def _conditions(description: Description) -> tuple[Condition, ...]:
    rows = filter(None, map(_CONDITION.fullmatch, description.sections.get("Conditions", ())))
    return tuple(Condition(row[1], row[2], time_of(row[4]), row[5] or "", row[6] or "") for row in rows)


def _fill_node(node: Node, description: Description, annotations: dict[str, str]) -> None:
    node.conditions = _conditions(description)
    taints = (re.fullmatch(r"([^=:\s]+)(?:=[^:]*)?:(\w+)", line) for line in description.sections.get("Taints", ()))
    node.taints = tuple(Taint(taint[1], taint[2]) for taint in taints if taint)
    node.cordoned, node.version = description.get("Unschedulable") == "true", description.get("Kubelet Version")
    node.updating = annotations.get("machineconfiguration.openshift.io/state") == "Working"


def _fill_workload(workload: Workload, description: Description) -> None:
    get = description.get
    counted = f"{get('Replicas')} {get('Pods Status', 'Pods Statuses')}"
    counts = {word.lower(): int(count) for count, word in re.findall(r"\b(\d{1,9}) ([A-Za-z]+)", counted)}
    workload.conditions, workload.strategy = _conditions(description), get("StrategyType", "Update Strategy")
    workload.desired, workload.current = counts.get("desired"), counts.get("total", counts.get("current"))
    workload.updated, workload.ready = counts.get("updated"), counts.get("available")
    if isinstance(workload, DaemonSet):
        workload.desired = number(get("Desired Number of Nodes Scheduled"))
        workload.current = number(get("Current Number of Nodes Scheduled"))
        workload.ready = number(get("Number of Nodes Scheduled with Available Pods"))
    elif isinstance(workload, Job):
        workload.created, workload.current = description.time("Start Time"), counts.get("active", counts.get("running"))
        if finished := description.time("Completed At"):
            workload.conditions = (Condition("Complete", "True", finished),)
    elif isinstance(workload, StatefulSet) and counts.get("running") == 0:
        workload.ready = 0
    workload.paused = any(condition.reason == "DeploymentPaused" for condition in workload.conditions)


def _fill_custom(state: Conditioned, description: Description) -> None:
    """A custom kind is described as its YAML would be, with the keys in words and no dashes between a list's items."""
    state.conditions = tuple(
        Condition(
            item["Type"],
            item["Status"],
            time_of(item.get("Last Transition Time")),
            item.get("Reason", ""),
            item.get("Message", ""),
        )
        for item in _items(description.sections.get("Conditions", []))
        if "Type" in item and "Status" in item
    )
    if isinstance(state, ClusterVersion):
        state.history = tuple(
            Release(
                item.get("Version", ""),
                item["State"] == "Completed",
                time_of(item.get("Started Time")),
                time_of(item.get("Completion Time")),
            )
            for item in _items(description.sections.get("History", []))
            if "State" in item
        )
        state.desired = state.history[0].version if state.history else ""


def _items(lines: list[str]) -> Iterator[dict[str, str]]:
    item: dict[str, str] = {}
    for field in filter(None, map(FIELD.fullmatch, lines)):
        if field[1] in item:
            yield item
            item = {}
        item[field[1]] = field[2] or ""
    yield item
