"""One row of `get pods`."""

import re

from detector.observations.facts import Container, Exit, Pod
from detector.readers.text.values import AGE, NAME, time_of

_ROW = re.compile(
    rf"(?:(?:ADDED|MODIFIED|DELETED)\s+)?(?:(?P<namespace>[a-z0-9-]{{1,63}})\s+)?(?:po(?:ds?)?/)?(?P<name>{NAME})\s+"
    r"(?:[●○]\s+)?(?P<ready>\d{1,3})/(?P<all>\d{1,3})\s+(?P<status>[A-Z][\w:/]{1,60})\s+(?P<restarts>\d{1,9})"
    rf"(?:\s+\((?P<restarted>{AGE}) ago\))?"
    rf"(?:\s+(?P<age>{AGE})(?:\s+(?P<ip><none>|[\da-fx*.:]{{3,45}})\s+(?P<node>\S+))?)?(?:\s.*)?"
)
_EXITS = ("Completed", "Error", "OOMKilled", "ContainerCannotRun", "StartError", "ExitCode", "Signal")
_REJECTED = (
    *("Evicted", "Preempting", "OutOf", "NodeAffinity", "Shutdown", "Terminated", "NodeShutdown", "DeadlineExceeded"),
    *("UnexpectedAdmissionError", "ContainerStatusUnknown", "Failed"),
)


def pod_in(line: str, namespace: str) -> Pod | None:
    row = _ROW.fullmatch(line)
    if row is None:
        return None
    pod = Pod(row["name"], row["namespace"] or namespace, created=time_of(row["age"]), partial=True)
    pod.node = "" if row["node"] == "<none>" else row["node"]
    pod.ready = row["ready"] == row["all"] != "0"
    init, status = row["status"].startswith("Init:"), row["status"].removeprefix("Init:")
    # One container stands for them all.
    container = Container("", ready=pod.ready, restarts=int(row["restarts"]), init=init)
    restarted = time_of(row["restarted"])
    if restarted is not None:
        container.exit = Exit(finished=restarted)
    pod.phase, pod.containers = "Pending" if init else "Running", (container,)
    if status in ("Running", "NotReady") or re.fullmatch(r"\d+/\d+", status):
        container.state = "running"
        container.started = restarted if container.restarts else pod.created
    elif status == "Terminating":
        pod.terminating, container.state = True, "running" if row["ready"] != "0" else None
    elif status in ("Pending", "SchedulingGated"):
        pod.phase, pod.gated = "Pending", status == "SchedulingGated"
    elif status in ("Unknown", "NodeLost"):
        pod.phase = "Unknown"
    elif status.startswith(_REJECTED):
        pod.phase, pod.reason = "Failed", status
    elif status.startswith(_EXITS) or status == "Succeeded":
        is_fine = status in ("Completed", "Succeeded")
        container.state, container.exit = "terminated", Exit(0 if is_fine else None, status, finished=restarted)
        if not init and row["ready"] == "0" and (not container.restarts or (is_fine and (container.restarts or 0) < 3)):
            pod.phase = "Succeeded" if is_fine else "Failed"
    else:
        container.state, container.reason = "waiting", status
        if not container.restarts:
            pod.phase = "Pending"
    return pod
