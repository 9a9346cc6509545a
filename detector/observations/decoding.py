"""Turns any Kubernetes object, as decoded JSON or YAML, into its fact."""

from collections.abc import Iterable
from typing import Any

from detector.observations import kinds
from detector.observations.facts import Event, Object, PodTemplate, State
from detector.observations.kubernetes.custom import custom_resource
from detector.observations.kubernetes.lenient import convert
from detector.observations.kubernetes.meta import NAME_LIMIT, group_in
from detector.observations.kubernetes.network import EndpointsSchema
from detector.observations.kubernetes.templates import SpecPart
from detector.observations.masking import excerpt


def fact_of(kind: str, content: dict[str, Any], group: str | None = None) -> Event | State:
    """Returns the fact of an object.

    A field that makes no sense is unknown, and the rest is kept. `group` is by default that of its `apiVersion`.

    A kind that has no row in the table gives a `CustomResource`.
    """
    if group is None:
        group = group_in(str(content.get("apiVersion") or ""))
    if row := kinds.find(kind, group):
        fact: Event | State = convert(content, row.decoder).fact()
        return fact
    if kind == "Endpoints" and not group:
        return convert(content, EndpointsSchema).fact()
    return custom_resource(kind, group, content)


def template_of(spec: dict[str, Any], workload: str) -> PodTemplate:
    """Returns the template of a lone pod spec. `workload` is `namespace/name`."""
    return convert(spec, SpecPart).template(workload, {}, {})


def add_status_fields(fact: Object, content: dict[str, Any], paths: Iterable[str]) -> None:
    """Keeps the plain values at these paths, such as `status.health.status`. Nothing outside `status` can be named.

    In a list, a step picks the item of that `type` or `name`: `status.conditions.Ready.reason`.
    """
    found = {}
    for path in paths:
        steps = path.split(".")
        value: object = content if steps[0] == "status" else None
        for step in steps:
            value = _part_of(value, step)
        if isinstance(value, bool):
            found[path] = str(value).lower()
        elif isinstance(value, str | int | float):
            found[path] = excerpt(str(value), NAME_LIMIT)
    fact.status_fields = found or None


def _part_of(value: object, step: str) -> object:
    if isinstance(value, dict):
        return value.get(step)
    for item in value if isinstance(value, list) else ():
        if isinstance(item, dict) and step in (item.get("type"), item.get("name")):
            return item
    return None
