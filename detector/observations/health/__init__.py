"""Judges any custom resource from its JSON: by convention, with rows of data for the popular kinds that break it."""

from msgspec.structs import replace

from detector.observations.health import convention, work
from detector.observations.health.known_kinds import ROWS, Row
from detector.observations.health.resource import Resource
from detector.observations.health.signs import Sign
from detector.observations.health.verdict import Dependency, Health, State, Task, Work

__all__ = ["Dependency", "Health", "Resource", "State", "Task", "Work", "judge"]

_NO_ROW = Row()


def judge(group: str, resource: Resource) -> Health:
    """Returns the health of a whole object. One that makes no sense is of unknown health."""
    row = ROWS.get((group, resource.kind), _NO_ROW)
    health = _state(resource, row)
    return replace(
        health,
        single_run=convention.is_single_run(resource) if row.single_run is None else row.single_run,
        depends_on=tuple(dependency for reference in row.refers for dependency in reference.find(resource)),
    )


def _state(resource: Resource, row: Row) -> Health:
    if row.copy_label and row.copy_label in resource.metadata.part("labels").names():
        return Health()
    if found := _first(row.at_rest, resource):
        return Health(State.SUSPENDED, found.sign)
    if found := convention.suspension(resource):
        return found
    if not row.generation_moves and (found := convention.staleness(resource)):
        return found
    if found := _first(row.failing, resource):
        return found
    found = _first(row.unready, resource) or (None if row.complete else convention.failure(resource))
    if idle := convention.idleness(resource, found):
        return idle
    if found:
        return replace(found, work=work.under_way(resource, found.since))
    return convention.without_failure(resource)


def _first(signs: tuple[Sign, ...], resource: Resource) -> Health | None:
    return next(filter(None, (sign.find(resource) for sign in signs)), None)
