"""The API server's bytes to facts."""

import logging
from typing import Any

import msgspec

from detector.observations.facts import Fact
from detector.observations.kubernetes import SHAPES
from detector.observations.kubernetes.lenient import fact_of
from detector.watch.connection import ApiError

log = logging.getLogger(__name__)

Change = tuple[Fact, bool]  # and whether it was deleted


class _Position(msgspec.Struct):
    version: str = msgspec.field(default="", name="resourceVersion")
    more: str = msgspec.field(default="", name="continue")


class _LoosePage(msgspec.Struct):
    metadata: _Position
    items: list[dict[str, Any]] | None


class _LooseNotification(msgspec.Struct):
    type: str
    object: dict[str, Any]


class Decoder:
    """Decodes one kind's lists and watches, and remembers the resourceVersion that they have reached."""

    def __init__(self, kind: str) -> None:
        shape: Any = SHAPES[kind]
        page = msgspec.defstruct("Page", [("metadata", _Position), ("items", list[shape] | None)])
        notification = msgspec.defstruct("Notification", [("type", str), ("object", shape)], gc=False)
        self._kind = kind
        self._page: Any = msgspec.json.Decoder(page).decode
        self._notification: Any = msgspec.json.Decoder(notification).decode
        self._half_line = b""
        self.version = ""
        self.failure: ApiError | None = None  # sent within a watch, after what `notifications` has returned

    def page(self, body: bytes) -> tuple[list[Change], str, str]:
        """Its facts, the list's resourceVersion, and the token for the next page."""
        try:
            page = self._page(body)
            facts = [item.fact() for item in page.items or ()]
        except ValueError:
            page = _loosely(body, _LoosePage)
            facts = [fact_of(self._kind, item) for item in page.items or ()]
        return [(fact, False) for fact in facts], page.metadata.version, page.metadata.more

    def begin_watch(self) -> None:
        self._half_line, self.failure = b"", None

    def notifications(self, data: bytes) -> list[Change]:
        """Takes a watch's bytes as they come, cut anywhere."""
        *lines, self._half_line = (self._half_line + data).split(b"\n")
        changes: list[Change] = []
        for line in lines:
            try:
                notification = self._notification(line)
            except ValueError:
                changes += self._unusual(line)
                if self.failure:
                    break
                continue
            self.version = notification.object.metadata.resource_version
            if notification.type != "BOOKMARK":
                changes.append((notification.object.fact(), notification.type == "DELETED"))
        return changes

    def _unusual(self, line: bytes) -> list[Change]:
        if not line.strip():
            return []
        try:
            notification = _loosely(line, _LooseNotification)
        except ApiError as error:  # whatever it was, a new list makes up for it
            self.failure = ApiError(str(error), 410)
            return []
        content = notification.object
        if notification.type == "ERROR":
            wait = (content.get("details") or {}).get("retryAfterSeconds", 0)
            self.failure = ApiError(f"HTTP {content.get('code')}: {content.get('message')}", content.get("code"), wait)
            return []
        self.version = content.get("metadata", {}).get("resourceVersion", self.version)
        if notification.type == "BOOKMARK":
            return []
        return [(fact_of(self._kind, content), notification.type == "DELETED")]


def _loosely(body: bytes, type: Any) -> Any:
    try:
        return msgspec.json.decode(body.decode(errors="replace"), type=type)
    except (ValueError, RecursionError) as error:
        raise ApiError(f"the answer is not Kubernetes' JSON ({error})") from None
