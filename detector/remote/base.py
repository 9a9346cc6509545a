"""What a command needs of a running detector, however it is reached."""

import getpass
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import NamedTuple, TypeVar

import aiohttp
import msgspec
from yarl import URL

from detector.engine.base import words
from detector.errors import DetectorError
from detector.reports.untrusted import safe

T = TypeVar("T")

TIMEOUT = 60.0  # seconds; the engines may be in a storm
_LONGEST_REASON = 600

Query = Mapping[str, str] | Sequence[tuple[str, str]]


class Refused(DetectorError):
    """The detector has answered, and says what is wrong with the request."""

    def __init__(self, reason: str, status: int) -> None:
        super().__init__(reason)
        self.status = status


class Reply(NamedTuple):
    status: int
    content_type: str
    body: bytes

    @classmethod
    async def of(cls, response: aiohttp.ClientResponse) -> "Reply":
        return cls(response.status, response.content_type, await response.read())


class _Problem(msgspec.Struct):
    error: str


class Remote(ABC):
    """A running detector. Every failure is a `DetectorError` of one line."""

    name: str  # completes "the detector ..."

    async def request(self, method: str, path: str, query: Query = (), body: object = None) -> bytes:
        """Returns the JSON that the detector answers with. Any method but GET needs the right to acknowledge."""
        reply = await self._send(method, path + str(URL().with_query(query)), body)
        if reply.status != HTTPStatus.OK:
            raise self._refusal(reply)
        if reply.content_type != "application/json":
            raise self._failure("its answer is not a detector's")
        return reply.body

    async def ask(self, answer: type[T], method: str, path: str, query: Query = (), body: object = None) -> T:
        """Returns the detector's answer, decoded."""
        try:
            return msgspec.json.decode(await self.request(method, path, query, body), type=answer)
        except msgspec.DecodeError:
            raise self._failure("its answer is not a detector's") from None

    async def user(self) -> str:
        """Returns the name of the person who asks."""
        try:
            return getpass.getuser()
        except (KeyError, OSError):  # a container's user often has none
            raise DetectorError("cannot tell who you are: give --by NAME") from None

    @abstractmethod
    async def _send(self, method: str, target: str, body: object) -> Reply:
        """Sends one request. `target` is its path and query, encoded."""

    def _failure(self, problem: str) -> DetectorError:
        return DetectorError(safe(f"cannot ask the detector {self.name}: {problem}"))

    def _refusal(self, reply: Reply) -> DetectorError:
        if reason := _reason(reply):
            return Refused(safe(words.brief(reason, _LONGEST_REASON)), reply.status)
        if reply.status in (HTTPStatus.NOT_FOUND, HTTPStatus.METHOD_NOT_ALLOWED):
            return self._failure(f"it answers {reply.status}; expected `detector run` or `detect`, of this release")
        return self._failure(f"it answers {reply.status}")


def _reason(reply: Reply) -> str:
    """Returns the detector's own words for a refusal. Empty where there is only a server's stock answer."""
    if reply.content_type == "application/json":
        try:
            return msgspec.json.decode(reply.body, type=_Problem).error
        except msgspec.DecodeError:
            return ""
    text = reply.body.decode(errors="replace").strip()
    is_stock = text.startswith(str(reply.status))
    return text if reply.content_type == "text/plain" and not is_stock else ""
