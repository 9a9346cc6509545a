"""Turns any Kubernetes object, as decoded JSON or YAML, into its fact."""

from collections.abc import Iterable
from typing import Any

from detector.observations import kinds
from detector.observations.facts import ConfigMap, Event, Object, State, Tracked
from detector.observations.kubernetes.custom import custom_resource
from detector.observations.kubernetes.lenient import convert
from detector.observations.kubernetes.meta import NAME_LIMIT, group_in
from detector.observations.kubernetes.network import EndpointsSchema
from detector.observations.kubernetes.tracked import TrackedSchema, addresses_in
from detector.observations.masking import excerpt
from detector.observations.tracked_kinds import CUSTOM
from detector.observations.tracked_specs import spec_of


def fact_of(kind: str, content: dict[str, Any], group: str | None = None) -> Event | State:
    """Returns the fact of an object.

    A field that makes no sense is unknown, and the rest is kept. `group` is by default that of its `apiVersion`.

    A kind that has no row in the table gives a `CustomResource`.
    """
    if group is None:
        group = group_in(str(content.get("apiVersion") or ""))
    if row := kinds.find(kind, group):
        if row.is_only_tracked:
            return _tracked(row, content)
        fact: Event | State = convert(content, row.decoder).fact()
        if isinstance(fact, Object):
            add_spec(fact, row, content)
        return fact
    if kind == "Endpoints" and not group:
        return convert(content, EndpointsSchema).fact()
    resource = custom_resource(kind, group, content)
    resource.spec = spec_of(kinds.kind_part(resource), content, CUSTOM)
    return resource


def _tracked(row: kinds.Kind, content: dict[str, Any]) -> Tracked:
    schema = convert(content, TrackedSchema)
    fact = schema.fact(row.name)
    if row.metadata_only:
        fact.writer = schema.metadata.writer_of_data()
    else:
        add_spec(fact, row, content)
    return fact


def add_spec(fact: Object, row: kinds.Kind, content: dict[str, Any]) -> None:
    """Adds the tracked fields, of which the kinds' schemas know nothing."""
    if row.tracking is not None:
        fact.spec = spec_of(row.name, content, row.tracking)
    if isinstance(fact, ConfigMap):
        fact.addresses = addresses_in(content)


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
