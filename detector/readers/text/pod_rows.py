"""One row of `get pods`."""

import re

from detector.observations.facts import Container, Exit, Pod
from detector.readers.text.cells import Cells
from detector.readers.text.values import AGE, NAME, compiled, number, time_of, word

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


def cells_of_bare_row(line: str) -> Cells | None:
    if not _HAS_READY.search(line):
        return None
    for pattern in _BARE_ROWS:
        if row := compiled(pattern).fullmatch(line):
            return {key: cell for key, cell in row.groupdict().items() if cell}
    return None


def fill_pod(pod: Pod, cells: Cells) -> bool:
    """Fills in a pod from its row, and returns whether the row showed its status. One container stands for them all."""
    status = _status(cells)
    if not re.fullmatch(r"[A-Z][\w:/]*", status):
        return False
    if cells.get("NODE"):
        pod.node = word(cells["NODE"])
    ready, wanted = _readiness(cells.get("READY", ""))
    pod.ready = None if ready is None else 0 < ready == wanted
    restarts = cells.get("RESTARTS", "")
    counts = [count for each in restarts.split(",") if (count := number(each)) is not None]
    container = Container("", ready=pod.ready, restarts=max(counts, default=None), init=status.startswith("Init:"))
    restarted = _RESTARTED.search(restarts)
    finished = time_of(restarted[1] if restarted else cells.get("LASTRESTART")) if container.restarts else None
    if finished is not None or word(cells.get("LASTREASON", "")):
        container.exit = Exit(reason=_first_word(cells.get("LASTREASON", "")), finished=finished)
    pod.containers = (container,)
    _apply_status(pod, container, status.removeprefix("Init:"), has_one_ready=bool(ready))
    return True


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


def _apply_status(pod: Pod, container: Container, status: str, *, has_one_ready: bool) -> None:
    pod.phase = "Pending" if container.init else "Running"
    finished = container.exit.finished if container.exit else None
    if status in ("Running", "NotReady") or re.fullmatch(r"\d+/\d+", status):
        container.state = "running"
        container.started = finished if container.restarts else pod.created
    elif status == "Terminating":
        pod.terminating = True
        container.state = "running" if has_one_ready else None
    elif status in ("Pending", "SchedulingGated"):
        pod.phase = "Pending"
        pod.gated = status == "SchedulingGated"
    elif status in ("Unknown", "NodeLost"):
        pod.phase = "Unknown"
    elif status.startswith(_REJECTED):
        pod.phase = "Failed"
        pod.reason = status
    elif status.startswith(_EXITS):
        is_success = status in ("Completed", "Succeeded")
        container.state = "terminated"
        container.exit = Exit(0 if is_success else None, status, finished=finished)
        may_be_restarted = (container.restarts or 0) > (_RETRIES_OF_A_JOB if is_success else 0)
        if not (container.init or has_one_ready or may_be_restarted):
            pod.phase = "Succeeded" if is_success else "Failed"
    else:
        container.state = "waiting"
        container.reason = status
        if not container.restarts and status != "CrashLoopBackOff":
            pod.phase = "Pending"


def tell_incarnations(pods: list[Pod]) -> None:
    """Gives different UIDs to successive pods of one name.

    A watch prints a pod again at each change. When it stops terminating, it is a new pod of the same name.
    """
    sightings: dict[tuple[str, str], list[Pod]] = {}
    for pod in pods:
        sightings.setdefault((pod.namespace, pod.name), []).append(pod)
    for seen in sightings.values():
        if len(seen) == 1:
            continue
        life = 0
        for before, pod in zip([seen[0], *seen], seen, strict=False):
            life += before.terminating and not pod.terminating
            pod.uid = f"life-{life}"
