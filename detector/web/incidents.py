"""The incident view, its JSON and the runbooks."""

import asyncio
from collections.abc import Callable, Sequence
from importlib import resources

import msgspec
from aiohttp import web

from detector.config.values import Address
from detector.engine.engine import Engine
from detector.engine_thread import run_in_engine_thread
from detector.reports import json
from detector.reports.report import Report
from detector.web import peers

_HEADERS = {"X-Content-Type-Options": "nosniff", "Cache-Control": "no-store"}


def routes(engines: Callable[[], Sequence[Engine]], others: Address | None) -> list[web.RouteDef]:
    runbooks = {page.name: page for page in (resources.files("detector") / "runbooks").iterdir()}
    one_at_a_time = asyncio.Lock()  # many open pages must not crowd out detection

    async def report() -> Report:
        own = await run_in_engine_thread(lambda: Report.of(engines()))
        return await peers.with_peers(own, others) if others else own

    async def own_report(request: web.Request) -> web.Response:
        return web.Response(
            body=await run_in_engine_thread(lambda: msgspec.json.encode(Report.of(engines()))), headers=_HEADERS
        )

    async def page(request: web.Request) -> web.Response:
        from detector.reports import html

        async with one_at_a_time:
            text = await asyncio.to_thread(html.render, await report(), live=True)
        return web.Response(text=text, content_type="text/html", headers=_HEADERS)

    async def data(request: web.Request) -> web.Response:
        async with one_at_a_time:
            body = await asyncio.to_thread(json.render, await report())
        return web.Response(body=body, content_type="application/json", headers=_HEADERS)

    async def runbook(request: web.Request) -> web.Response:
        if not (found := runbooks.get(request.match_info["name"])):
            raise web.HTTPNotFound
        return web.Response(text=found.read_text(encoding="utf-8"), headers=_HEADERS)

    return [
        web.get("/", page),
        web.get("/api/v1/incidents", data),
        web.get("/runbooks/{name}", runbook),
        web.get(peers.PATH, own_report),
    ]
