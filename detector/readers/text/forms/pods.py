"""Pods, as kubectl and k9s print them."""

import re
from collections.abc import Iterator

from detector.readers.snapshot.ages import ahead, stamp
from detector.readers.text.cells import Cells
from detector.readers.text.description import Description
from detector.readers.text.forms.form import DELETION, Field, Fields, Form, condition, created_in
from detector.readers.text.forms.templates import containers_in, keyed, spec_in
from detector.readers.text.values import AGE, NAME, compiled, number, timestamp, word

PHASES = ("Pending", "Running", "Succeeded", "Failed", "Unknown")

_WHO = rf"(?:(?:ADDED|MODIFIED|DELETED)\s+)?(?:(?P<NAMESPACE>[a-z0-9-]{{1,63}})\s+)?(?:po(?:ds?)?/)?(?P<NAME>{NAME})\s+"
_READY = r"(?P<READY>\d{1,3}/\d{1,3})"
_STATUS = r"(?P<STATUS>[A-Z][\w:/]{1,60})"
_RESTARTS = rf"(?P<RESTARTS>\d{{1,9}}(?:\s+\({AGE} ago\))?)"
_IP = r"(?:<none>|n/a|[\da-fx*.:]{3,45})"
_K9S_END = rf"(?:\s+\S+){{0,9}}?\s+{_IP}\s+(?P<NODE>\S+)\s+(?P<AGE>{AGE})"
# For rows without a header: kubectl's, and two of k9s, which prints the age last.
_BARE_ROWS = (
    rf"{_WHO}{_READY}\s+{_STATUS}\s+{_RESTARTS}(?:\s+(?P<AGE>{AGE})(?:\s+{_IP}\s+(?P<NODE>\S+))?)?(?:\s.*)?",
    rf"{_WHO}[●○Ⓕ]\s+{_READY}Δ?\s+{_STATUS}Δ?\s+{_RESTARTS}[Δ↑]?(?:{_K9S_END}|\s.*)?",
    rf"{_WHO}(?:[●○Ⓕ]\s+)?{_READY}Δ?\s+{_RESTARTS}[Δ↑]?\s+{_STATUS}Δ?(?:{_K9S_END}|\s.*)?",
)
_HAS_READY = re.compile(r"\s\d{1,3}/\d{1,3}Δ?\s+[A-Z\d]")
_RESTARTED = re.compile(r"\((\S+) ago\)")
_EXITS = ("Completed", "Succeeded", "Error", "OOMKilled", "ContainerCannotRun", "StartError", "ExitCode", "Signal")
_REJECTED = (
    *("Evicted", "Preempting", "OutOf", "NodeAffinity", "Shutdown", "Terminated", "NodeShutdown", "DeadlineExceeded"),
    *("UnexpectedAdmissionError", "ContainerStatusUnknown", "Failed"),
)
# A pod that has completed after more restarts than this is not a Job's, but a server that keeps exiting with 0.
_RETRIES_OF_A_JOB = 2
_DEADLINE = re.compile(r"Terminating \((?:lasts|expires) (.*)\)")
_AFTER_CONTAINERS = frozenset({"Conditions", "Volumes", "Tolerations"})


def cells_of_bare_row(line: str) -> Cells | None:
    if not _HAS_READY.search(line):
        return None
    for pattern in _BARE_ROWS:
        if row := compiled(pattern).fullmatch(line):
            return {key: cell for key, cell in row.groupdict().items() if cell}
    return None


def _row(cells: Cells) -> Fields:
    """Returns what a row shows of a pod. One container without a name stands for them all."""
    status = _status(cells)
    if not re.fullmatch(r"[A-Z][\w:/]*", status):
        return {}
    ready, wanted = _readiness(cells.get("READY", ""))
    is_ready = None if ready is None else 0 < ready == wanted
    counts = map(number, cells.get("RESTARTS", "").split(","))
    restarts = max((count for count in counts if count is not None), default=None)
    restarted = _RESTARTED.search(cells.get("RESTARTS", ""))
    finished = timestamp(restarted[1] if restarted else cells.get("LASTRESTART")) if restarts else None
    last_end = {"reason": _first_word(cells.get("LASTREASON", "")), "finishedAt": finished}
    container: Fields = {
        "ready": is_ready,
        "restartCount": restarts,
        "state": _state(status.removeprefix("Init:"), finished if restarts else created_in(cells), finished, ready),
        "lastState": {"terminated": last_end} if any(last_end.values()) else {},
    }
    fields: Fields = {
        "spec.schedulingGates": [{}] if status == "SchedulingGated" else None,
        "status.phase": _phase(status, container["state"], restarts or 0, ready),
        "status.reason": status if status.startswith(_REJECTED) else None,
        "status.conditions": None if is_ready is None else [condition("Ready", str(is_ready))],
        "status.initContainerStatuses" if status.startswith("Init:") else "status.containerStatuses": [container],
    }
    return fields | {DELETION: None} if status == "Terminating" else fields


def _status(cells: Cells) -> str:
    """Returns a row's STATUS, or makes one as kubectl would from the parts that custom columns have."""
    if reason := _first_word(cells.get("INITREASON", "").replace("Completed", "").replace("PodInitializing", "")):
        return f"Init:{reason}"
    reasons = (cell for key, cell in cells.items() if key.partition("#")[0] == "REASON" and "STATUS" not in cells)
    for cell in (*reasons, cells.get("STATUS", ""), cells.get("PHASE", ""), cells.get("STATE", "")):
        if status := _first_word(cell):
            return status
    return ""


def _first_word(cell: str) -> str:
    return next(filter(None, map(word, cell.split(","))), "")


def _readiness(cell: str) -> tuple[int | None, int | None]:
    """Returns the numbers of ready and of all containers, from `1/2` or `true,false`."""
    ready, slash, wanted = cell.partition("/")
    if slash:
        return number(ready.strip()), number(wanted.strip())
    flags = word(cell).lower().split(",")
    return (flags.count("true"), len(flags)) if flags[0] in ("true", "false") else (None, None)


def _state(status: str, started: str | None, finished: str | None, ready: int | None) -> Fields:
    """Returns the state of the container that a STATUS is about, which is empty where it is about the pod."""
    if status in ("Running", "NotReady") or re.fullmatch(r"\d+/\d+", status):
        return {"running": {"startedAt": started}}
    if status == "Terminating":
        return {"running": {}} if ready else {}
    if status in ("Pending", "SchedulingGated", "Unknown", "NodeLost") or status.startswith(_REJECTED):
        return {}
    if status.startswith(_EXITS):
        code = 0 if status in ("Completed", "Succeeded") else None
        return {"terminated": {"exitCode": code, "reason": status, "finishedAt": finished}}
    return {"waiting": {"reason": status}}


def _phase(status: str, state: Fields, restarts: int, ready: int | None) -> str:
    if status.removeprefix("Init:").startswith(_REJECTED):
        return "Failed"
    if status in ("Unknown", "NodeLost"):
        return "Unknown"
    if status in ("Pending", "SchedulingGated") or status.startswith("Init:"):
        return "Pending"
    if "waiting" in state:
        return "Running" if restarts or status == "CrashLoopBackOff" else "Pending"
    if "terminated" not in state or ready:
        return "Running"
    if state["terminated"]["exitCode"] == 0:
        return "Running" if restarts > _RETRIES_OF_A_JOB else "Succeeded"
    return "Running" if restarts else "Failed"


def _description(description: Description) -> Fields:
    get = description.get
    containers = list(_statuses(description, "Containers"))
    conditions = _conditions(description, containers)
    is_gated = get("Reason") == "SchedulingGated" or "Scheduling Gates" in description.fields
    fields: Fields = {f"spec.{name}": value for name, value in spec_in(description).items()} | {
        "spec.schedulingGates": [{}] if is_gated else None,
        "spec.hostNetwork": bool(get("IP")) and get("Node").endswith(f"/{get('IP')}"),  # it has its node's address
        "status.phase": word(get("Status")) if word(get("Status")) in PHASES else None,
        "status.reason": get("Reason"),
        "status.message": get("Message"),
        "status.conditions": list(conditions.values()),
        "status.initContainerStatuses": list(_statuses(description, "Init Containers")),
        "status.containerStatuses": containers,
    }
    if conditions["PodScheduled"]["status"] == "False":
        fields["spec.nodeName"] = ""
    return fields | _deletion(description) if word(get("Status")) == "Terminating" else fields


def _conditions(description: Description, containers: list[Fields]) -> dict[str, Fields]:
    """Returns a pod's conditions, with what the rest of its description tells of them. They show only a status."""
    conditions = {each["type"]: each for each in description.conditions()}
    if readiness := [container["ready"] for container in containers if container["ready"] is not None]:
        conditions.setdefault("Ready", condition("Ready", str(all(readiness))))
    if conditions.get("PodScheduled", {}).get("status") == "False":
        return conditions | {"PodScheduled": condition("PodScheduled", "False", reason="Unschedulable")}
    started = timestamp(description.get("Start Time"))
    return conditions | {"PodScheduled": condition("PodScheduled", "True", since=started)}


def _deletion(description: Description) -> Fields:
    grace = number(description.get("Termination Grace Period"))
    found = _DEADLINE.match(description.get("Status"))
    lasts = found[1] if found else ""
    # It counts from the deadline, so it is "<invalid>" for as long as that is ahead.
    deadline = stamp(ahead(grace or 0)) if lasts == "<invalid>" else timestamp(lasts)
    return {DELETION: deadline, "metadata.deletionGracePeriodSeconds": grace}


def _statuses(description: Description, section: str) -> Iterator[Fields]:
    """Yields the status of each container that has one. Before a pod has a node, its containers have only a spec."""
    for name, values, below in containers_in(description, section):
        last = "Last Termination State" if "Last Termination State" in values else "Last State"
        if "State" in values or last in values:
            yield {
                "name": name,
                "image": values.get("Image", ""),
                "ready": values["Ready"] == "True" if "Ready" in values else None,
                "restartCount": number(values.get("Restart Count")),
                "state": {values.get("State", "").lower(): _details(keyed(below["State"]))},
                "lastState": {values.get(last, "").lower(): _details(keyed(below[last]))},
            }


def _details(state: dict[str, str]) -> Fields:
    times = {"startedAt": timestamp(state.get("Started")), "finishedAt": timestamp(state.get("Finished"))}
    words = {"reason": state.get("Reason", ""), "message": state.get("Message", "")}
    return times | words | {"exitCode": number(state.get("Exit Code"))}


def _is_whole(description: Description) -> bool:
    has_its_head = "Name" in description.fields and "Node" in description.fields
    return has_its_head and not _AFTER_CONTAINERS.isdisjoint(description.sections)


POD = Form(
    "Pod",
    telling_headings="RESTARTS, READY STATUS NODE",
    fields=(
        Field("spec.nodeName", "NODE", lambda text: word(text).partition("/")[0] if text else None),
        Field("spec.priority", "Priority", lambda text: int(text) if re.fullmatch(r"-?[0-9]{1,10}", text) else None),
    ),
    row=_row,
    description=_description,
    needs=("status.phase",),
    is_whole=_is_whole,
)
