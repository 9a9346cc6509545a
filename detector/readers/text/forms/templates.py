"""The containers and volumes that `describe` shows of a pod or a template."""

import re
from collections.abc import Iterator
from typing import Any

from detector.readers.text.description import FIELD, Description
from detector.readers.text.values import word

_CONTAINER_NAME = re.compile(r"[a-z0-9][a-z0-9-]*:")
_FIRST_KEYS = ("Container ID:", "Image:", "State:", "Last State:")
_LISTS = frozenset({"Command", "Args", "Limits", "Requests", "Environment", "Environment Variables from", "Mounts"})
_SINGLES = frozenset(
    {
        *("Image", "Image ID", "Port", "Ports", "Host Port", "Host Ports", "State", "Last State", "Ready"),
        *("Restart Count", "Liveness", "Readiness", "Startup", "SeccompProfile"),
    }
)
_PORT = re.compile(r"(\d{1,5})/(TCP|UDP|SCTP)(?: \(([\w-]+)\))?")
_PROBE = re.compile(r"(http-get|tcp-socket|grpc|exec)\s+(.*?)\s*\bdelay=(\d{1,9})s(.*)")
_PROBE_URL = re.compile(r"(https?)://[^\s/]*?:([\w-]+)(/\S*)?")
_PROBE_TIMINGS = {"timeout": "timeoutSeconds", "period": "periodSeconds", "#failure": "failureThreshold"}
_VARIABLE = re.compile(r"([A-Za-z_][\w.-]*):(?:\s+(.*))?")
_KEY_OF = re.compile(r"<set to the key '([^']*)' (?:in|of) (secret|config map) '([^']*)'>")
_FROM_A_FIELD = re.compile(r"\(v1:.*\)|\S+ \((?:limits|requests)\.\S+\)")
_VARIABLES_FROM = re.compile(r"(\S+)\s+(ConfigMap|Secret)\b")
_MOUNT = re.compile(r"\S+ from (\S+)")


def containers_in(lines: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Yields each container's name and lines. A fragment may begin without the name."""
    name, own = "", list[str]()
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        if _CONTAINER_NAME.fullmatch(line) and (following.startswith(_FIRST_KEYS) or not (name or own)):
            if name or own:
                yield name, own
            name, own = line.removesuffix(":"), []
        else:
            own.append(line)
    if name or own:
        yield name, own


def template_in(description: Description) -> dict[str, Any] | None:
    """Returns the `Pod Template` of a workload's description, or None if it was cut off before the first image."""
    template = description.part("Pod Template")
    spec = spec_in(template)
    return {"metadata": {"labels": template.pairs("Labels")}, "spec": spec} if spec["containers"] else None


def spec_in(description: Description) -> dict[str, Any]:
    sections = description.sections
    containers = [_container(*each) for each in containers_in(sections.get("Containers", []))]
    return {
        "initContainers": [_container(*each) for each in containers_in(sections.get("Init Containers", []))],
        "containers": containers if any("image" in container for container in containers) else None,
        "volumes": list(_volumes(sections.get("Volumes", []))),
        "nodeSelector": description.pairs("Node-Selectors"),
        "serviceAccountName": description.get("Service Account"),
        "priorityClassName": description.get("Priority Class Name", "PriorityClassName"),
    }


def _container(name: str, lines: list[str]) -> dict[str, Any]:
    singles: dict[str, str] = {}
    lists: dict[str, list[str]] = {key: [] for key in _LISTS}
    current: list[str] = []
    for line in lines:
        key, _, value = line.partition(":")
        if key in _LISTS:
            current = lists[key]
        elif key in _SINGLES and key not in singles:
            singles[key], current = value.strip(), []
        else:
            current.append(line)
    ports = _ports(singles.get("Port") or singles.get("Ports") or "")
    container: dict[str, Any] = {
        "name": name,
        "ports": ports,
        "command": lists["Command"],
        "args": lists["Args"],
        "resources": {"limits": _amounts(lists["Limits"]), "requests": _amounts(lists["Requests"])},
        "env": [_variable(*found.groups("")) for line in lists["Environment"] if (found := _VARIABLE.fullmatch(line))],
        "envFrom": list(_variables_from(lists["Environment Variables from"])),
        "volumeMounts": [{"name": found[1]} for line in lists["Mounts"] if (found := _MOUNT.match(line))],
    }
    if "Image" in singles:
        container["image"] = singles["Image"]
    shows_names = any(port["name"] for port in ports)
    for role in ("Liveness", "Readiness", "Startup"):
        if probe := _PROBE.fullmatch(singles.get(role, "")):
            container[f"{role.lower()}Probe"] = _probe(probe, shows_port_names=shows_names or not ports)
    return container


def _ports(text: str) -> list[dict[str, Any]]:
    return [
        {"containerPort": int(port), "protocol": protocol, "name": name} for port, protocol, name in _PORT.findall(text)
    ]


def _amounts(lines: list[str]) -> dict[str, str]:
    return {field[1]: field[2] for line in lines if (field := FIELD.fullmatch(line)) and field[2]}


def _probe(found: re.Match[str], *, shows_port_names: bool) -> dict[str, Any]:
    type, target, delay, rest = found.groups()

    def port(text: str) -> int | str | None:
        """Returns a probe's port, or None for a name that could not be looked up.

        Most versions of `describe` hide the names of a container's ports.
        """
        if text.isascii() and text.isdecimal():
            return int(text[:9])
        return text if shows_port_names else None

    probe: dict[str, Any] = {"initialDelaySeconds": int(delay)}
    for name, amount in re.findall(r"(#?[a-z]+)=([0-9]{1,9})", rest):
        if name in _PROBE_TIMINGS:
            probe[_PROBE_TIMINGS[name]] = int(amount)
    if type == "exec":
        probe["exec"] = {"command": [target]}
    elif type != "http-get":
        probe["grpc" if type == "grpc" else "tcpSocket"] = {"port": port(word(target).rpartition(":")[2])}
    elif url := _PROBE_URL.match(target):
        probe["httpGet"] = {"scheme": url[1].upper(), "port": port(url[2]), "path": url[3] or ""}
    else:
        probe["httpGet"] = {}
    return probe


def _variable(name: str, value: str) -> dict[str, Any]:
    if found := _KEY_OF.match(value):
        source = "secretKeyRef" if found[2] == "secret" else "configMapKeyRef"
        return {"name": name, "valueFrom": {source: {"name": found[3], "key": found[1]}}}
    if _FROM_A_FIELD.fullmatch(value):
        return {"name": name, "valueFrom": {}}
    return {"name": name, "value": value}


def _variables_from(lines: list[str]) -> Iterator[dict[str, Any]]:
    for line in lines:
        if found := _VARIABLES_FROM.match(line):
            yield {"secretRef" if found[2] == "Secret" else "configMapRef": {"name": found[1]}}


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
