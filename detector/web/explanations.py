"""`detector explain` over HTTP: the page and its JSON."""

import asyncio
import time
from collections.abc import Callable, Sequence
from http import HTTPStatus

import msgspec
from aiohttp import web
from msgspec import structs

from detector.engine.base import words
from detector.engine.engine import Engine
from detector.engine.explanation.explain import explain, most_telling
from detector.engine.explanation.model import ExplainResponse, Explanation, Question
from detector.engine.model.watch_status import SILENCE
from detector.engine_thread import run_in_engine_thread
from detector.web.peers import Peers
from detector.web.responses import respond

API_PATH, _OWN_PATH = "/api/v1/explain", "/internal/explain"


class ExplanationRoutes:
    def __init__(self, engines: Callable[[], Sequence[Engine]], peers: Peers) -> None:
        self._engines, self._peers = engines, peers
        self._one_at_a_time = asyncio.Lock()  # so that detection has a turn between any two

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/explain", self._page), web.get(API_PATH, self._data), web.get(_OWN_PATH, self._own_data)]

    async def _page(self, request: web.Request) -> web.Response:
        from detector.reports import html

        try:
            Question.parse(asked := request.query.get("object", ""))
        except ValueError as error:
            form = html.render_question(request.query, str(error) if asked else "")
            return respond(form, "text/html", HTTPStatus.BAD_REQUEST if asked else HTTPStatus.OK)
        answer = await self._answer(_question(request))
        return respond(await asyncio.to_thread(html.render_explanation, answer), "text/html")

    async def _data(self, request: web.Request) -> web.Response:
        return respond(msgspec.json.encode(await self._answer(_question(request))), "application/json")

    async def _own_data(self, request: web.Request) -> web.Response:
        if self._peers.is_own(request):
            return web.Response(status=HTTPStatus.NO_CONTENT)
        return web.Response(body=msgspec.json.encode(await self._own(_question(request))))

    async def _answer(self, question: Question) -> ExplainResponse:
        explanations, bodies = await asyncio.gather(self._own(question), self._peers.ask(_OWN_PATH, query_of(question)))
        skipped = []
        for address, body in bodies.items():
            try:
                explanations += msgspec.json.decode(body or b"", type=list[Explanation])
            except msgspec.DecodeError:
                skipped.append(f"the consumer at {address}: it gave no answer")
        return ExplainResponse(explanations=most_telling(explanations), skipped=tuple(skipped))

    async def _own(self, question: Question) -> list[Explanation]:
        def work() -> list[Explanation]:
            return [_with_lag(each, engine) for engine in self._engines() for each in explain([engine], question)]

        async with self._one_at_a_time:
            return await run_in_engine_thread(work)


def _with_lag(explanation: Explanation, engine: Engine) -> Explanation:
    """Adds a line if the cluster's stream has stopped, which the engine cannot tell, as it has no clock."""
    lag = time.time() - engine.now
    if lag <= SILENCE:
        return explanation
    line = f"The latest news of this cluster is {words.span(lag)} old. Nothing fires until there is more."
    return structs.replace(explanation, blindness=(line, *explanation.blindness))


def _question(request: web.Request) -> Question:
    query = request.query
    try:
        return Question.parse(query.get("object", ""), query.get("namespace", ""), query.get("cluster", ""))
    except ValueError as error:
        raise web.HTTPBadRequest(text=f"object: {error}\n") from None


def query_of(question: Question) -> dict[str, str]:
    return {"object": f"{question.kind}/{question.name}", "namespace": question.namespace, "cluster": question.cluster}
