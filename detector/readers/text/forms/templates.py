"""The containers and volumes that `describe` shows of a pod or a template."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from detector.readers.text.description import FIELD, Description
from detector.readers.text.values import port_of, word

_CONTAINER_NAME = re.compile(r"[a-z0-9][a-z0-9-]*:")
_FIRST_KEYS = ("Container ID:", "Image:", "State:", "Last State:")
_KEYS = frozenset(
    {
        *("Image", "Image ID", "Port", "Ports", "Host Port", "Host Ports", "State", "Last State", "Ready"),
        *("Last Termination State", "Restart Count", "Liveness", "Readiness", "Startup", "SeccompProfile"),
        *("Command", "Args", "Limits", "Requests", "Environment", "Environment Variables from", "Mounts"),
    }
)
_PORT = re.compile(r"(\d{1,5})/(TCP|UDP|SCTP)(?: \(([\w-]+)\))?")
_PROBE = re.compile(r"(http-get|tcp-socket|grpc|exec)\s+(.*?)\s*\b(delay=.*)")
_PROBE_URL = re.compile(r"(https?)://[^\s/]*?:([\w-]+)(/\S*)?")
_PROBE_ACTIONS = {"http-get": "httpGet", "tcp-socket": "tcpSocket", "grpc": "grpc", "exec": "exec"}
_PROBE_TIMINGS = {"delay": "initialDelaySeconds", "timeout": "timeoutSeconds", "period": "periodSeconds"}
_PROBE_TIMINGS |= {"#failure": "failureThreshold"}
_VARIABLE = re.compile(r"([A-Za-z_][\w.-]*):(?:\s+(.*))?")
_KEY_OF = re.compile(r"<set to the key '([^']*)' (?:in|of) (secret|config map) '([^']*)'>")
_FROM_A_FIELD = re.compile(r"\(v1:.*\)|\S+ \((?:limits|requests)\.\S+\)")
_VARIABLES_FROM = re.compile(r"(\S+)\s+(ConfigMap|Secret)\b")
_SOURCES = {"ConfigMap": "configMapRef", "Secret": "secretRef"}
_MOUNT = re.compile(r"\S+ from (\S+)")


class DescribedContainer(NamedTuple):
    name: str  # empty in a fragment that lacks it
    values: dict[str, str]  # by key
    below: defaultdict[str, list[str]]  # the lines under each key


def containers_in(description: Description, section: str) -> list[DescribedContainer]:
    lines = description.sections.get(section, [])
    containers: list[DescribedContainer] = []
    current = ""
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        key, _, value = line.partition(":")
        is_a_name = _CONTAINER_NAME.fullmatch(line) and (following.startswith(_FIRST_KEYS) or not containers)
        if is_a_name or not containers or (key == "State" and key in containers[-1].values):
            containers.append(DescribedContainer(key if is_a_name else "", {}, defaultdict(list)))
            current = ""
        if key in _KEYS and key not in containers[-1].values:
            containers[-1].values[key], current = value.strip(), key
        else:
            containers[-1].below[current].append(line)
    return containers


def keyed(lines: list[str]) -> dict[str, str]:
    return {field[1]: field[2] for line in lines if (field := FIELD.fullmatch(line)) and field[2]}


def template_in(description: Description) -> dict[str, Any] | None:
    """Returns the `Pod Template` of a workload's description, or None if it was cut off before the first image."""
    template = description.part("Pod Template")
    spec = spec_in(template)
    return {"metadata": {"labels": template.pairs("Labels")}, "spec": spec} if spec["containers"] else None


def spec_in(description: Description) -> dict[str, Any]:
    containers = [_container(*each) for each in containers_in(description, "Containers")]
    return {
        "initContainers": [_container(*each) for each in containers_in(description, "Init Containers")],
        "containers": containers if any(container["image"] for container in containers) else None,
        "volumes": list(_volumes(description.sections.get("Volumes", []))),
        "nodeSelector": description.pairs("Node-Selectors"),
        "serviceAccountName": description.get("Service Account"),
        "priorityClassName": description.get("Priority Class Name", "PriorityClassName"),
    }


def _container(name: str, values: dict[str, str], lists: dict[str, list[str]]) -> dict[str, Any]:
    printed = _PORT.findall(values.get("Port") or values.get("Ports") or "")
    ports = [{"containerPort": int(port), "protocol": protocol, "name": name} for port, protocol, name in printed]
    sources = filter(None, map(_VARIABLES_FROM.match, lists["Environment Variables from"]))
    container: dict[str, Any] = {
        "name": name,
        "image": values.get("Image", ""),
        "ports": ports,
        "command": lists["Command"],
        "args": lists["Args"],
        "resources": {"limits": keyed(lists["Limits"]), "requests": keyed(lists["Requests"])},
        "env": [_variable(*found.groups("")) for line in lists["Environment"] if (found := _VARIABLE.fullmatch(line))],
        "envFrom": [{_SOURCES[found[2]]: {"name": found[1]}} for found in sources],
        "volumeMounts": [{"name": found[1]} for line in lists["Mounts"] if (found := _MOUNT.match(line))],
    }
    shows_names = any(port["name"] for port in ports)
    for role in ("Liveness", "Readiness", "Startup"):
        if probe := _PROBE.fullmatch(values.get(role, "")):
            container[f"{role.lower()}Probe"] = _probe(probe, shows_port_names=shows_names or not ports)
    return container


def _probe(found: re.Match[str], *, shows_port_names: bool) -> dict[str, Any]:
    type, target, timings = found.groups()
    url = _PROBE_URL.match(target)
    port = port_of(url[2] if url else word(target).rpartition(":")[2])
    # Most versions of `describe` hide the names of a container's ports, and then a name cannot be looked up.
    action: dict[str, Any] = {"port": port if shows_port_names or isinstance(port, int) else None}
    if url:
        action |= {"scheme": url[1].upper(), "path": url[3] or ""}
    amounts = re.findall(r"(#?[a-z]+)=([0-9]{1,9})", timings)
    probe: dict[str, Any] = {_PROBE_TIMINGS[name]: int(amount) for name, amount in amounts if name in _PROBE_TIMINGS}
    return probe | {_PROBE_ACTIONS[type]: {"command": [target]} if type == "exec" else action}


def _variable(name: str, value: str) -> dict[str, Any]:
    if found := _KEY_OF.match(value):
        source = "secretKeyRef" if found[2] == "secret" else "configMapKeyRef"
        return {"name": name, "valueFrom": {source: {"name": found[3], "key": found[1]}}}
    if _FROM_A_FIELD.fullmatch(value):
        return {"name": name, "valueFrom": {}}
    return {"name": name, "value": value}


def _volumes(lines: list[str]) -> Iterator[dict[str, Any]]:
    name = type = ""
    for line in lines:
        key, _, value = line.partition(":")
        value = word(value)
        if _CONTAINER_NAME.fullmatch(line):
            name = key
        elif key == "Type":
            type = value
        elif key == "ClaimName":
            yield {"name": name, "persistentVolumeClaim": {"claimName": value}}
        elif key == "SecretName":
            yield {"name": name, "projected": {"sources": [{"secret": {"name": value}}]}}
        elif key == "ConfigMapName" or (key == "Name" and type == "ConfigMap"):
            yield {"name": name, "projected": {"sources": [{"configMap": {"name": value}}]}}
