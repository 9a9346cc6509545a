"""Recordings: JSON Lines of our own records, or of raw watch notifications with the time they were received."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec

from detector.errors import DetectorError
from detector.observations import wire
from detector.observations.facts import Observation
from detector.observations.kubernetes import SHAPES, AnyShape
from detector.readers import limits
from detector.readers.limits import Unreadable
from detector.readers.streams import READ_ERRORS, Stream, as_utf8, decompressed, describe_damage

_BLOCK_BYTES = 1 << 18
_HOPELESS = 1000  # damaged lines in a row
_LATEST_TIME = 2.0**33


class _Notification(msgspec.Struct, gc=False):
    time: datetime
    type: str
    object: AnyShape
    cluster: str = ""


class _Envelope(msgspec.Struct, gc=False):
    """Either kind of line, with its content left alone."""

    time: float | str
    fact: dict[str, Any] | None = None
    type: str = ""
    object: dict[str, Any] | None = None
    cluster: str = ""


_notifications = msgspec.json.Decoder(_Notification)
_decode_envelope = msgspec.json.Decoder(_Envelope).decode


def read_recording(path: Path | str) -> Iterator[Observation]:
    """Streams a recording, plain or compressed. If it is damaged, yields all that is whole and then raises."""
    try:
        with Path(path).open("rb") as file:
            stream = Stream(file)
            yield from Recording(as_utf8(decompressed(stream) or stream))
    except OSError as error:
        raise DetectorError(f"{path}: {error.strerror}") from None
    except Unreadable as error:
        raise DetectorError(f"{path}: {error}") from None


def is_recording(head: bytes) -> bool:
    """Whether one of the first lines is a record. The very first may be a title, or the end of a line cut in two."""
    for line in head.lstrip().split(b"\n", 5)[:5]:
        try:
            envelope = _decode_envelope(line)
        except (ValueError, RecursionError):
            continue
        return envelope.fact is not None or envelope.object is not None
    return re.match(rb'\s*\{"time": ?[^,]{1,40}, ?"(fact|type)":', head) is not None


class Recording:
    """Iterates once over a stream's observations, and counts what it leaves out."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._line = 0
        self._first_damage = ""
        self._damaged = self._damaged_in_a_row = 0
        self.count = 0
        self.other_kinds: Counter[str] = Counter()

    def __iter__(self) -> Iterator[Observation]:
        try:
            for block in self._blocks():
                observations = self._decode(block)
                self.count += len(observations)
                yield from observations
                if self._damaged_in_a_row >= _HOPELESS:
                    raise Unreadable(f"{self._first_damage}; gave up after line {self._line}")
        except READ_ERRORS as error:
            self._damage(f"line {self._line + 1}: {describe_damage(error)}")
        if self._damaged:
            others = f" (and {self._damaged - 1} more damaged lines)" if self._damaged > 1 else ""
            raise Unreadable(f"{self._first_damage}{others}; {self.count} whole records were read")

    def _blocks(self) -> Iterator[bytes]:
        """Runs of whole lines, without the last line end."""
        rest = b""
        while data := self._stream.read(_BLOCK_BYTES):
            block, newline, tail = (data if b"\n" in data else data.replace(b"\r", b"\n")).rpartition(b"\n")
            if newline:
                yield rest + block
                rest = tail
            elif len(rest := rest + data) > limits.RECORD_BYTES:
                raise Unreadable(f"line {self._line + 1} is longer than {limits.size(limits.RECORD_BYTES)}")
        if rest:
            yield rest

    def _decode(self, block: bytes) -> list[Observation]:
        lines = block.split(b"\n")
        decode = wire.decode if b'"fact"' in lines[0][:64] else _notification
        try:
            observations = [decode(line) for line in lines]
        except (ValueError, RecursionError):
            return [observation for line in lines if (observation := self._decode_with_care(line))]
        self._line += len(lines)
        self._damaged_in_a_row = 0
        return observations

    def _decode_with_care(self, line: bytes) -> Observation | None:
        self._line += 1
        line = line.decode(errors="replace").strip("\ufeff\x1a\x1e\0 \t\r").encode()
        if not line or line.startswith((b"#", b"//", b"```")):
            return None
        try:
            observation = self._decode_any(line)
        except (ValueError, RecursionError) as error:
            cut = "truncated" in str(error)
            self._damage(f"line {self._line}: " + ("it is cut short" if cut else f"not a record ({error})"))
            return None
        self._damaged_in_a_row = 0
        return observation

    def _decode_any(self, line: bytes) -> Observation | None:
        envelope = _decode_envelope(line)
        content = envelope.object if envelope.fact is None else envelope.fact
        if content is None or not isinstance(kind := content.get("kind"), str):
            raise ValueError("it has no object with a kind")
        if envelope.fact is not None and kind in (*SHAPES, "Heartbeat", "Listed"):
            return wire.decode(line)
        if envelope.type in ("BOOKMARK", "ERROR"):
            return None
        if kind not in SHAPES:
            self.other_kinds[kind[:64] if len(self.other_kinds) < 100 else "others"] += 1
            return None
        from detector.observations.kubernetes.lenient import fact_of, moment_of

        time = moment_of(envelope.time)
        if time is None:
            raise ValueError(f"{envelope.time!r:.40} is not a time")
        return Observation(time, fact_of(kind, content), envelope.type == "DELETED", envelope.cluster)

    def _damage(self, problem: str) -> None:
        self._first_damage = self._first_damage or problem
        self._damaged += 1
        self._damaged_in_a_row += 1


def _notification(line: bytes) -> Observation:
    received = _notifications.decode(line)
    time = (received.time if received.time.tzinfo else received.time.replace(tzinfo=UTC)).timestamp()
    if received.type == "BOOKMARK" or not 0 <= time < _LATEST_TIME:
        raise ValueError("not an observation")
    return Observation(time, received.object.fact(), received.type == "DELETED", received.cluster)
