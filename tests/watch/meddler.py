"""A proxy in front of the real API server, for the faults that it cannot be made to show."""

import asyncio
import contextlib
import ssl
import time
from email.utils import formatdate

import aiohttp
from aiohttp import web

from tests.services.programs import free_port


class Meddler:
    def __init__(self, apiserver, session):
        self._apiserver, self._session = apiserver, session
        self._held = {}
        self.kubeconfig = None
        self.token = apiserver.token  # with which requests are passed on
        self.skew = 0  # of the server's clock
        self.delay = 0
        self.throttles = ""  # the path that is answered with 429
        self.hides_aggregated_discovery = False
        self.holding = False
        self.requests = []  # their paths
        self.transferred = bytearray()

    def hold_lists_of(self, plural):
        """The server answers, and the answer waits until the event is set."""
        self._held[plural] = asyncio.Event()
        return self._held[plural]

    async def answer(self, request):
        self.requests.append(request.path)
        await asyncio.sleep(self.delay)
        if request.path == self.throttles:
            return web.Response(status=429, text="Too many requests, please try again later.")
        headers = {name: request.headers[name] for name in ("Accept", "If-None-Match") if name in request.headers}
        headers |= {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        if self.hides_aggregated_discovery and request.path == "/apis":
            headers["Accept"] = "application/json"
        url, body = self._apiserver.url + request.path_qs, await request.read()
        async with self._session.request(request.method, url, headers=headers, data=body or None) as upstream:
            if "watch" not in request.query and (held := self._held.get(request.path.rpartition("/")[2])):
                self.holding = True
                await held.wait()
            response = web.StreamResponse(status=upstream.status)
            response.headers["Date"] = formatdate(time.time() + self.skew, usegmt=True)
            with contextlib.suppress(ConnectionError):
                await response.prepare(request)
                async for data in upstream.content.iter_any():
                    self.transferred += data
                    await response.write(data)
            return response


@contextlib.asynccontextmanager
async def meddling(apiserver):
    tls = ssl.create_default_context(cafile=apiserver.directory / "ca.crt")
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(ssl=tls, limit=0)) as session:
        meddler, port = Meddler(apiserver, session), free_port()
        runner = web.ServerRunner(web.Server(meddler.answer, handler_cancellation=True), shutdown_timeout=0.1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", port).start()
        meddler.kubeconfig = apiserver.write_kubeconfig({}, f"http://127.0.0.1:{port}")
        try:
            yield meddler
        finally:
            await runner.cleanup()
