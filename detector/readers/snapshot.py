"""Gathers what many files say about one moment, and turns it into observations.

Text gives most times as ages. Until the moment is known, such a time is kept as seconds from it: see `ago`.
"""

import re
import time
from collections import Counter
from collections.abc import Iterator
from typing import Any, TypeVar

from msgspec import Struct, structs

from detector.config.values import DAY
from detector.observations.facts import Event, Listed, Observation, Pod, State

S = TypeVar("S", bound=Struct)

ROW, DESCRIPTION, OBJECT = range(3)  # how much of an object a source shows
UNKNOWN_NAMESPACE = "?"  # and a number, which rows of one command share

_RELATIVE = 1e8  # a smaller time is relative: no cluster ran in 1973
_TIMES = frozenset(
    {"created", "deleting", "since", "first", "last", "started", "finished", "ready_changed", "scheduled", "added"}
)
_ASSIGNED = re.compile(r"Successfully assigned ([^\s/]+)/")
_Key = tuple[str, str, str]


def ago(seconds: float) -> float:
    return -seconds - 0.01


def is_relative(moment: float) -> bool:
    return moment < _RELATIVE


class _Entry(Struct):
    state: State
    detail: int
    source: str
    deleted: bool = False
    earlier: list[tuple[State, bool]] = []  # what a watch showed of it before


class Snapshot:
    def __init__(self) -> None:
        self._objects: dict[_Key, _Entry] = {}
        self._events: dict[tuple[str, str], Event] = {}
        self._listed: set[tuple[str, str]] = set()
        self._not_before = 0.0
        self._latest_possible = time.time() + DAY
        self._blocks = 0
        self._has_text = False
        self.source = ""  # the file being read
        self.counts: Counter[str] = Counter()  # of all that was added, by kind

    def new_unknown_namespace(self) -> str:
        self._blocks += 1
        return f"{UNKNOWN_NAMESPACE}{self._blocks}"

    def taken_after(self, moment: float | None) -> None:
        """Evidence that the snapshot is no older than this. A time in the future is a wrong clock."""
        if moment is not None and self._not_before < moment < self._latest_possible and not is_relative(moment):
            self._not_before = moment

    def listed(self, kind: str, namespace: str) -> None:
        self._listed.add((kind, namespace))

    def add(self, fact: Event | State, detail: int = OBJECT, *, deleted: bool = False) -> None:
        self.counts[fact.kind] += 1
        self._has_text |= detail != OBJECT
        if isinstance(fact, Event):
            known = self._events.get((fact.namespace, fact.name))
            if known is None or known.count <= fact.count:
                self._events[fact.namespace, fact.name] = fact
        else:
            self._merge(_Entry(fact, detail, self.source, deleted))

    def _merge(self, new: _Entry) -> None:
        key = new.state.kind, new.state.namespace, new.state.name
        old = self._objects.setdefault(key, new)
        if old is new:
            return
        if old.detail == new.detail:
            new.earlier = old.earlier
            if old.source == new.source and old.state.uid and (old.state, old.deleted) != (new.state, new.deleted):
                new.earlier.append((old.state, old.deleted))
            elif new.detail != OBJECT:
                self._complete(new.state, old.state)
            self._objects[key] = new
        else:
            lesser, fuller = sorted((old, new), key=lambda entry: entry.detail)
            self._complete(fuller.state, lesser.state)
            self._objects[key] = fuller

    def _complete(self, state: State, other: State) -> None:
        if state.created and other.created and is_relative(other.created) and not is_relative(state.created):
            self.taken_after(state.created - other.created)
        for name in ("created", "node", "desired", "current", "ready", "updated"):
            if getattr(state, name, "") is None:
                setattr(state, name, getattr(other, name))
        if (more := getattr(other, "conditions", ())) and hasattr(state, "conditions"):
            known = {condition.type: condition for condition in state.conditions}
            for condition in more:
                same = known.setdefault(condition.type, condition)
                if same.status != condition.status and same.since is None:
                    known[condition.type] = condition if condition.since is not None else same
                elif same.status == condition.status:
                    same.since, same.message = same.since or condition.since, same.message or condition.message
            state.conditions = tuple(known.values())

    def moment(self) -> float | None:
        """When it was taken, as far as it tells."""
        self._find_namespaces()
        for entry in self._objects.values():
            self.taken_after(_newest(entry.state))
        for event in self._events.values():
            self.taken_after(event.last)
            self.taken_after(event.created)
        return self._not_before or None

    def _find_namespaces(self) -> None:
        """Rows that name no namespace are in the one where another part of the input puts any of them."""
        if not self._blocks:
            return
        named = [(key[0], key[1], key[2]) for key in self._objects]
        named += [(event.about.kind, event.about.namespace, event.about.name) for event in self._events.values()]
        homes = {(kind, name): home for kind, home, name in named if home and not home.startswith(UNKNOWN_NAMESPACE)}
        for event in self._events.values():
            if assigned := _ASSIGNED.match(event.message):
                homes.setdefault((event.about.kind, event.about.name), assigned[1])
        found: dict[str, str] = {}
        for _ in range(2):  # a block that is found can place another
            for kind, block, name in named:
                if block.startswith(UNKNOWN_NAMESPACE):
                    if home := found.get(block) or homes.get((kind, name)):
                        found[block] = homes[kind, name] = home

        def home_of(namespace: str) -> str:
            return found.get(namespace, "") if namespace.startswith(UNKNOWN_NAMESPACE) else namespace

        entries, self._objects, self._blocks = self._objects.values(), {}, 0
        for entry in entries:
            for state in (entry.state, *(state for state, _ in entry.earlier)):
                state.namespace = home_of(state.namespace)
            self._merge(entry)
        events, self._events = self._events.values(), {}
        for event in events:
            event.namespace = home_of(event.namespace)
            event.about = structs.replace(event.about, namespace=home_of(event.about.namespace))
            self._events[event.namespace, event.name] = event
        self._listed = {(kind, home_of(space)) for kind, space in self._listed if home_of(space) or not space}

    def observations(self, now: float) -> Iterator[Observation]:
        """Objects before events, so that each event finds what it is about."""
        self._find_namespaces()

        def dated(fact: S) -> S:
            return _dated(fact, now) if self._has_text else fact

        history = []
        for entry in self._objects.values():
            when = 0.0
            for back, (state, deleted) in zip(range(len(entry.earlier), 0, -1), entry.earlier, strict=True):
                shown = _newest(state) if entry.detail == OBJECT else now - back
                when = min(now - back / 1000, max(when + 0.001, shown or now - back))
                history.append(Observation(when, dated(state), deleted))
        yield from sorted(history, key=lambda observation: observation.time)
        for entry in self._objects.values():
            yield Observation(now, dated(entry.state), entry.deleted)
        for kind, namespace in sorted(self._listed):
            yield Observation(now, Listed(kind, 0.0, namespace))
        for event in sorted(map(dated, self._events.values()), key=lambda event: event.last or now):
            yield Observation(now, event)


def _newest(state: State) -> float | None:
    times = [state.created, *(condition.since for condition in getattr(state, "conditions", ()))]
    if isinstance(state, Pod):
        times += [state.ready_changed, state.scheduled, state.unscheduled.since if state.unscheduled else None]
        times += [state.deleting - state.grace if state.deleting and state.grace is not None else None]
        for container in state.containers:
            times += [container.started, container.exit.finished if container.exit else None]
    return max(filter(None, times), default=None)


def _dated(part: S, now: float) -> S:
    changes: dict[str, Any] = {}
    for name in part.__struct_fields__:
        value = getattr(part, name)
        if name in _TIMES and value is not None and is_relative(value):
            changes[name] = max(1.0, now + value)
        elif isinstance(value, Struct):
            changes[name] = _dated(value, now)
        elif isinstance(value, tuple) and value and isinstance(value[0], Struct):
            changes[name] = tuple(_dated(each, now) for each in value)
    return structs.replace(part, **changes)
