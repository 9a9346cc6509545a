"""Raw watch notifications, as a script records them: `{"time": ..., "type": "ADDED", "object": {...}}`."""

import functools
import operator
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import msgspec

from detector.observations import kinds
from detector.observations.decoding import Specs
from detector.observations.facts import LATEST_TIME, Observation, Pod
from detector.observations.kubernetes.pods import BriefPodSchema, PodSchema, needs_own_template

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
