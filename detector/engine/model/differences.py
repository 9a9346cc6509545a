"""How two states of one object differ, field by field, in the words that people use for those fields."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from detector.engine.base.keys import name_of
from detector.engine.model import targets
from detector.engine.model.change_log import ChangeType
from detector.observations import facts
from detector.observations.facts import ContainerSpec, Object, PodTemplate, Probe, Variable

NONE = "none"  # stands for a value that is not set; an empty one is a value that may not be shown
_RESTARTED = "kubectl.kubernetes.io/restartedAt"


class Difference(NamedTuple):
    field: str
    old: str = ""
    new: str = ""
    type: ChangeType = ChangeType.EDITED


def between(before: Object, after: Object) -> list[Difference]:
    """Returns how two facts of one object differ, with the most telling difference first."""
    found = [
        Difference(field, old, new, type)
        for (field, old, type), (_, new, _) in zip(_fields(before), _fields(after), strict=True)
        if old is not None and new is not None and old != new
    ]
    if isinstance(before, targets.HasTemplate) and isinstance(after, targets.HasTemplate):
        found += between_templates(before.template, after.template)
    if isinstance(after, facts.ConfigMap) and after.writer is not None and before.writer != after.writer:
        found.append(Difference(""))
    if isinstance(before, facts.Node) and isinstance(after, facts.Node) and after.cordoned and not before.cordoned:
        found.append(Difference("", type=ChangeType.CORDONED))
    if after.deleting is not None and before.deleting is None:
        found.append(Difference("", type=ChangeType.DELETING))
    return found


def _fields(state: Object) -> Iterator[tuple[str, str | None, ChangeType]]:
    """Yields the fields whose change is worth a row, each as text, or as None where it is unknown."""
    edited, upgraded = ChangeType.EDITED, ChangeType.UPGRADED
    match state:
        case facts.Deployment() | facts.StatefulSet():
            yield "replicas", _number(state.desired), ChangeType.SCALED
        case facts.CronJob():
            yield "schedule", state.schedule, edited
            yield "suspend", str(state.suspended).lower(), edited
        case facts.Service():
            yield "selector", None if state.selector is None else _pairs(state.selector), edited
            yield "ports", _joined(map(_service_port, state.ports)), edited
            yield "type", state.type, edited
        case facts.Ingress() | facts.Route() | facts.CustomResource():
            yield "backends", _joined(sorted({_backend(backend) for backend in state.backends})), edited
        case facts.WebhookConfiguration() | facts.APIService():
            yield "Service", _joined(sorted(set(map(name_of, targets.serving(state))))), edited
        case facts.HorizontalPodAutoscaler():
            yield "maximum", _number(state.maximum), edited
            yield "target", state.target.name if state.target else None, edited
        case facts.ResourceQuota():
            yield "limits", _pairs(state.hard), edited
        case facts.Node():
            yield "kubelet", state.version or None, upgraded
            yield "kernel", state.kernel or None, upgraded
            yield "container runtime", state.runtime or None, upgraded
        case facts.ClusterVersion():
            yield "version", state.desired or None, upgraded


def between_templates(before: PodTemplate | None, after: PodTemplate | None) -> list[Difference]:
    if before is None or after is None or before == after:
        return []
    if before.key_id != after.key_id:  # as after an upgrade: every digest differs, and that says nothing
        before, after = before.without_values(), after.without_values()
    found: list[Difference] = []
    for container in after.containers:
        if earlier := before.container(container.name):
            whose = f" of container {container.name}" if len(after.containers) > 1 else ""
            found += [each._replace(field=each.field + whose) for each in _between_containers(earlier, container)]
        else:
            found.append(Difference(f"container {container.name}", NONE, container.image))
    for container in before.containers:
        if after.container(container.name) is None:
            found.append(Difference(f"container {container.name}", container.image, NONE))
    shown = (
        ("ConfigMaps", _joined(before.config_maps), _joined(after.config_maps)),
        ("Secrets", _joined(before.secrets), _joined(after.secrets)),
        ("claims", _joined(before.claims), _joined(after.claims)),
        ("service account", before.service_account or NONE, after.service_account or NONE),
        ("priority class", before.priority_class or NONE, after.priority_class or NONE),
        ("node selector", _pairs(before.node_selector), _pairs(after.node_selector)),
        ("pod labels", _pairs(_chosen(before.labels)), _pairs(_chosen(after.labels))),
    )
    found += [Difference(*each) for each in shown if each[1] != each[2]]
    if before.placement != after.placement:
        found.append(Difference("affinity or tolerations"))
    for name in sorted(before.annotations.keys() | after.annotations.keys()):
        if name != _RESTARTED and before.annotations.get(name, NONE) != after.annotations.get(name, NONE):
            found.append(Difference(f"annotation {name}"))
    if not found and before.annotations.get(_RESTARTED, NONE) != after.annotations.get(_RESTARTED, NONE):
        found.append(Difference(""))  # `kubectl rollout restart`
    return [each._replace(type=ChangeType.ROLLOUT) for each in found]


def _between_containers(before: ContainerSpec, after: ContainerSpec) -> Iterator[Difference]:
    if before.image != after.image:
        yield Difference("image", before.image, after.image)
    if (before.command, before.addresses) != (after.command, after.addresses):
        yield Difference("command")
    old, new = ({variable.name: variable for variable in each.variables} for each in (before, after))
    for name in sorted(old.keys() | new.keys()):
        if old.get(name) != new.get(name):
            yield _unless_alike(f"variable {name}", _variable(old.get(name)), _variable(new.get(name)))
    for role in ("liveness", "readiness", "startup"):
        if before.probe(role) != after.probe(role):
            yield _between_probes(role, before.probe(role), after.probe(role))
    for resource in sorted({*before.limits, *after.limits, *before.requests, *after.requests}):
        for what, was, now in (("limit", before.limits, after.limits), ("request", before.requests, after.requests)):
            if was.get(resource) != now.get(resource):
                yield Difference(f"{resource} {what}", was.get(resource, NONE), now.get(resource, NONE))
    if before.ports != after.ports:
        yield _unless_alike("ports", *(_joined(str(port.number) for port in each.ports) for each in (before, after)))
    if before.variables_from != after.variables_from:
        yield Difference("sources of variables", _joined(before.variables_from), _joined(after.variables_from))
    if before.mounts != after.mounts:
        yield Difference("mounts", _joined(before.mounts), _joined(after.mounts))


def _between_probes(role: str, before: Probe | None, after: Probe | None) -> Difference:
    if before is not None and after is not None:
        for name in ("port", "type", "initial_delay", "period", "timeout", "failure_threshold"):
            if (old := getattr(before, name)) != (new := getattr(after, name)):
                return Difference(f"{role} probe's {name.replace('_', ' ')}", str(old), str(new))
    return _unless_alike(f"{role} probe", NONE if before is None else "", NONE if after is None else "")


def _unless_alike(field: str, old: str, new: str) -> Difference:
    """Returns a difference, without its values if they read the same because what differs cannot be shown."""
    return Difference(field) if old == new else Difference(field, old, new)


def _variable(variable: Variable | None) -> str:
    if variable is None:
        return NONE
    hosts = (f"{each.host}:{each.port}" if each.port else each.host for each in variable.addresses)
    return variable.source or ", ".join(hosts)


def _chosen(labels: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in labels.items() if name != "pod-template-hash"}


def _service_port(port: facts.ServicePort) -> str:
    target = "" if port.target in (None, port.port) else f":{port.target}"
    return f"{port.port}{target}" + ("" if port.protocol == "TCP" else f"/{port.protocol}")


def _backend(backend: facts.Backend) -> str:
    return f"{backend.service}:{backend.port}" if backend.port else backend.service


def _number(number: int | None) -> str | None:
    return None if number is None else str(number)


def _pairs(pairs: Mapping[str, str]) -> str:
    return _joined(f"{name}={value}" for name, value in sorted(pairs.items()))


def _joined(texts: Iterable[str]) -> str:
    return ", ".join(texts) or NONE
