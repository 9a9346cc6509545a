"""`describe pod`."""

import re

from detector.observations.facts import Condition, Container, Exit, Pod
from detector.readers.text.description import FIELD, Description
from detector.readers.text.values import number, time_of

PHASES = ("Pending", "Running", "Succeeded", "Failed", "Unknown", "Terminating")
_DEADLINE = re.compile(r"Terminating \((?:lasts|expires) (.*)\)")


def fill_pod(pod: Pod, description: Description) -> None:
    get, sections = description.get, description.sections
    status = get("Status").partition(" ")[0]
    pod.partial = "Name" not in description.fields or "Node" not in description.fields
    pod.phase = status if status in PHASES[:-1] else None
    pod.reason, pod.message = get("Reason"), get("Message")
    pod.node = get("Node").partition("/")[0] if "Node" in description.fields else None
    pod.scheduled = description.time("Start Time")
    pod.priority_class = get("Priority Class Name", "PriorityClassName")
    pod.manifest_hash = description.pairs("Annotations").get("kubernetes.io/config.mirror", "")
    pod.containers = (
        *_containers(sections.get("Init Containers", []), True),
        *_containers(sections.get("Containers", []), False),
    )
    pod.claims = tuple(line.split()[-1] for line in sections.get("Volumes", ()) if line.startswith("ClaimName:"))
    pod.gated = pod.reason == "SchedulingGated" or "Scheduling Gates" in description.fields
    pod.pinned_to = "" if pod.node else description.pairs("Node-Selectors").get("kubernetes.io/hostname", "")
    conditions = dict(row for line in sections.get("Conditions", ()) if len(row := line.split()) == 2)
    readiness = [container.ready for container in pod.containers if not container.init]
    pod.ready = conditions["Ready"] == "True" if "Ready" in conditions else all(readiness) if readiness else None
    if conditions.get("PodScheduled") == "False":
        pod.unscheduled, pod.node = Condition("PodScheduled", "False", reason="Unschedulable"), ""
    if status == "Terminating":
        pod.terminating, pod.grace = True, number(get("Termination Grace Period"))
        if deadline := _DEADLINE.match(get("Status")):
            # It counts from the deadline, so it is "<invalid>" for as long as that is ahead.
            pod.deleting = 1.0 + (pod.grace or 0) % 1e7 if deadline[1] == "<invalid>" else time_of(deadline[1])


def _containers(lines: list[str], init: bool) -> list[Container]:
    containers: list[Container] = []
    end: Exit | None = None  # what Reason, Started and the like are about, if it is not the current state
    for field in filter(None, map(FIELD.fullmatch, lines)):
        key, value = field[1], field[2] or ""
        is_name = not value and re.fullmatch(r"[a-z0-9][a-z0-9-]*", key) is not None
        if is_name or (key in ("State", "Last State") and not containers) or (key == "State" and containers[-1].state):
            containers.append(Container(key if is_name else "", init=init))
            end = None
        if not containers:
            continue
        container = containers[-1]
        if key == "State":
            container.state = value.lower() or None
            end = container.exit = Exit() if value == "Terminated" else None
        elif key in ("Last State", "Last Termination State"):
            end = Exit()
            container.exit = container.exit or (end if value == "Terminated" else None)
        elif key in ("Reason", "Message") and container.ready is None:
            setattr(end or container, key.lower(), value)
        elif key == "Started":
            (end or container).started = time_of(value)
        elif key == "Finished" and end:
            end.finished = time_of(value)
        elif key == "Exit Code" and end:
            end.code = number(value)
        elif key == "Ready":
            container.ready = value == "True"
        elif key == "Restart Count":
            container.restarts = number(value)
        elif key == "Image":
            container.image = value
    # Before a pod has a node, its containers have a spec and no status.
    return [container for container in containers if container.state or container.exit]
