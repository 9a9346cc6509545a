"""`detector explain` over HTTP: the page, its JSON, and the command's side of asking for it."""

import asyncio
import time
from collections.abc import Callable, Sequence
from http import HTTPStatus

import aiohttp
import msgspec
from aiohttp import web
from msgspec import structs

from detector.engine.base import words
from detector.engine.engine import Engine
from detector.engine.explanation.explain import explain, most_telling
from detector.engine.explanation.model import ExplainResponse, Explanation, Question
from detector.engine.model.watch_status import SILENCE
from detector.engine_thread import run_in_engine_thread
from detector.errors import DetectorError
from detector.web.access import Access
from detector.web.peers import Peers
from detector.web.responses import respond

_API_PATH, _OWN_PATH = "/api/v1/explain", "/internal/explain"
_TIMEOUT = aiohttp.ClientTimeout(total=60, connect=10)  # the engines may be in a storm
_ADVICE: dict[int, str] = {
    HTTPStatus.UNAUTHORIZED: "name a file with its password in view.passwordFile, or use kubectl port-forward",
    HTTPStatus.FORBIDDEN: "use localhost, or add this host name to its view.hosts",
}


class ExplanationRoutes:
    def __init__(self, engines: Callable[[], Sequence[Engine]], peers: Peers) -> None:
        self._engines, self._peers = engines, peers
        self._one_at_a_time = asyncio.Lock()  # so that detection has a turn between any two

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/explain", self._page), web.get(_API_PATH, self._data), web.get(_OWN_PATH, self._own_data)]

    async def _page(self, request: web.Request) -> web.Response:
        from detector.reports import html

        answer = await self._answer(_question(request))
        return respond(await asyncio.to_thread(html.render_explanation, answer), "text/html")

    async def _data(self, request: web.Request) -> web.Response:
        return respond(msgspec.json.encode(await self._answer(_question(request))), "application/json")

    async def _own_data(self, request: web.Request) -> web.Response:
        if self._peers.is_own(request):
            return web.Response(status=HTTPStatus.NO_CONTENT)
        return web.Response(body=msgspec.json.encode(await self._own(_question(request))))

    async def _answer(self, question: Question) -> ExplainResponse:
        explanations, bodies = await asyncio.gather(self._own(question), self._peers.ask(_OWN_PATH, _query(question)))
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
    line = f"The latest news of this cluster is {words.lasting(lag)} old. Nothing fires until there is more."
    return structs.replace(explanation, blindness=(line, *explanation.blindness))


def _question(request: web.Request) -> Question:
    query = request.query
    try:
        return Question.parse(query.get("object", ""), query.get("namespace", ""), query.get("cluster", ""))
    except ValueError as error:
        raise web.HTTPBadRequest(text=f"object: {error}\n") from None


def _query(question: Question) -> dict[str, str]:
    return {"object": f"{question.kind}/{question.name}", "namespace": question.namespace, "cluster": question.cluster}


async def ask(url: str, question: Question, access: Access) -> ExplainResponse:
    try:
        async with (
            aiohttp.ClientSession(timeout=_TIMEOUT, raise_for_status=True, headers=access.credentials()) as session,
            session.get(url + _API_PATH, params=_query(question)) as response,
        ):
            return msgspec.json.decode(await response.read(), type=ExplainResponse)
    except aiohttp.ClientResponseError as error:
        advice = _ADVICE.get(error.status, "only `detector run` and `detector detect` can explain")
        problem = f"it answers {error.status}; {advice}"
    except msgspec.DecodeError:
        problem = "its answer is not a detector's"
    except TimeoutError:
        problem = "it does not answer"
    except (aiohttp.ClientError, OSError) as error:
        problem = str(error)
    raise DetectorError(f"cannot ask the detector at {url}: {problem}. Give its address with --url, or files to read")
