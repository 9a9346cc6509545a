"""Keeps the ages in a text as seconds from the moment of the snapshot, until that moment is known."""

from typing import Any, TypeVar

from msgspec import Struct, structs

from detector.observations.facts import CronJob, CustomResource, Job, Lease, PersistentVolume, Pod, State

S = TypeVar("S", bound=Struct)

_RELATIVE = 1e8  # a smaller time is relative: no cluster ran in 1973
_JUST_NOW = 0.01  # keeps an age of zero from being falsy, which would read as unknown
_TIME_FIELDS = frozenset(
    {"added", "created", "deleting", "finished", "first", "last", "last_scheduled", "scheduled", "since", "started"}
)


def ago(seconds: float) -> float:
    return -seconds - _JUST_NOW


def ahead(seconds: float) -> float:
    return min(seconds, _RELATIVE / 2) + 1


def is_relative(moment: float) -> bool:
    return moment < _RELATIVE


def dated(part: S, now: float) -> S:
    """Returns a copy in which every age has become a time."""
    changes: dict[str, Any] = {}
    for name in part.__struct_fields__:
        value = getattr(part, name)
        if not value or name in ("template", "spec"):  # which are large, and have no ages
            continue
        if name in _TIME_FIELDS:
            changes[name] = max(1.0, now + value) if is_relative(value) else value
        elif isinstance(value, Struct):
            changes[name] = dated(value, now)
        elif isinstance(value, tuple) and isinstance(value[0], Struct):
            changes[name] = tuple(dated(each, now) for each in value)
    return structs.replace(part, **changes)


def newest(state: State) -> float | None:
    """Returns the last moment that the object shows to have passed."""
    times = [state.created, *(condition.since for condition in getattr(state, "conditions", ()))]
    times += _times_of_pod(state) if isinstance(state, Pod) else [state.deleting, _own_time(state)]
    return max(filter(None, times), default=None)


def _times_of_pod(pod: Pod) -> list[float | None]:
    times = [pod.ready_changed, pod.scheduled]
    if pod.unscheduled:
        times.append(pod.unscheduled.since)
    if pod.deleting and pod.grace is not None:  # the deadline may still be ahead
        times.append(pod.deleting - pod.grace)
    for container in pod.containers:
        times += [container.started, container.exit.finished if container.exit else None]
    return times


def _own_time(state: State) -> float | None:
    match state:
        case Lease():
            return state.renewed
        case CronJob():
            return state.last_scheduled
        case Job():
            return state.completed
        case PersistentVolume():
            return state.phase_changed
        case CustomResource() if state.health:
            return state.health.since
    return None
