"""The incident view, its JSON and the runbooks."""

import asyncio
import functools
import hashlib
from http import HTTPStatus

import msgspec
from aiohttp import web
from msgspec import structs

from detector.reports import json
from detector.reports.report import Report
from detector.web.access import Access
from detector.web.peers import REPORT_PATH, Peers
from detector.web.queries import QueryRoutes
from detector.web.responses import respond, respond_if_changed
from detector.web.snapshots import Snapshots

_MOST_KEPT = 40  # more cards than fit on a screen


class IncidentRoutes:
    """Serves the view, its JSON and the runbooks.

    The modules that draw pages are imported on first use: a detector that nobody looks at does not pay for them.
    """

    def __init__(self, snapshots: Snapshots, peers: Peers, queries: QueryRoutes, access: Access) -> None:
        self._snapshots, self._peers, self._queries, self._access = snapshots, peers, queries, access
        # Many readers must not crowd out detection. A long export has its own turn, so that no page waits for it.
        self._drawing, self._exporting = asyncio.Lock(), asyncio.Lock()

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/", self._page),
            web.get("/api/v1/incidents", self._data),
            web.get("/runbooks/{name}", self._runbook),
            web.get(REPORT_PATH, self._own_report),
        ]

    async def _report(self, patience: float | None) -> Report:
        own, others = await asyncio.gather(self._snapshots.report(patience), self._peers.reports(patience))
        # In one order on every consumer, or the cards would change places whenever a balancer chose another.
        reports = sorted((own, *others), key=lambda report: [cluster.name for cluster in report.clusters])
        return functools.reduce(Report.joined, reports)

    async def _page(self, request: web.Request) -> web.Response:
        from detector.reports import html
        from detector.reports.page.filters import Filters
        from detector.reports.page.view import paged_view

        filters, keep = Filters.from_query(request.query), request.query.getall("keep", [])[:_MOST_KEPT]
        report = await self._report(self._snapshots.patience)
        async with self._drawing:
            view = await asyncio.to_thread(paged_view, report, filters, _page_number(request), keep)
            draw = functools.partial(html.render_live, report, view)
            response = await respond_if_changed(request, view.version(), draw, "text/html")
        response.headers["Detector-As-Of"] = str(report.as_of)
        return response

    async def _data(self, request: web.Request) -> web.Response:
        """Answers with the present incidents as JSON, however long the engines take to give them."""
        if request.query:
            return await self._queries.incidents(request)
        report = await self._report(patience=None)
        async with self._exporting:
            version = await asyncio.to_thread(_version, report)
            return await respond_if_changed(request, version, lambda: json.render(report), "application/json")

    async def _own_report(self, request: web.Request) -> web.Response:
        if self._peers.is_own(request):
            return web.Response(status=HTTPStatus.NO_CONTENT)
        report = await self._snapshots.report(self._snapshots.patience / 2)  # the one who asks has a reader waiting
        return web.Response(body=msgspec.json.encode(report))

    async def _runbook(self, request: web.Request) -> web.Response:
        """Answers `NAME.md`, to which alerts link, with a page for a browser and the Markdown for anything else."""
        from detector.reports import html
        from detector.reports.page import runbooks

        name = request.match_info["name"]
        if name not in runbooks.shipped():
            raise web.HTTPNotFound
        if "text/html" not in request.headers.get("Accept", ""):
            return respond(runbooks.shipped()[name], "text/plain")
        use = runbooks.Use(request.query.get("incident", ""))
        # Anyone may read a runbook, but its names are only for those who may read incidents.
        if use.incident and self._access.refusal(request) is None:
            report, key = await self._report(self._snapshots.patience), request.query.get("object", "")
            async with self._drawing:
                use = await asyncio.to_thread(runbooks.use_of, report, name, use.incident, key)
        return respond(html.render_runbook(name, use), "text/html")


def _page_number(request: web.Request) -> int:
    try:
        return int(request.query.get("page") or 1)
    except ValueError:
        raise web.HTTPBadRequest(text="page: expected a number\n") from None


def _version(report: Report) -> str:
    timeless = structs.replace(report, clusters=tuple(structs.replace(each, as_of=0) for each in report.clusters))
    return hashlib.blake2s(msgspec.msgpack.encode(timeless), digest_size=12).hexdigest()
