"""Finds the work that a controller says it is doing, which explains for a time why a resource is not ready."""

import re

from detector.observations.health import convention, vocabulary
from detector.observations.health.resource import Resource
from detector.observations.health.verdict import Task, Work

_HOUR = 3600.0
_LONGEST_TIMEOUT = 6 * _HOUR  # a longer one is meant as "no limit"
_TO_REPORT = 60.0  # from the end of a timeout until the controller has written the outcome
_WHILE_SERVING = 2 * _HOUR  # to copy a large database, or to restart its members one by one
_TO_BE_MADE = _HOUR / 2  # a cloud takes up to twenty minutes to make a database or a cluster
_IN_A_QUEUE = _HOUR  # as for a pod that is queued
_FIRST_STATUS = 300.0  # a condition that is set this soon after a resource's creation is its first

_TIMEOUTS = ("timeout", "install.timeout", "upgrade.timeout", "timeoutSeconds", "progressDeadlineSeconds")
_TERM = r"(\d{1,9}(?:\.\d{1,9})?)(h|ms|m|s)"  # of Go's durations
_SECONDS = {"h": _HOUR, "m": 60.0, "s": 1.0, "ms": 0.001}
_QUEUES = ("queue", "queueName")


def under_way(resource: Resource, since: float | None) -> Work | None:
    """Returns the work that explains why the resource is not ready, or None if there is none or it names a fault."""
    phases = [phase for _, phase in convention.own_phases(resource.status)]
    if resource.spec.name(*_QUEUES) and any(map(vocabulary.is_queued, phases)):
        return Work(Task.QUEUED, _IN_A_QUEUE)
    said = phases + _said_in_conditions(resource)
    if any(map(vocabulary.names_a_fault, said)):
        return None
    found = []
    if any(map(vocabulary.is_at_work, said)) and (timeout := _declared_timeout(resource)):
        found.append(Work(Task.RECONCILING, min(timeout, _LONGEST_TIMEOUT) + _TO_REPORT))
    if any(map(vocabulary.is_planned_work, said)) and _still_serves(resource):
        found.append(Work(Task.MAINTAINING, _WHILE_SERVING))
    if any(map(vocabulary.is_making, said)) and _is_new(resource, since, phases):
        found.append(Work(Task.CREATING, _TO_BE_MADE))
    return found[0] if found else None


def _said_in_conditions(resource: Resource) -> list[str]:
    """Returns what holds, and the reasons for what is not as it should be."""
    said = []
    for condition in resource.conditions.values():
        predicate = vocabulary.predicate(condition.type)
        if condition.holds:
            said.append(predicate)
        if _is_amiss(condition.holds, predicate):
            said.append(condition.reason)
    return said


def _is_amiss(holds: bool | None, predicate: str) -> bool:
    if holds:
        return not vocabulary.is_good(predicate)
    return not vocabulary.is_bad(predicate) and not vocabulary.is_at_work(predicate)


def _declared_timeout(resource: Resource) -> float:
    return max(_seconds(resource, path) for path in _TIMEOUTS)


def _seconds(resource: Resource, path: str) -> float:
    if (number := resource.spec.number(path)) is not None:
        return max(0.0, min(number, _LONGEST_TIMEOUT))
    text = resource.spec.name(path)
    if not re.fullmatch(f"(?:{_TERM})+", text, re.ASCII):
        return 0.0
    return sum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(_TERM, text))


def _still_serves(resource: Resource) -> bool:
    """Returns whether it counts a member as ready, as `readyInstances` does, or says that it is available."""
    counts = (name for name in resource.status.names() if vocabulary.counts_what_serves(name))
    return any((resource.status.number(name) or 0) > 0 for name in counts) or resource.when("Available") is not None


def _is_new(resource: Resource, since: float | None, phases: list[str]) -> bool:
    if since is None:  # a phase has no time. `Provisioning` is of the resource itself, unlike "Creating a replica"
        return any(vocabulary.is_making(phase) and len(vocabulary.words(phase)) == 1 for phase in phases)
    created = resource.metadata.time("creationTimestamp")
    return created is not None and since <= created + _FIRST_STATUS
