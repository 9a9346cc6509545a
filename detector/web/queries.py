"""The query layer over HTTP: filtered incidents, one incident, changes, the review, and the API's description."""

import asyncio
import contextlib
import functools
import hashlib
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from http import HTTPStatus
from typing import Any

import msgspec
from aiohttp import web
from msgspec.structs import replace

from detector.engine.engine import Engine
from detector.engine_thread import run_in_engine_thread
from detector.query import documents
from detector.query.answers import Coverage
from detector.query.description import description
from detector.query.errors import BadParameter, NotFound, Unanswered
from detector.query.filters import ChangeFilter, IncidentFilter, OneIncident, ReviewFilter
from detector.query.fleet import QUESTIONS, FleetSource
from detector.query.holder import Holder
from detector.query.remote import API
from detector.web.peers import Peers
from detector.web.responses import respond, respond_if_changed

_OWN_PATH = "/internal/query"
_JSON = "application/json"


class QueryRoutes:
    def __init__(self, engines: Callable[[], Sequence[Engine]], peers: Peers) -> None:
        self._peers = peers
        self._one_at_a_time = asyncio.Lock()  # so that detection has a turn between any two pieces of work
        self._holder = Holder(engines, self._in_turn)
        self.source = FleetSource(self._holder, self._ask_others, time.time)

    def routes(self) -> list[web.RouteDef]:
        """Returns the routes, but for the list of incidents, which shares its path with the unfiltered export."""
        return [
            web.get(f"{API}/incidents/{{id}}", self._incident),
            web.get(f"{API}/changes", self._changes),
            web.get(f"{API}/review", self._review),
            web.get(f"{API}/openapi.json", self._description),
            web.get(f"{_OWN_PATH}/{{question:{'|'.join(QUESTIONS)}}}", self._own_part),
        ]

    async def _in_turn(self, work: Callable[[], Any]) -> Any:
        async with self._one_at_a_time:
            return await run_in_engine_thread(work)

    async def _ask_others(self, question: str, query: Mapping[str, str]) -> Mapping[str, bytes | None]:
        return await self._peers.ask(f"{_OWN_PATH}/{question}", query)

    async def incidents(self, request: web.Request) -> web.Response:
        with refusing():
            return await _respond(request, self.source.incidents(IncidentFilter.from_query(request.query.items())))

    async def _incident(self, request: web.Request) -> web.Response:
        with refusing():
            wanted = OneIncident.from_query(request.query.items(), id=request.match_info["id"])
            return await _respond(request, self.source.incident(wanted.id, wanted.cluster))

    async def _changes(self, request: web.Request) -> web.Response:
        with refusing():
            return await _respond(request, self.source.changes(ChangeFilter.from_query(request.query.items())))

    async def _review(self, request: web.Request) -> web.Response:
        with refusing():
            return await _respond(request, self.source.review(ReviewFilter.from_query(request.query.items())))

    async def _own_part(self, request: web.Request) -> web.Response:
        if self._peers.is_own(request):
            return web.Response(status=HTTPStatus.NO_CONTENT)
        question = QUESTIONS[request.match_info["question"]]
        with refusing():
            part = await question.own_part(self._holder, question.filter.from_query(request.query.items()))
        return web.Response(body=msgspec.msgpack.encode(part))

    async def _description(self, request: web.Request) -> web.Response:
        return respond(await asyncio.to_thread(_openapi), _JSON)


@contextlib.contextmanager
def refusing() -> Iterator[None]:
    try:
        yield
    except BadParameter as error:
        raise refusal(web.HTTPBadRequest, error=str(error), parameter=error.parameter) from None
    except NotFound as error:
        raise refusal(web.HTTPNotFound, error=str(error)) from None
    except Unanswered as error:
        raise refusal(web.HTTPServiceUnavailable, error=str(error)) from None


def refusal(status: type[web.HTTPError], **body: str) -> web.HTTPError:
    text = msgspec.json.encode(body).decode() + "\n"
    return status(text=text, content_type=_JSON, headers={"X-Content-Type-Options": "nosniff"})


async def _respond(request: web.Request, asking: Awaitable[documents.Answer]) -> web.Response:
    answer = await asking
    return await respond_if_changed(request, _version(answer), lambda: documents.render(answer), _JSON)


def _version(answer: documents.Answer) -> str:
    """Returns a digest that ignores the passing of time."""
    coverage = answer.coverage
    clusters = tuple(replace(cluster, as_of=0) for cluster in coverage.clusters)
    timeless = replace(answer, coverage=Coverage(clusters, skipped=coverage.skipped, notes=coverage.notes))
    return hashlib.blake2s(msgspec.msgpack.encode(timeless), digest_size=12).hexdigest()


@functools.cache
def _openapi() -> bytes:
    return msgspec.json.format(msgspec.json.encode(description())) + b"\n"
