"""An object as one bounded map of fields: those of its fact, its labels and taints, and its tracked spec."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

from detector.engine.base.keys import name_of
from detector.engine.model import targets
from detector.engine.model.change_log import ChangeType
from detector.observations import facts
from detector.observations.facts import Namespace, Node, Object, Spec, Taint

NONE = "none"  # stands for a value that is not set; an empty one is a value that may not be shown
LABEL, TAINT = "label", "taint"
# Kubernetes' controllers set these to report a node's status. Only a person says that a node is out of service.
_STATUS_TAINTS = ("node.kubernetes.io/", "node.cloudprovider.kubernetes.io/")
_OUT_OF_SERVICE = "node.kubernetes.io/out-of-service"


class Value(NamedTuple):
    text: str
    digest: int | None = None
    type: ChangeType = ChangeType.EDITED


class _Field(NamedTuple):
    """A field of a fact. `read` gives None where it is unknown."""

    of: tuple[type[Object], ...]
    name: str
    read: Callable[[Any], object]
    type: ChangeType = ChangeType.EDITED


def pairs(entries: Mapping[str, str]) -> str:
    return joined(f"{name}={value}" for name, value in sorted(entries.items()))


def joined(texts: Iterable[str]) -> str:
    return ", ".join(texts) or NONE


def _service_port(port: facts.ServicePort) -> str:
    target = "" if port.target in (None, port.port) else f":{port.target}"
    return f"{port.port}{target}" + ("" if port.protocol == "TCP" else f"/{port.protocol}")


def _backends(sender: facts.Ingress | facts.Route | facts.CustomResource) -> str:
    return joined(sorted({f"{each.service}:{each.port}" if each.port else each.service for each in sender.backends}))


def _serving(extension: facts.WebhookConfiguration | facts.APIService) -> str:
    return joined(sorted(set(map(name_of, targets.serving(extension)))))


_FIELDS = (
    _Field((facts.Deployment, facts.StatefulSet), "replicas", lambda each: each.desired, ChangeType.SCALED),
    _Field((facts.Deployment,), "paused", lambda each: each.paused),
    _Field((facts.Job,), "suspend", lambda each: each.paused),
    _Field((facts.CronJob,), "schedule", lambda each: each.schedule),
    _Field((facts.CronJob,), "suspend", lambda each: each.suspended),
    _Field((facts.Service,), "selector", lambda each: None if each.selector is None else pairs(each.selector)),
    _Field((facts.Service,), "ports", lambda each: joined(map(_service_port, each.ports))),
    _Field((facts.Service,), "type", lambda each: each.type),
    _Field((facts.Ingress, facts.Route, facts.CustomResource), "backends", _backends),
    _Field((facts.WebhookConfiguration, facts.APIService), "Service", _serving),
    _Field((facts.HorizontalPodAutoscaler,), "maximum", lambda each: each.maximum),
    _Field((facts.HorizontalPodAutoscaler,), "target", lambda each: each.target and each.target.name),
    _Field((facts.ResourceQuota,), "limits", lambda each: pairs(each.hard)),
    _Field((facts.CustomResource,), "revision", lambda each: each.revision or None, ChangeType.UPGRADED),
    _Field((Node,), "kubelet", lambda each: each.version or None, ChangeType.UPGRADED),
    _Field((Node,), "kernel", lambda each: each.kernel or None, ChangeType.UPGRADED),
    _Field((Node,), "container runtime", lambda each: each.runtime or None, ChangeType.UPGRADED),
    _Field((facts.ClusterVersion,), "version", lambda each: each.desired or None, ChangeType.UPGRADED),
)


def comparable(before: Object, after: Object) -> tuple[dict[str, Value], dict[str, Value]]:
    """Returns the fields of two states of one object, without those that either leaves unknown."""
    old, new = {}, {}
    for field in _fields_of(type(before), type(after)):
        was, now = field.read(before), field.read(after)
        if was is not None and now is not None:
            old[field.name], new[field.name] = _as_value(field, was), _as_value(field, now)
    if isinstance(after, Node | Namespace) and before.labels != after.labels:
        old |= _labels(before)
        new |= _labels(after)
    if isinstance(before, Node) and isinstance(after, Node):
        old |= _taints(before)
        new |= _taints(after)
    if before.spec and after.spec and before.spec != after.spec:
        # Under another key, as after a move of the watcher, every digest differs and that says nothing.
        has_same_key = before.spec.key_id == after.spec.key_id
        old = old | {name: value for name, value in _of_spec(before.spec, has_same_key) if name not in old}
        new = new | {name: value for name, value in _of_spec(after.spec, has_same_key) if name not in new}
    return old, new


@cache
def _fields_of(before: type[Object], after: type[Object]) -> list[_Field]:
    return [field for field in _FIELDS if issubclass(before, field.of) and issubclass(after, field.of)]


def _as_value(field: _Field, value: object) -> Value:
    return Value(str(value).lower() if isinstance(value, bool) else str(value), type=field.type)


def _of_spec(spec: Spec, with_digests: bool) -> Iterator[tuple[str, Value]]:
    yield from ((name, Value(text)) for name, text in spec.shown.items())
    yield from ((name, Value("", digest if with_digests else None)) for name, digest in spec.digests.items())


def _labels(state: Object) -> dict[str, Value]:
    return {f"{LABEL} {name}": Value(value) for name, value in sorted((state.labels or {}).items())}


def _taints(node: Node) -> dict[str, Value]:
    """Returns the taints by key and effect alone, since a record of an earlier release has no value."""
    effects: dict[str, list[str]] = {}
    for taint in filter(keeps_pods_away, node.taints):
        effects.setdefault(f"{TAINT} {taint.key}", []).append(taint.effect)
    return {name: Value(joined(sorted(each))) for name, each in effects.items()}


def keeps_pods_away(taint: Taint) -> bool:
    """Returns whether someone set the taint to keep pods away. A preference keeps none away."""
    if taint.effect == "PreferNoSchedule":
        return False
    return taint.key == _OUT_OF_SERVICE or not taint.key.startswith(_STATUS_TAINTS)
