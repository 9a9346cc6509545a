"""Raw watch notifications, as a script records them: `{"time": ..., "type": "ADDED", "object": {...}}`."""

import functools
import operator
from datetime import UTC, datetime
from typing import Any

import msgspec

from detector.observations import kinds
from detector.observations.facts import LATEST_TIME, Observation
from detector.observations.json_decoding import FactMaker, first_schema

_OWN_VERSIONS = frozenset({"", *(kind.api_version for kind in kinds.KINDS)})


class _Unread(msgspec.Struct, gc=False):
    object: msgspec.Raw


def _object_in(line: bytes) -> msgspec.Raw:
    return msgspec.json.decode(line, type=_Unread).object


class Notifications:
    """Decodes the usual notifications quickly, and raises `ValueError` for any other."""

    def __init__(self) -> None:
        any_kind = functools.reduce(operator.or_, [first_schema(kind.decoder) for kind in kinds.KINDS if kind.decoder])
        fields: list[Any] = [("time", datetime), ("type", str), ("object", any_kind), ("cluster", str, "")]
        notification: Any = msgspec.defstruct("Notification", fields, gc=False)
        self._decode = msgspec.json.Decoder(notification).decode
        self._facts = FactMaker()

    def decode(self, line: bytes) -> tuple[Observation, str]:
        """Returns a line's observation, and its type of change, such as `ADDED`."""
        received = self._decode(line)
        content, stamp, change = received.object, received.time, received.type
        time = (stamp if stamp.tzinfo else stamp.replace(tzinfo=UTC)).timestamp()
        if change == "BOOKMARK" or not 0 <= time < LATEST_TIME:
            raise ValueError("not an observation")
        if content.api_version not in _OWN_VERSIONS:
            raise ValueError("perhaps another group's kind of the same name")
        fact = self._facts.fact(content, lambda: _object_in(line))
        return Observation(time, fact, change == "DELETED", received.cluster), change
