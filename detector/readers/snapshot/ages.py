"""The times in a snapshot. An age counts back from a stand-in moment, until the snapshot's own is known."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, TypeVar

from msgspec import Struct, structs

from detector.config.values import DAY
from detector.observations.facts import CustomResource, Pod, State

S = TypeVar("S", bound=Struct)

_STAND_IN = datetime(1990, 1, 1, tzinfo=UTC).timestamp()  # no cluster ran then, so no true date is near it
_LONGEST_AGE = 18 * 365 * DAY  # the decoder takes a time in 1970 for never
_LONGEST_AHEAD = 365 * DAY
_ROUNDING = 0.01  # an age is rounded down, so what it counts from is a little earlier
_TIME_FIELDS = frozenset(
    {"added", "created", "deleting", "finished", "first", "last", "last_scheduled", "scheduled", "since", "started"}
)
_PAST_FIELDS = ("created", "scheduled", "ready_changed", "renewed", "last_scheduled", "completed", "phase_changed")
# A time under such a name has passed. Others, such as a certificate's `notAfter`, may be ahead.
_PAST_TIME = re.compile(r"last\w+|(?!next|sched)\w+edAt|(?:start|completion|refresh)Time(?:stamp)?")
_DEEPEST_TIME = 3  # as in status.operationState.finishedAt, or a condition's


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
    """Returns the last moment that a fact shows to have passed."""
    times = [getattr(state, name, None) for name in _PAST_FIELDS]
    times += (condition.since for condition in getattr(state, "conditions", ()))
    if isinstance(state, Pod):
        times.append(state.unscheduled and state.unscheduled.since)
        times += (time for each in state.containers for time in (each.started, each.exit and each.exit.finished))
        if state.deleting and state.grace is not None:  # the deadline may still be ahead
            times.append(state.deleting - state.grace)
    else:
        times += state.deleting, state.health.since if isinstance(state, CustomResource) and state.health else None
    return max(filter(None, times), default=None)


def past_times(value: object, depth: int = 0) -> Iterator[object]:
    """Yields the times in a status that have passed, whether or not a fact keeps them."""
    if isinstance(value, list):
        for item in value:
            yield from past_times(item, depth) if isinstance(item, dict) else ()
    elif isinstance(value, dict) and depth < _DEEPEST_TIME:
        for name, part in value.items():
            if isinstance(part, dict | list):
                yield from past_times(part, depth + 1)
            elif not isinstance(part, int | float) and _PAST_TIME.fullmatch(str(name)):
                yield part
