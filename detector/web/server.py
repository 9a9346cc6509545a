"""The HTTP endpoints: health, metrics, and the incident view."""

import contextlib
import functools
import logging
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import TYPE_CHECKING

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Info, disable_created_metrics, generate_latest

from detector import __version__
from detector.config.settings import Settings
from detector.config.values import Address
from detector.errors import DetectorError
from detector.web.access import Access
from detector.web.latest import Pacing

if TYPE_CHECKING:
    from detector.engine.engine import Engine
    from detector.web.acknowledgements import Silencer

log = logging.getLogger(__name__)

disable_created_metrics()  # type: ignore[no-untyped-call]
BUILD = Info("detector_build", "The release that is running.")
BUILD.info({"version": __version__})

_USUAL_PACING = Pacing()
# The routes that anyone may ask. A runbook and /metrics each choose what they tell whom.
_OPEN_ROUTES = ("/healthz", "/readyz", "/metrics", "/runbooks/{name}")


@contextlib.asynccontextmanager
async def serving(
    address: Address,
    is_ready: Callable[[], bool],
    engines: Callable[[], Sequence["Engine"]] | None = None,
    peers: Address | None = None,
    access: Access | None = None,
    pacing: Pacing = _USUAL_PACING,
    silencer: "Silencer | None" = None,
) -> AsyncIterator[None]:
    """Serves the endpoints while the context lasts. Without `engines` there is no incident view."""
    access = access or Access(Settings())

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        resource = request.match_info.route.resource  # None if there is no such route
        if resource is not None and resource.canonical not in _OPEN_ROUTES:
            is_reading = request.method in (hdrs.METH_GET, hdrs.METH_HEAD)
            refusal = access.refusal(request) if is_reading else access.refusal_to_write(request)
            if refusal is not None:
                raise refusal
        return await handler(request)

    async def health(request: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def readiness(request: web.Request) -> web.Response:
        if is_ready():
            return web.Response(text="ok\n")
        return web.Response(text="starting, or unable to alert: see the log\n", status=503)

    async def metrics(request: web.Request) -> web.Response:
        with_names = access.refusal(request) is None
        of_clusters = await cluster_metrics(with_names) if cluster_metrics else b""
        return web.Response(body=generate_latest() + of_clusters, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    cluster_metrics: Callable[[bool], Awaitable[bytes]] | None = None
    application = web.Application(middlewares=[guard])
    application.add_routes([web.get("/healthz", health), web.get("/readyz", readiness), web.get("/metrics", metrics)])
    async with contextlib.AsyncExitStack() as stack:
        if engines:
            # A watcher has no engines, and does not pay for importing them.
            from detector.web.acknowledgements import AcknowledgementRoutes
            from detector.web.cluster_metrics import exposition
            from detector.web.explanations import ExplanationRoutes
            from detector.web.incidents import IncidentRoutes
            from detector.web.peers import Peers
            from detector.web.queries import QueryRoutes
            from detector.web.snapshots import Snapshots

            snapshots, others = Snapshots(engines, pacing), Peers(peers, access, pacing)
            stack.callback(snapshots.cancel)
            stack.callback(others.cancel)
            queries = QueryRoutes(engines, others)
            application.add_routes([*queries.routes(), *IncidentRoutes(snapshots, others, queries, access).routes()])
            application.add_routes(ExplanationRoutes(engines, others).routes())
            application.add_routes(AcknowledgementRoutes(queries.source, others, silencer).routes())
            cluster_metrics = functools.partial(exposition, snapshots)
        runner = web.AppRunner(application, access_log=None, shutdown_timeout=1)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        try:
            await web.TCPSite(runner, address.host or None, address.port).start()
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
            raise DetectorError(f"cannot listen on {address}: {cause}; choose another with --listen") from None
        log.info(
            "serving", extra={"url": f"http://{address.rpartition(':')[0] or 'localhost'}:{runner.addresses[0][1]}"}
        )
        yield
