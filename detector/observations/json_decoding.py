"""Turns JSON as an API server writes it into facts, and reads no more of it than each fact needs.

Whatever is unusual raises `ValueError`, and is for `decoding.fact_of`, which gives the same facts in more time.
"""

import functools
from collections.abc import Callable
from typing import Any

import msgspec

from detector.observations import kinds
from detector.observations.decoding import add_spec
from detector.observations.facts import Event, Pod, Spec, State, Workload
from detector.observations.kubernetes.pods import BriefPodSchema, PodSchema, needs_own_template
from detector.observations.kubernetes.workloads import WorkloadSchema, with_unread_template

_SPECS_REMEMBERED = 4096  # more workloads than change their status in an hour, at under 1 kB each
_TRACKED = {kind.fact: kind for kind in kinds.KINDS if kind.decoder and kind.tracking}

_Json = Callable[[], msgspec.Raw]  # finds an object's own JSON, which most facts do without


@functools.cache
def first_schema(schema: Any) -> Any:
    """Returns the schema by which JSON is decoded first, given the whole one of its kind."""
    if schema is PodSchema:
        return BriefPodSchema
    return with_unread_template(schema) if issubclass(schema, WorkloadSchema) else schema


class FactMaker:
    """Makes the facts of what `first_schema` has decoded, and goes back to the JSON where that is too little."""

    def __init__(self) -> None:
        self._latest: dict[str, tuple[int, Spec | None]] = {}  # a workload's generation and tracked fields, by UID

    def fact(self, decoded: Any, json: _Json) -> Event | State:
        fact: Event | State = decoded.fact()
        if type(fact) is Pod and needs_own_template(fact):
            fact = msgspec.json.decode(json(), type=PodSchema).fact()
        if type(fact) in _TRACKED and not isinstance(fact, Event):
            self._add_tracked_fields(fact, json)
        return fact

    def _add_tracked_fields(self, fact: State, json: _Json) -> None:
        """Reads a workload's once for each generation, since its status changes far more often."""
        if not isinstance(fact, Workload) or not fact.uid or fact.generation is None:
            self._read_tracked_fields(fact, json)
            return
        generation, fact.spec = self._latest.get(fact.uid, (None, None))
        if generation != fact.generation:
            self._read_tracked_fields(fact, json)
            if len(self._latest) >= _SPECS_REMEMBERED:
                self._latest.clear()
            self._latest[fact.uid] = fact.generation, fact.spec

    def _read_tracked_fields(self, fact: State, json: _Json) -> None:
        add_spec(fact, _TRACKED[type(fact)], msgspec.json.decode(json()))
