"""One row of `get` for nodes, workloads and OpenShift's kinds, or one line of the must-gather summary."""

import re

from detector.observations.facts import (
    ClusterOperator,
    ClusterVersion,
    Condition,
    DaemonSet,
    Deployment,
    Job,
    MachineConfigPool,
    Node,
    Release,
    ReplicaSet,
    State,
    StatefulSet,
)
from detector.readers.snapshot import ago
from detector.readers.text.values import AGE, NAME, kind_of, number, time_of

_STATUS = "(True|False|Unknown)"
_VERSION = r"(?:(\d[\w.+-]{1,99})\s+)?"
_NODE = re.compile(
    rf"(?:node/)?({NAME})\s+(Ready|NotReady|Unknown)((?:,\w+){{0,3}})\s+(?:([a-z<][\w<>,.-]*)\s+)?({AGE})(?:\s+(v\d\S*)(?:\s.*)?)?"
)
_OPERATOR = re.compile(
    rf"(?:\S{{1,60}}/)?([a-z][a-z0-9-]+)\s+{_VERSION}{_STATUS}\s+{_STATUS}\s+{_STATUS}(?:\s+({AGE})(?=\s|$))?\s*(.*)"
)
_CLUSTER_VERSION = re.compile(rf"(?:\S{{1,60}}/)?(version)\s+{_VERSION}{_STATUS}\s+{_STATUS}\s+({AGE})\s*(.*)")
_POOL = re.compile(
    rf"(?:\S{{1,60}}/)?({NAME})\s+(?:rendered-\S+\s+)?{_STATUS}\s+{_STATUS}\s+{_STATUS}\s+(\d{{1,6}})\s+\d+\s+(\d{{1,6}})\s+(\d{{1,6}})(?:\s+{AGE})?"
)
_BARE_DEPLOYMENT = re.compile(rf"(?:\S+\s+)?\S+\s+\d+/\d+\s+\d+\s+\d+\s+{AGE}")
_Workload = Deployment | ReplicaSet | StatefulSet | DaemonSet | Job
_WORKLOADS: dict[str, type[_Workload]] = {
    kind.kind: kind for kind in (Deployment, ReplicaSet, StatefulSet, DaemonSet, Job)
}

_SUMMARY_OPERATOR = re.compile(r"clusteroperator/(\S+) is (not available|degraded|progressing|not upgradeable)\b ?(.*)")
_SUMMARY_VERSION = re.compile(
    r'ClusterVersion: (?:Stable at "(?P<stable>[^"]*)"|(?:Installing|Updating to) "(?P<to>[^"]*)"'
    r'(?: from "(?P<old>[^"]*)")? for (?P<count>\d{1,6}|About an?|Less than a) (?P<unit>[a-z]+?)s?: ?(?P<message>.*))'
)
_UNITS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 604800, "month": 2592000, "year": 31536000}


def state_in(line: str, columns: list[str], kind: str, namespace: str) -> State | None:
    """`columns` are the header's, if there was one; `kind` is the command's."""
    if (row := _NODE.fullmatch(line)) and (
        row[6] or kind == "Node" or "ROLES" in columns or columns == ["NAME", "STATUS", "AGE"]
    ):
        roles = {f"node-role.kubernetes.io/{role}": "" for role in (row[4] or "").split(",") if role[:1].isalpha()}
        ready = Condition("Ready", {"Ready": "True", "NotReady": "False"}.get(row[2], "Unknown"))
        node = Node(row[1], created=time_of(row[5]), labels=roles or None, conditions=(ready,))
        node.cordoned, node.version = "SchedulingDisabled" in row[3], row[6] or ""
        return node
    if "True" in line or "False" in line or "Unknown" in line:
        if row := _POOL.fullmatch(line):
            conditions = Condition("Updated", row[2]), Condition("Updating", row[3]), Condition("Degraded", row[4])
            return MachineConfigPool(
                row[1], conditions=conditions, machines=int(row[5]), updated=int(row[6]), degraded=int(row[7])
            )
        if (row := _OPERATOR.fullmatch(line)) and ("PROGRESSING" in columns or (row[2] and row[6])):
            return _operator(*row.groups(""))
        if row := _CLUSTER_VERSION.fullmatch(line):
            return _cluster_version(row[2] or "", row[3], row[4], time_of(row[5]), row[6])
    return _summary(line) or _workload(line, columns, kind, namespace)


def _operator(
    name: str, version: str, available: str, progressing: str, degraded: str, since: str, message: str
) -> ClusterOperator:
    """SINCE dates Available alone, and MESSAGE is that of the worst condition."""
    speaker = "Available" if available == "False" else "Degraded" if degraded == "True" else "Progressing"
    statuses = {"Available": available, "Progressing": progressing, "Degraded": degraded}
    conditions = tuple(
        Condition(type, status, time_of(since) if type == "Available" else None, "", message if type == speaker else "")
        for type, status in statuses.items()
    )
    return ClusterOperator(name, conditions=conditions, version=version)


def _cluster_version(
    done: str, available: str, progressing: str, since: float | None, message: str, target: str = ""
) -> ClusterVersion:
    """SINCE and STATUS are those of Progressing, and VERSION is the last one that was completed."""
    named = re.search(r"(?:towards|apply|reconciling|version is) (\d[\w.+-]*\w)", message)
    target = target or (named[1] if named else done)
    conditions = [Condition("Available", available), Condition("Progressing", progressing, since, "", message)]
    if message.startswith("Error while reconciling"):
        conditions.append(Condition("Failing", "True", None, "", message))
    history = [Release(target, False, since)] if progressing == "True" else []
    history += [Release(done, True, finished=None if history else since)] if done else []
    return ClusterVersion("version", conditions=tuple(conditions), desired=target, history=tuple(history))


def _summary(line: str) -> State | None:
    if found := _SUMMARY_OPERATOR.match(line):
        conditions = []
        unavailable, _, degraded = (
            found[3].partition(") because ") if found[2] == "not available" else ("", "", found[3])
        )
        if found[2] == "not available":
            conditions.append(Condition("Available", "False", message=unavailable.removeprefix("(")))
        if found[2] == "degraded":
            conditions.append(Condition("Degraded", "True", message=degraded.removeprefix("because ")))
        return ClusterOperator(found[1], conditions=tuple(conditions))
    if found := _SUMMARY_VERSION.match(line):
        if found["stable"] is not None:
            return _cluster_version(found["stable"], "True", "False", None, "")
        since = ago((number(found["count"]) or 1) * _UNITS.get(found["unit"], 1))
        return _cluster_version(
            found["old"] or "", str(bool(found["old"])), "True", since, found["message"], found["to"]
        )
    return None


def _workload(line: str, columns: list[str], kind: str, namespace: str) -> _Workload | None:
    tokens = line.split(None, 20)
    if not columns and _BARE_DEPLOYMENT.fullmatch(line):
        columns = ["NAMESPACE", "NAME", "READY", "UP-TO-DATE", "AVAILABLE", "AGE"][-len(tokens) :]
    cells = dict(zip(columns, tokens, strict=False))
    if "DURATION" in cells and "AGE" not in cells and len(tokens) == len(columns) - 1:
        cells["AGE"] = tokens[-1]
    prefix, _, name = cells.get("NAME", "").rpartition("/")
    shape = _WORKLOADS.get(kind_of(prefix) if prefix else _kind_by_columns(columns, kind))
    if shape is None or (created := time_of(cells.get("AGE"))) is None:
        return None
    workload = shape(name, cells.get("NAMESPACE", namespace), created=created)
    if shape is Job:
        done, _, wanted = cells.get("COMPLETIONS", "").partition("/")
        outcome = cells.get("STATUS") or ("Complete" if done == wanted != "" else "")
        workload.conditions = (Condition(outcome, "True"),) if outcome in ("Complete", "Failed") else ()
        return workload
    ready, _, desired = cells.get("READY", cells.get("AVAILABLE", "")).partition("/")
    workload.ready, workload.desired = number(ready), number(desired or cells.get("DESIRED"))
    workload.current = number(cells.get("CURRENT"))
    # A table shows no update strategy, without which pods that are out of date mean nothing.
    workload.updated = number(cells.get("UP-TO-DATE")) if shape is Deployment else None
    return workload if workload.desired is not None else None


def _kind_by_columns(columns: list[str], asked_for: str) -> str:
    if "COMPLETIONS" in columns:
        return "Job"
    if asked_for in _WORKLOADS or (asked_for and not columns):
        return asked_for
    if "NODE-SELECTOR" in columns:
        return "DaemonSet"
    if "UP-TO-DATE" in columns:
        return "Deployment"
    if {"DESIRED", "CURRENT", "READY"} <= set(columns) and asked_for in ("", "ReplicationController"):
        return "ReplicaSet"
    return "StatefulSet" if columns[-3:] == ["NAME", "READY", "AGE"] and not asked_for else ""
