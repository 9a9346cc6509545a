"""Recordings: JSON Lines of our own records, or of raw watch notifications with the time they were received."""

import functools
import io
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

import msgspec

from detector.errors import DetectorError
from detector.observations import kinds, wire
from detector.observations.decoding import add_status_fields, fact_of
from detector.observations.facts import Fact, Object, Observation
from detector.observations.kubernetes.lenient import moment_of
from detector.observations.kubernetes.meta import group_in
from detector.readers import limits
from detector.readers.coverage import Coverage
from detector.readers.file_context import StatusPaths, count_other, no_status_paths
from detector.readers.kind_names import KindName
from detector.readers.limits import Unreadable
from detector.readers.notifications import Notifications
from detector.readers.objects import is_worth_evaluating
from detector.readers.streams import READ_ERRORS, Stream, as_utf8, decompressed, describe_damage

_BLOCK_BYTES = 1 << 18
_HOPELESS = 1000  # damaged lines in a row
_FACTS = frozenset(fact.kind for fact in get_args(Fact))
_START_OF_A_RECORD = re.compile(rb'\s*\{"time": ?[^,]{1,40}, ?(?:"fact":|"type": ?"(?:ADDED|MODIFIED|DELETED))')


class _Envelope(msgspec.Struct, gc=False):
    """A line of either sort, with its content left undecoded."""

    time: float | str
    fact: dict[str, Any] | None = None
    type: str = ""
    object: dict[str, Any] | None = None
    cluster: str = ""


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
    """Returns whether one of the first lines is a record.

    The very first may be a title, or the end of a line cut in two.
    """
    for line in head.lstrip().split(b"\n", 5)[:5]:
        try:
            envelope = _decode_envelope(line)
        except (ValueError, RecursionError):
            continue
        return envelope.fact is not None or envelope.object is not None
    return _START_OF_A_RECORD.match(head) is not None


class Recording:
    """Iterates once over a stream's observations, and counts what it leaves out."""

    def __init__(self, stream: Stream, status_paths: StatusPaths = no_status_paths) -> None:
        self._stream = stream
        self._status_paths = status_paths
        self._coverage = Coverage()
        self._lines = 0  # before the block that is being decoded
        self._first_damage = ""
        self._damaged = 0
        self._damaged_in_a_row = 0
        self._last_damaged = -1
        self.count = 0
        self.other_kinds: Counter[str] = Counter()

    def __iter__(self) -> Iterator[Observation]:
        try:
            for lines in self._blocks():
                is_ours = b'"fact"' in lines[0][:64]
                yield from self._decode_records(lines) if is_ours else self._decode_lines(lines)
                self._lines += len(lines)
                if self._damaged_in_a_row >= _HOPELESS:
                    raise Unreadable(f"{self._first_damage}; gave up after line {self._lines}")
        except READ_ERRORS as error:
            self._damage(self._lines + 1, describe_damage(error))
        if self._damaged:
            others = f" (and {self._damaged - 1} more damaged lines)" if self._damaged > 1 else ""
            raise Unreadable(f"{self._first_damage}{others}; {self.count} whole records were read")

    def _blocks(self) -> Iterator[list[bytes]]:
        """Yields runs of whole lines."""
        rest = b""
        while data := self._stream.read(_BLOCK_BYTES):
            if b"\n" not in data:
                data = data.replace(b"\r", b"\n")
            lines = io.BytesIO(data).readlines()  # several times as fast as `split`
            lines[0] = rest + lines[0]
            rest = b"" if lines[-1].endswith(b"\n") else lines.pop()
            if lines:
                yield lines
            elif len(rest) > limits.RECORD_BYTES:
                raise Unreadable(f"line {self._lines + 1} is longer than {limits.size(limits.RECORD_BYTES)}")
        if rest:
            yield [rest]

    def _decode_records(self, lines: list[bytes]) -> list[Observation]:
        try:
            observations = list(map(wire.decode, lines))
        except (ValueError, RecursionError):
            return self._decode_lines(lines)
        self.count += len(observations)
        return observations

    @functools.cached_property
    def _notifications(self) -> Notifications:
        return Notifications()

    @functools.cached_property
    def _kinds_with_status_paths(self) -> frozenset[type]:
        return frozenset(kind.fact for kind in kinds.KINDS if self._status_paths(kind.name))

    def _decode_lines(self, lines: list[bytes]) -> list[Observation]:
        observations: list[Observation] = []
        decode, markers_before = self._notifications.decode, self._coverage.markers_before
        for number, line in enumerate(lines, self._lines + 1):
            try:
                decoded: tuple[Observation, str] | None = decode(line)
            except (ValueError, RecursionError):
                decoded = None
            if decoded is None or type(decoded[0].fact) in self._kinds_with_status_paths:
                decoded = self._decode_with_care(number, line)
            if decoded is not None:
                observations += markers_before(*decoded)
                observations.append(decoded[0])
                self.count += 1
        return observations

    def _decode_with_care(self, number: int, line: bytes) -> tuple[Observation, str] | None:
        line = line.decode(errors="replace").strip("\ufeff\x1a\x1e\0 \t\r\n").encode()
        if not line or line.startswith((b"#", b"//", b"```")):
            return None
        try:
            envelope = _decode_envelope(line)
            observation = self._own_record(envelope, line) if envelope.fact else self._notification(envelope)
        except (ValueError, RecursionError) as error:
            self._damage(number, "it is cut short" if "truncated" in str(error) else f"not a record ({error})")
            return None
        return (observation, envelope.type) if observation else None

    def _own_record(self, envelope: _Envelope, line: bytes) -> Observation | None:
        kind = _kind_in(envelope.fact)
        if kind in _FACTS:
            return wire.decode(line)
        count_other(self.other_kinds, kind)  # a later release's
        return None

    def _notification(self, envelope: _Envelope) -> Observation | None:
        content = envelope.object or {}
        kind = KindName(_kind_in(content), group_in(str(content.get("apiVersion") or "")))
        if envelope.type in ("BOOKMARK", "ERROR"):
            return None
        # The last word on an object that is evaluated must not be lost, even if its status has gone.
        if not kind.is_built_in and not is_worth_evaluating(kind, content, may_lack_status=True):
            count_other(self.other_kinds, kind.kind)
            return None
        time = moment_of(envelope.time)
        if time is None:
            raise ValueError("its `time` is not a time")
        fact = fact_of(kind.kind, content, kind.group)
        if isinstance(fact, Object) and (paths := self._status_paths(kinds.kind_part(fact))):
            add_status_fields(fact, content, paths)
        return Observation(time, fact, envelope.type == "DELETED", envelope.cluster)

    def _damage(self, number: int, problem: str) -> None:
        self._first_damage = self._first_damage or f"line {number}: {problem}"
        self._damaged += 1
        self._damaged_in_a_row = self._damaged_in_a_row + 1 if number == self._last_damaged + 1 else 1
        self._last_damaged = number


def _kind_in(content: dict[str, Any] | None) -> str:
    kind = content.get("kind") if content else None
    if not isinstance(kind, str):
        raise ValueError("it has no object with a kind")
    return kind
