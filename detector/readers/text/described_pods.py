"""Reads the output of `describe pod`."""

import re
from collections.abc import Iterator

from detector.observations.facts import Condition, Container, Exit, Pod
from detector.readers.snapshot.ages import ahead
from detector.readers.text.described_templates import containers_in, template_described
from detector.readers.text.description import FIELD, Description
from detector.readers.text.values import number, time_of, word

PHASES = ("Pending", "Running", "Succeeded", "Failed", "Unknown")
_DEADLINE = re.compile(r"Terminating \((?:lasts|expires) (.*)\)")
_AFTER_CONTAINERS = ("Conditions", "Volumes", "Tolerations")


def fill_pod(pod: Pod, description: Description) -> None:
    get, sections = description.get, description.sections
    status = word(get("Status"))
    pod.partial = _is_a_fragment(description)
    pod.phase = status if status in PHASES else None
    pod.reason = get("Reason")
    pod.message = get("Message")
    pod.scheduled = description.time("Start Time")
    pod.priority_class = get("Priority Class Name", "PriorityClassName")
    if priority := re.fullmatch(r"-?[0-9]{1,10}", get("Priority")):
        pod.priority = int(priority[0])
    pod.manifest_hash = description.pairs("Annotations").get("kubernetes.io/config.mirror", "")
    pod.template = template_described(description, pod)
    pod.containers = (*_containers(description, "Init Containers"), *_containers(description, "Containers"))
    pod.claims = tuple(line.split()[-1] for line in sections.get("Volumes", ()) if line.startswith("ClaimName:"))
    for container in pod.containers:
        if pod.template and (spec := pod.template.container(container.name)):
            container.ports = spec.ports
    conditions = {condition.type: condition.status for condition in description.conditions()}
    pod.ready = _readiness(pod, conditions)
    _fill_placement(pod, description, conditions)
    if status == "Terminating":
        _fill_deletion(pod, description)


def _is_a_fragment(description: Description) -> bool:
    if "Name" not in description.fields or "Node" not in description.fields:
        return True
    return not any(section in description.sections for section in _AFTER_CONTAINERS)


def _readiness(pod: Pod, conditions: dict[str, str]) -> bool | None:
    if "Ready" in conditions:
        return conditions["Ready"] == "True"
    shown = [container.ready for container in pod.containers if not container.init and container.ready is not None]
    return all(shown) if shown else None


def _fill_placement(pod: Pod, description: Description, conditions: dict[str, str]) -> None:
    if "Node" in description.fields:
        pod.node = description.get("Node").partition("/")[0]
    if conditions.get("PodScheduled") == "False":
        pod.unscheduled = Condition("PodScheduled", "False", reason="Unschedulable")
        pod.node = ""
    if not pod.node:
        pod.gated = pod.reason == "SchedulingGated" or "Scheduling Gates" in description.fields
        pod.pinned_to = description.pairs("Node-Selectors").get("kubernetes.io/hostname", "")


def _fill_deletion(pod: Pod, description: Description) -> None:
    pod.terminating = True
    pod.grace = number(description.get("Termination Grace Period"))
    if deadline := _DEADLINE.match(description.get("Status")):
        # It counts from the deadline, so it is "<invalid>" for as long as that is ahead.
        pod.deleting = ahead(pod.grace or 0) if deadline[1] == "<invalid>" else time_of(deadline[1])


def _containers(description: Description, section: str) -> Iterator[Container]:
    for name, lines in containers_in(description.sections.get(section, [])):
        for container in _statuses(name, lines):
            container.init = section == "Init Containers"
            # Before a pod has a node, its containers have a spec and no status.
            if container.state or container.exit:
                yield container


def _statuses(name: str, lines: list[str]) -> Iterator[Container]:
    """Yields the container that these lines describe, or several if a paste has left out the names between them."""
    container = Container(name)
    end: Exit | None = None  # what Reason, Started and the like are about, if it is not the current state
    for field in filter(None, map(FIELD.fullmatch, lines)):
        key, value = field[1], field[2] or ""
        if key == "State":
            if container.state:
                yield container
                container = Container("")
            container.state = value.lower() or None
            end = container.exit = Exit() if value == "Terminated" else None
        elif key in ("Last State", "Last Termination State"):
            end = Exit()
            if value == "Terminated":
                container.exit = container.exit or end
        else:
            _fill_status(container, end, key, value)
    yield container


def _fill_status(container: Container, end: Exit | None, key: str, value: str) -> None:
    is_in_a_state = container.ready is None  # later, such a key is a variable's name
    if key in ("Reason", "Message") and is_in_a_state:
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
