"""Turns one row of any kind's table into the object that it shows."""

import re
from collections.abc import Callable
from typing import Any

from detector.observations import facts
from detector.observations.facts import Condition, State
from detector.readers.kind_names import KindName
from detector.readers.text import fields, openshift
from detector.readers.text.cells import Cells
from detector.readers.text.custom_rows import custom_resource_in, shows_health
from detector.readers.text.pod_rows import fill_pod
from detector.readers.text.values import labels, number, selector, time_of, word

_NODE_STATUSES = {"Ready": "True", "NotReady": "False", "Unknown": "Unknown"}
# Without this column, a row would read as having none of something.
_NEEDED = {
    facts.EndpointSlice: {"ENDPOINTS"},
    facts.CronJob: {"LASTSCHEDULE"},
    facts.CertificateSigningRequest: {"CONDITION"},
}


def state_in_row(kind: KindName, name: str, namespace: str, cells: Cells) -> State | None:
    """Returns the object in a row, or None if the row lacks what the rules read of its kind."""
    state = fields.new_state(kind, name, namespace) if kind.is_built_in else custom_resource_in(kind, cells)
    if state is None:
        return None
    state.name = name
    state.namespace = namespace if kind.is_namespaced else ""
    state.created = time_of(cells.get("AGE") or cells.get("STARTTIME") or cells.get("STARTED") or cells.get("CREATED"))
    state.labels = labels(cells.get("LABELS", "")) or None
    state.partial = True
    if not kind.is_built_in:
        return state
    for fact, fill in _FILLERS.items():
        if isinstance(state, fact):
            return state if fill(state, cells) else None
    if not _NEEDED.get(type(state), set()) <= cells.keys():
        return None
    fields.fill(state, {"STATUS": cells["PHASE"], **cells} if "PHASE" in cells else cells)
    return state


def doubt_about(state: State, cells: Cells) -> str:
    """Returns why a row leaves open whether its object is well, or nothing if it does not."""
    if cells.get("STATUS") == "Terminating" and not isinstance(state, facts.Pod | facts.Namespace):
        return "shows Terminating, but not since when"
    if isinstance(state, facts.CustomResource) and not shows_health(cells):
        return "shows nothing of its health"
    if isinstance(state, facts.HorizontalPodAutoscaler) and "<unknown>" in cells.get("TARGETS", ""):
        return "" if state.conditions else "shows a metric missing, but not why"
    return ""


def _fill_node(node: facts.Node, cells: Cells) -> bool:
    status, *marks = word(cells.get("STATUS", "")).split(",")
    ready = _NODE_STATUSES.get(status) or cells.get("READY")
    if cells.get("CONDITION") == "Ready":  # custom columns, of the last condition
        ready = cells.get("CONDITIONSTATUS")
    if ready not in ("True", "False", "Unknown"):
        return False
    node.conditions = (Condition("Ready", ready),)
    node.cordoned = "SchedulingDisabled" in marks
    node.version = word(cells.get("VERSION", ""))
    node.kernel = word(cells.get("KERNELVERSION", ""))
    node.runtime = word(cells.get("CONTAINERRUNTIME", ""))
    roles = word(cells.get("ROLES") or cells.get("ROLE", "")).split(",")
    node.labels = node.labels or {f"node-role.kubernetes.io/{role}": "" for role in roles if role} or None
    return True


def _fill_job(job: facts.Job, cells: Cells) -> bool:
    done, _, wanted = cells.get("COMPLETIONS", "").partition("/")
    job.succeeded = number(done)
    outcome = cells.get("STATUS") or ("Complete" if done and done == wanted else "")
    if outcome in ("Complete", "Failed"):
        job.conditions = (Condition(outcome, "True"),)
    job.paused = outcome == "Suspended"
    return bool(outcome or done)


def _fill_workload(workload: facts.Workload, cells: Cells) -> bool:
    shown = cells.get("READY", cells.get("AVAILABLE"))
    if shown is None:
        return False
    ready, _, desired = re.sub(r"\s", "", shown).partition("/")
    workload.ready = 0 if ready == "<none>" else number(ready)  # a custom column of a count that is zero
    workload.desired = number(desired or cells.get("DESIRED"))
    workload.current = number(cells.get("CURRENT"))
    workload.selector = selector(cells.get("SELECTOR", ""))
    # A table shows no update strategy, without which pods that are out of date mean nothing.
    if isinstance(workload, facts.Deployment):
        workload.updated = number(cells.get("UPTODATE"))
    return workload.desired is not None


# The first that fits is used. Each says whether the row showed enough.
_FILLERS: dict[type, Callable[[Any, Cells], bool]] = {
    facts.Pod: fill_pod,
    facts.Node: _fill_node,
    facts.Job: _fill_job,
    facts.Workload: _fill_workload,
    facts.ClusterOperator: openshift.fill_operator,
    facts.ClusterVersion: openshift.fill_version,
    facts.MachineConfigPool: openshift.fill_pool,
}
