"""Counts the ages in a text back from a stand-in moment, until the moment of the snapshot is known."""

from datetime import UTC, datetime
from typing import Any, TypeVar

from msgspec import Struct, structs

from detector.config.values import DAY
from detector.observations.facts import CronJob, CustomResource, Job, Lease, PersistentVolume, Pod, State

S = TypeVar("S", bound=Struct)

_STAND_IN = datetime(1990, 1, 1, tzinfo=UTC).timestamp()  # no cluster ran then, so no true date is near it
_LONGEST_AGE = 18 * 365 * DAY  # the decoder takes a time in 1970 for never
_LONGEST_AHEAD = 365 * DAY
_ROUNDING = 0.01  # an age is rounded down, so what it counts from is a little earlier
_TIME_FIELDS = frozenset(
    {"added", "created", "deleting", "finished", "first", "last", "last_scheduled", "scheduled", "since", "started"}
)


def ago(seconds: float) -> float:
    return _STAND_IN - min(seconds, _LONGEST_AGE) - _ROUNDING


def ahead(seconds: float) -> float:
    return _STAND_IN + min(seconds + 1, _LONGEST_AHEAD)


def is_relative(moment: float) -> bool:
    return moment <= _STAND_IN + _LONGEST_AHEAD


def age_of(moment: float) -> float:
    """Returns the age that a relative moment stands for."""
    return _STAND_IN - moment


def stamp(moment: float | None) -> str | None:
    """Returns a moment as JSON has it."""
    return None if moment is None else datetime.fromtimestamp(moment, UTC).isoformat()


def dated(part: S, now: float) -> S:
    """Returns a copy in which every age has become a time."""
    changes: dict[str, Any] = {}
    for name in part.__struct_fields__:
        value = getattr(part, name)
        if not value or name in ("template", "spec"):  # which are large, and have no ages
            continue
        if name in _TIME_FIELDS:
            changes[name] = max(1.0, now - age_of(value)) if is_relative(value) else value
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
