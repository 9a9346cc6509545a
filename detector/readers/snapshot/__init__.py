"""Gathers what many files say about one moment, and turns it into observations."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import structs

from detector.config.values import DAY
from detector.observations import kinds
from detector.observations.facts import CustomResource, EndpointSlice, Event, Lease, Listed, Observation, Pod, State
from detector.observations.facts.core import Reference
from detector.readers.snapshot import inferences
from detector.readers.snapshot.ages import age_of, dated, is_relative, newest
from detector.readers.snapshot.pieces import Detail, Entry, Key, added_up, later_event

__all__ = ["Detail", "Shown", "Snapshot"]

_BETWEEN_STATES = 0.001  # keeps the states of one object in order where they have no times


class Shown(NamedTuple):
    """A piece of output that a paste has."""

    verb: str  # of the command that prints it; or "object" (JSON or YAML), "labels", or "events" (about one name)
    kind: str
    name: str
    container: str = ""  # of logs, where it is known


class Snapshot:
    """The objects and events that files show of one moment. Add everything and call `settle` before reading it."""

    def __init__(self) -> None:
        self._objects: dict[Key, Entry] = {}
        self._events: dict[tuple[str, str], Event] = {}
        self._inputs_of_events: dict[tuple[str, str], tuple[str, ...]] = {}
        self._own_events: list[Event] = []  # that cannot be about an earlier object of the same name
        self._listed: set[tuple[str, str]] = set()
        self._not_before = 0.0
        self._latest_possible = time.time() + DAY
        self._unknown_namespaces = 0
        self.has_text = False
        self.input = ""  # the path that was given
        self.file = ""  # in it, that is being read
        self.shown: set[Shown] = set()

    def __bool__(self) -> bool:
        return bool(self._objects or self._events)

    def new_unknown_namespace(self) -> str:
        self._unknown_namespaces += 1
        return f"{inferences.UNKNOWN}{self._unknown_namespaces}"

    def taken_after(self, moment: float | None) -> None:
        """Notes that the snapshot is no older than `moment`. A time in the future is a wrong clock."""
        if moment is not None and not is_relative(moment) and moment < self._latest_possible:
            self._not_before = max(self._not_before, moment)

    def listed(self, kind: str, namespace: str) -> None:
        """Notes that the input has every object of a kind in the namespace, or, if that is empty, in the cluster."""
        self._listed.add((kind, namespace))

    def add(self, fact: Event | State, detail: Detail = Detail.OBJECT, *, deleted: bool = False) -> None:
        self.has_text |= detail != Detail.OBJECT
        inputs = () if detail == Detail.MENTION else (self.input,)
        if isinstance(fact, Event):
            self._add_event(fact, inputs)
            if detail == Detail.DESCRIPTION or inferences.is_still_repeating(fact):
                self._own_events.append(fact)
            if self.file == self.input:
                self.shown.add(Shown("events", "", fact.about.name))
                if detail == Detail.DESCRIPTION:
                    self.shown.add(Shown("describe", fact.about.kind, fact.about.name))
            return
        self._add_entry(Entry(fact, detail, self.file, inputs, deleted))
        if self.file == self.input:  # in a dump, what a command would print is not at hand
            self._note_shown(fact, detail)

    def _note_shown(self, state: State, detail: Detail) -> None:
        kind, name = _own_kind(state), state.name
        if state.labels and detail == Detail.ROW:
            self.shown.add(Shown("labels", kind, ""))
        if detail == Detail.ROW:
            self.shown |= {Shown("get", kind, name), Shown("get", kind, "")}
        elif detail != Detail.MENTION:
            self.shown.add(Shown("describe" if detail == Detail.DESCRIPTION else "object", kind, name))

    def _add_event(self, event: Event, inputs: tuple[str, ...]) -> None:
        key = event.namespace, event.name
        if known := self._events.get(key):
            event, inputs = later_event(known, event), tuple({*self._inputs_of_events[key], *inputs})
        self._events[key] = event
        self._inputs_of_events[key] = inputs

    def _add_entry(self, new: Entry) -> None:
        key = new.key
        old = self._objects.setdefault(key, new)
        if old is new:
            return
        lesser, fuller = (new, old) if new.detail < old.detail else (old, new)
        fuller.inputs = tuple({*old.inputs, *new.inputs})
        if old.detail == new.detail:
            new.earlier = old.earlier or new.earlier
        if _is_watched_change(old, new):
            new.earlier = new.earlier or []
            new.earlier.append((old.state, old.deleted))
        elif lesser.detail != Detail.OBJECT:
            self._date_by(fuller.state.created, lesser.state.created)
            fuller.state = added_up(fuller.state, lesser.state)
        self._objects[key] = fuller

    def _date_by(self, date: float | None, age: float | None) -> None:
        """Dates the paste from one object's date of creation and its age."""
        if date and age and is_relative(age) and not is_relative(date):
            self.taken_after(date + age_of(age))

    def settle(self) -> None:
        """Works out what no single part tells: namespaces, the spelling of kinds, owners, and the moment."""
        if self.has_text or self._unknown_namespaces:
            self.taken_after(max(inferences.moments_implied(self._objects, self._own_events), default=None))
            self._identify()
            self._listed -= inferences.contradicted_lists(self._objects, self._events.values())
            implied: list[State] = [
                *inferences.find_owners(self._objects, self._events.values(), self._is_listed),
                *inferences.implied_services(self._objects, self._is_listed),
            ]
            for state in implied:
                self.add(state, Detail.MENTION)
            inferences.forget_port_names(self._objects)
        inferences.drop_repeated_endpoints(self._objects)
        for state in self.states():
            self.taken_after(newest(state))
        for event in self._events.values():
            self.taken_after(event.last)
            self.taken_after(event.created)
        self._date_by_start()

    def _date_by_start(self) -> None:
        """Dates the paste from a pod's age, if its start is the last date of all. Most pods start as they are made."""
        for pod in self.states():
            if isinstance(pod, Pod) and pod.scheduled and pod.scheduled >= self._not_before:
                self._date_by(pod.scheduled, pod.created)

    def _identify(self) -> None:
        homes = inferences.find_namespaces(self._objects, self._events.values())
        spellings = inferences.spellings(self.states())

        def home_of(namespace: str) -> str:
            return homes.get(namespace, "") if namespace.startswith(inferences.UNKNOWN) else namespace

        def identified(reference: Reference) -> Reference:
            spelling = None if reference.group else spellings.get((reference.kind.lower(), reference.name))
            kind, group = spelling or (reference.kind, reference.group)
            return Reference(kind, reference.name, home_of(reference.namespace), reference.uid, group)

        entries, self._objects = self._objects.values(), {}
        for entry in entries:
            for state in (entry.state, *(state for state, _ in entry.earlier or ())):
                state.namespace = home_of(state.namespace)
                state.owner = state.owner and identified(state.owner)
                if isinstance(state, CustomResource) and not state.group:
                    state.of, state.group = spellings.get((state.of.lower(), state.name), (state.of, ""))
            self._add_entry(entry)
        events, inputs = self._events, self._inputs_of_events
        self._events, self._inputs_of_events = {}, {}
        for key, event in events.items():
            placed = structs.replace(event, namespace=home_of(event.namespace), about=identified(event.about))
            self._add_event(placed, inputs[key])
        # An empty namespace would claim the whole cluster.
        self._listed = {(kind, home_of(space)) for kind, space in self._listed if home_of(space) or not space}

    def _is_listed(self, kind: str, namespace: str) -> bool:
        return (kind, namespace) in self._listed or (kind, "") in self._listed

    @property
    def moment(self) -> float | None:
        """Returns when the snapshot was taken, as far as the input tells."""
        return self._not_before or None

    def states(self) -> Iterator[State]:
        return (entry.state for entry in self._objects.values())

    def counts(self) -> dict[str, Counter[str]]:
        """Returns how many objects of each kind each input shows, however often it shows them."""
        counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for entry in self._objects.values():
            for path in entry.inputs:
                counts[path][_counted_as(entry.state)] += 1
        for paths in self._inputs_of_events.values():
            for path in paths:
                counts[path]["Event"] += 1
        return counts

    def observations(self, now: float) -> Iterator[Observation]:
        """Yields the snapshot's objects and then its events, so that each event finds what it is about."""
        yield from sorted(self._history(now), key=lambda observation: observation.time)
        renewals = self._last_renewals()
        # An object was not printed as it was made. If nothing else dates the input, its age is unknown.
        is_undated = not self._events and all(state.created in (now, None) for state in self.states())
        for entry in self._objects.values():
            state = dated(entry.state, now) if self.has_text else entry.state
            if is_undated and not isinstance(state, Pod):
                state = structs.replace(state, created=None)
            if isinstance(state, Pod) and state.created and state.scheduled and entry.detail != Detail.OBJECT:
                state.created = min(state.created, state.scheduled)  # its age was printed before the paste's end
            if isinstance(state, Lease) and state.renewed and entry.file in renewals:
                state = structs.replace(state, renewed=state.renewed + max(0.0, now - renewals[entry.file]))
            yield Observation(now, state, entry.deleted)
        for kind, namespace in sorted(self._listed):
            yield Observation(now, Listed(kind, 0.0, namespace))
        yield from (Observation(now, event) for event in self.events(now))

    def events(self, now: float) -> list[Event]:
        """Returns the events, the oldest first. Their messages have yet to be masked."""
        events = [dated(event, now) for event in self._events.values()] if self.has_text else self._events.values()
        return sorted(events, key=lambda event: event.last or now)

    def _history(self, now: float) -> Iterator[Observation]:
        for entry in self._objects.values():
            when = 0.0
            for index, (state, deleted) in enumerate(entry.earlier or ()):
                states_to_come = len(entry.earlier or ()) - index
                shown = newest(state) if entry.detail == Detail.OBJECT else None
                when = max(when + _BETWEEN_STATES, shown or now - states_to_come)
                when = min(when, now - states_to_come * _BETWEEN_STATES)
                yield Observation(when, dated(state, now), deleted)

    def _last_renewals(self) -> dict[str, float]:
        """Returns the latest renewal of a Lease in each file of a dump.

        A dump takes minutes, so a Lease is only as stale as it was when its file was written.
        """
        renewals: dict[str, float] = {}
        for entry in self._objects.values():
            if isinstance(entry.state, Lease) and entry.file not in entry.inputs:
                renewals[entry.file] = max(renewals.get(entry.file, 0.0), entry.state.renewed or 0.0)
        return renewals


def _own_kind(state: State) -> str:
    return "Endpoints" if isinstance(state, EndpointSlice) and state.legacy else getattr(state, "of", state.kind)


def _counted_as(state: State) -> str:
    """Returns the kind under which an object is counted, which keeps Longhorn's Nodes apart from Kubernetes' own."""
    kind = _own_kind(state)
    return kinds.kind_part(state) if kind in kinds.BY_NAME else kind


def _is_watched_change(old: Entry, new: Entry) -> bool:
    """Returns whether one file shows an object twice, and differently, as the output of `--watch` does."""
    if old.detail != new.detail or old.file != new.file or not old.state.uid:
        return False
    return (old.state, old.deleted) != (new.state, new.deleted)
