"""Turns the API server's bytes into facts."""

import functools
from collections.abc import Callable
from typing import Any

import msgspec

from detector.observations import kinds
from detector.observations.decoding import Specs, add_status_fields, fact_of
from detector.observations.facts import Event, Object, Pod, State
from detector.observations.kubernetes.pods import (
    BriefPodSchema,
    PodSchema,
    add_termination_messages,
    needs_own_template,
)
from detector.watch.connection import ApiError

Seen = tuple[Event | State, bool]  # and whether it was deleted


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


_decode_notification = _decoder_of(_Notification)


class Decoder:
    """Decodes one kind's lists and watches, and remembers the resourceVersion that its watch has reached."""

    def __init__(
        self, kind: str, group: str = "", status_fields: tuple[str, ...] = (), *, termination_messages: bool = False
    ) -> None:
        self._kind, self._group = kind, group
        self._status_fields, self._termination_messages = status_fields, termination_messages
        self._schema = None
        if (row := kinds.find(kind, group)) and row.decoder:
            self._schema = _decoder_of(BriefPodSchema if kind == "Pod" else row.decoder)
        self._specs = Specs()
        self._unfinished: list[bytes] = []  # the pieces of a line
        self.version = ""
        self.failure: ApiError | None = None  # sent within a watch, after what `notifications` has returned

    def page(self, body: bytes) -> tuple[list[Seen], str, str]:
        """Returns a page's facts, the list's resourceVersion, and the token for the next page."""
        page = _decode(body, _Page)
        return [(self._fact(item)[0], False) for item in page.items or ()], page.metadata.version, page.metadata.more

    def begin_watch(self) -> None:
        self._unfinished, self.failure = [], None

    def notifications(self, data: bytes) -> list[Seen]:
        """Returns the changes in a watch's next bytes, which may be cut anywhere."""
        *lines, rest = data.split(b"\n")
        if lines and self._unfinished:
            lines[0], self._unfinished = b"".join([*self._unfinished, lines[0]]), []
        if rest:
            self._unfinished.append(rest)
        changes: list[Seen] = []
        try:
            for line in lines:
                if self.failure:
                    break
                if line and not line.isspace() and (change := self._notification(line)):
                    changes.append(change)
        except ApiError as error:  # whatever the line was, a new list makes up for it
            self.failure = ApiError(str(error), 410)
        return changes

    def _notification(self, line: bytes) -> Seen | None:
        try:
            notification = _decode_notification(line)
        except (ValueError, RecursionError):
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
            fact, version = self._strictly(document) if self._schema else self._leniently(document)
        except (ValueError, RecursionError):
            fact, version = self._leniently(document)
        if self._status_fields and isinstance(fact, Object):
            add_status_fields(fact, _decode(document, dict[str, Any]), self._status_fields)
        if self._termination_messages and isinstance(fact, Pod) and any(each.exit for each in fact.containers):
            add_termination_messages(fact, _decode(document, dict[str, Any]))
        return fact, version

    def _strictly(self, document: msgspec.Raw) -> tuple[Event | State, str]:
        assert self._schema
        schema = self._schema(document)
        fact = schema.fact()
        if isinstance(fact, Pod) and needs_own_template(fact):
            fact = _decoder_of(PodSchema)(document).fact()
        self._specs.add(fact, lambda: _decode(document, dict[str, Any]))
        return fact, schema.metadata.resource_version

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
