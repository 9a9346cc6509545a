"""Turns the API server's bytes into facts."""

import functools
import io
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from detector.observations import kinds
from detector.observations.decoding import add_status_fields, fact_of
from detector.observations.facts import Event, Object, Pod, State
from detector.observations.json_decoding import FactMaker, first_schema
from detector.observations.kubernetes.pods import add_termination_messages
from detector.watch.connection import ApiError

Seen = tuple[Event | State, bool]  # and whether it was deleted
_CHANGES = ("ADDED", "MODIFIED", "DELETED")


class _Position(msgspec.Struct, gc=False):
    version: str = msgspec.field(default="", name="resourceVersion")
    more: str = msgspec.field(default="", name="continue")


class _Page(msgspec.Struct):
    metadata: _Position
    items: list[msgspec.Raw] | None


class _Notification(msgspec.Struct, gc=False):
    type: str
    object: msgspec.Raw


class _Positioned(msgspec.Struct, gc=False):
    metadata: _Position = msgspec.field(default_factory=_Position)


class _Details(msgspec.Struct, rename="camel"):
    retry_after_seconds: int = 0


class _Failure(msgspec.Struct):
    code: int = 0
    message: str = ""
    details: _Details | None = None


@functools.cache
def _decoder_of(schema: Any) -> Callable[[bytes | msgspec.Raw], Any]:
    return msgspec.json.Decoder(schema).decode


@functools.cache
def _notification_of(schema: Any) -> Any:
    return msgspec.defstruct("Notification", [("type", str), ("object", schema)], gc=False)


def _object_in(line: bytes) -> msgspec.Raw:
    notification: _Notification = _decode(line, _Notification)
    return notification.object


class Decoder:
    """Decodes one kind's lists and watches, and remembers the resourceVersion that its watch has reached."""

    def __init__(
        self, kind: str, group: str = "", status_fields: tuple[str, ...] = (), *, termination_messages: bool = False
    ) -> None:
        self._kind, self._group = kind, group
        self._status_fields, self._termination_messages = status_fields, termination_messages
        self._decode_object = self._decode_change = None
        if (row := kinds.find(kind, group)) and row.decoder:
            schema = first_schema(row.decoder)
            self._decode_object, self._decode_change = _decoder_of(schema), _decoder_of(_notification_of(schema))
        self._facts = FactMaker()
        self._unfinished: list[bytes] = []  # the pieces of a line
        self.version = ""
        self.failure: ApiError | None = None  # sent within a watch, after what `notifications` has returned

    def page(self, body: bytes) -> tuple[Iterator[Seen], str, str]:
        """Returns a page's facts, each decoded when taken, the list's resourceVersion, and the next page's token."""
        page = _decode(body, _Page)
        return ((self._fact(item)[0], False) for item in page.items or ()), page.metadata.version, page.metadata.more

    def begin_watch(self) -> None:
        self._unfinished, self.failure = [], None

    def notifications(self, data: bytes) -> list[Seen]:
        """Returns the changes in a watch's next bytes, which may be cut anywhere."""
        lines = io.BytesIO(data).readlines()  # several times as fast as `split`
        rest = lines.pop() if lines and not lines[-1].endswith(b"\n") else b""
        if lines and self._unfinished:
            lines[0], self._unfinished = b"".join([*self._unfinished, lines[0]]), []
        if rest:
            self._unfinished.append(rest)
        changes: list[Seen] = []
        try:
            for line in lines:
                if self.failure:
                    break
                if not line.isspace() and (change := self._notification(line)):
                    changes.append(change)
        except ApiError as error:  # whatever the line was, a new list makes up for it
            self.failure = ApiError(str(error), 410)
        return changes

    def _notification(self, line: bytes) -> Seen | None:
        try:
            change = self._usual_change(line)
        except (ValueError, RecursionError):
            change = None
        return change or self._any_notification(line)

    def _usual_change(self, line: bytes) -> Seen | None:
        """Decodes a line in one pass, if it is the change of an object that has a schema."""
        if self._decode_change is None or self._status_fields or self._termination_messages:
            return None
        change = self._decode_change(line)
        if change.type not in _CHANGES:
            return None
        fact = self._facts.fact(change.object, lambda: _object_in(line))
        self.version = change.object.metadata.resource_version or self.version
        return fact, change.type == "DELETED"

    def _any_notification(self, line: bytes) -> Seen | None:
        notification = _decode(line, _Notification)
        if notification.type == "ERROR":
            failure = _decode(notification.object, _Failure)
            wait = failure.details.retry_after_seconds if failure.details else 0
            self.failure = ApiError(f"HTTP {failure.code}: {failure.message}", failure.code, wait)
            return None
        if notification.type == "BOOKMARK":
            self.version = _decode(notification.object, _Positioned).metadata.version or self.version
            return None
        fact, version = self._fact(notification.object)
        self.version = version or self.version
        return fact, notification.type == "DELETED"

    def _fact(self, document: msgspec.Raw) -> tuple[Event | State, str]:
        """Returns an object's fact and its resourceVersion."""
        try:
            fact, version = self._strictly(document) if self._decode_object else self._leniently(document)
        except (ValueError, RecursionError):
            fact, version = self._leniently(document)
        if self._status_fields and isinstance(fact, Object):
            add_status_fields(fact, _decode(document, dict[str, Any]), self._status_fields)
        if self._termination_messages and isinstance(fact, Pod) and any(each.exit for each in fact.containers):
            add_termination_messages(fact, _decode(document, dict[str, Any]))
        return fact, version

    def _strictly(self, document: msgspec.Raw) -> tuple[Event | State, str]:
        assert self._decode_object
        decoded = self._decode_object(document)
        return self._facts.fact(decoded, lambda: document), decoded.metadata.resource_version

    def _leniently(self, document: msgspec.Raw) -> tuple[Event | State, str]:
        fact = fact_of(self._kind, _decode(document, dict[str, Any]), self._group)
        return fact, _decode(document, _Positioned).metadata.version


def _decode(document: bytes | msgspec.Raw, type: Any) -> Any:
    try:
        try:
            return _decoder_of(type)(document)
        except ValueError:  # perhaps for a byte that is no UTF-8
            return _decoder_of(type)(bytes(document).decode(errors="replace").encode())
    except (ValueError, RecursionError) as error:
        raise ApiError(f"the answer is not Kubernetes' JSON ({error})") from None
