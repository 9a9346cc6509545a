"""Adds up what several parts of the input show of one object. The fuller part decides, but erases nothing."""

from enum import IntEnum

from msgspec import Struct, structs

from detector.observations import kinds
from detector.observations.facts import Condition, Conditioned, Container, EndpointSlice, Event, Pod, State
from detector.readers.snapshot.ages import is_relative

Key = tuple[str, str, str]  # the qualified kind, the namespace and the name

# A piece that shows none of these says nothing of them. Other fields say so by being None.
_UNKNOWN_WHEN_EMPTY = ("hard", "used", "backends", "claims", "version", "schedule", "ports")


class Detail(IntEnum):
    """How much of an object a part of the input shows."""

    MENTION = 0  # in the description of another
    ROW = 1
    DESCRIPTION = 2
    OBJECT = 3


class Entry(Struct, gc=False):
    """What is known of one object so far."""

    state: State
    detail: Detail
    file: str
    inputs: tuple[str, ...]
    deleted: bool = False
    earlier: list[tuple[State, bool]] | None = None  # what a watch showed of it before

    @property
    def key(self) -> Key:
        return kinds.kind_part(self.state), self.state.namespace, self.state.name


def added_up(fuller: State, lesser: State) -> State:
    gaps = {name: getattr(lesser, name) for name in fuller.__struct_fields__ if getattr(fuller, name) is None}
    gaps |= {name: getattr(lesser, name) for name in _UNKNOWN_WHEN_EMPTY if not getattr(fuller, name, True)}
    if not fuller.partial:
        gaps.pop("owner", None)  # it has none
    whole = structs.replace(fuller, **gaps)
    if isinstance(whole, Conditioned) and isinstance(lesser, Conditioned):
        whole.conditions = _conditions(whole.conditions, lesser.conditions)
    if isinstance(whole, Pod) and isinstance(lesser, Pod):
        _add_to_pod(whole, lesser)
    elif isinstance(whole, EndpointSlice) and isinstance(lesser, EndpointSlice):
        if whole.partial and whole.endpoints and lesser.ports and not lesser.partial:  # a row names no ports
            whole.ports, whole.partial = lesser.ports, False
    return whole


def _conditions(fuller: tuple[Condition, ...], lesser: tuple[Condition, ...]) -> tuple[Condition, ...]:
    known = {condition.type: condition for condition in fuller}
    for other in lesser:
        own = known.setdefault(other.type, other)
        if own.status == other.status:
            known[own.type] = structs.replace(own, since=own.since or other.since, message=own.message or other.message)
        elif own.since is None and other.since is not None:
            known[own.type] = other
    return tuple(known.values())


def _add_to_pod(pod: Pod, lesser: Pod) -> None:
    """Adds a row's container to a pod whose description was cut off.

    A description that was cut off may end before, or in the middle of, the container that is in trouble.
    """
    row = next((container for container in lesser.containers if not container.name), None)
    has_own_row = any(not each.name and each.restarts is not None for each in pod.containers)
    if row is None or has_own_row or not pod.partial:
        return
    whole = tuple(container for container in pod.containers if container.restarts is not None)
    if any(map(_is_troubled, whole)):
        return
    if len(whole) < len(pod.containers):
        cut = pod.containers[-1]
        row = structs.replace(row, name=cut.name, image=cut.image, exit=cut.exit or row.exit)
    elif whole and not _is_troubled(row):
        return
    pod.containers = (*whole, row)
    pod.ready = lesser.ready
    pod.reason = pod.reason or lesser.reason
    pod.terminating = pod.terminating or lesser.terminating


def _is_troubled(container: Container) -> bool:
    has_done_its_work = container.init and container.exit is not None and container.exit.code == 0
    return not container.ready and not has_done_its_work


def later_event(known: Event, new: Event) -> Event:
    """Merges two sightings of one event into the later. A store of logs has a line for each time that it recurred."""
    if known.count > new.count:
        known, new = new, known
    times = [time for time in (known.first, known.last, new.first, new.last) if time is not None]
    if not times or any(map(is_relative, times)):  # ages count from different commands
        return new
    return structs.replace(new, first=min(times), last=max(times))
