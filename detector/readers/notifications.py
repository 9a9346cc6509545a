"""Raw watch notifications, as a script records them: `{"time": ..., "type": "ADDED", "object": {...}}`."""

import functools
import operator
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import msgspec

from detector.observations import kinds
from detector.observations.decoding import Specs
from detector.observations.facts import LATEST_TIME, Listed, Observation, Pod, Tracked
from detector.observations.kubernetes.pods import BriefPodSchema, PodSchema, needs_own_template

# A watch opens with an ADDED for every object that exists. They arrive well within this many seconds.
_OPENING = 5.0
_OWN_VERSIONS = frozenset({"", *(kind.api_version for kind in kinds.KINDS)})


def _decoder(schema: Any) -> Callable[[bytes], Any]:
    fields: list[Any] = [("time", datetime), ("type", str), ("object", schema), ("cluster", str, "")]
    return msgspec.json.Decoder(msgspec.defstruct("Notification", fields, gc=False)).decode


class Notifications:
    """Decodes the usual notifications quickly, and raises `ValueError` for any other."""

    def __init__(self) -> None:
        schemas = [BriefPodSchema if kind.decoder is PodSchema else kind.decoder for kind in kinds.KINDS]
        self._decode = _decoder(functools.reduce(operator.or_, filter(None, schemas)))
        self._specs = Specs()
        self._decode_pod = _decoder(PodSchema)

    def decode(self, line: bytes) -> tuple[Observation, str]:
        """Returns a line's observation, and its type of change, such as `ADDED`."""
        received = self._decode(line)
        content, stamp = received.object, received.time
        time = (stamp if stamp.tzinfo else stamp.replace(tzinfo=UTC)).timestamp()
        if received.type == "BOOKMARK" or not 0 <= time < LATEST_TIME:
            raise ValueError("not an observation")
        if getattr(content, "api_version", "") not in _OWN_VERSIONS:
            raise ValueError("perhaps another group's kind of the same name")
        fact = content.fact()
        if type(fact) is Pod and needs_own_template(fact):
            fact = self._decode_pod(line).object.fact()
        self._specs.add(fact, lambda: msgspec.json.decode(line)["object"])
        return Observation(time, fact, received.type == "DELETED", received.cluster), received.type


class Coverage:
    """Works out which kinds a recording has whole, since raw notifications have no list markers.

    A recording that was cut from a longer one has none whole. It is told by its start: it does not list old objects.
    Only the kinds whose absence a rule asks about get a marker.
    """

    def __init__(self) -> None:
        self._opens_with_a_list: dict[str, bool] = {}  # by cluster
        self._seen: set[tuple[str, str]] = set()
        self._opening: list[Observation] = []  # markers, with the time at which they are due

    def markers_before(self, observation: Observation, type_of_change: str) -> list[Observation]:
        due: list[Observation] = []
        while self._opening and self._opening[0].time <= observation.time:
            due.append(self._opening.pop(0))
        fact = observation.fact
        kind = fact.of if type(fact) is Tracked else fact.kind
        if (observation.cluster, kind) not in self._seen:
            self._note_first(observation, kind, type_of_change)
        return due

    def _note_first(self, observation: Observation, kind: str, type_of_change: str) -> None:
        fact, cluster = observation.fact, observation.cluster
        self._seen.add((cluster, kind))
        created = getattr(fact, "created", None) or observation.time
        is_listed = type_of_change == "ADDED" and created < observation.time - _OPENING
        if not self._opens_with_a_list.setdefault(cluster, is_listed) or type_of_change != "ADDED":
            return
        if (row := kinds.find(kind)) and row.absence_matters:
            self._opening.append(Observation(observation.time + _OPENING, Listed(kind, 0), cluster=cluster))
