"""As much of a kubelet as the real API server needs to fetch a container's log."""

import contextlib
import ssl

from aiohttp import web

from tests.services.apiserver import manifest
from tests.services.programs import free_port


@contextlib.asynccontextmanager
async def serving_logs(apiserver, node, log):
    """Registers the node. Yields the requests that it has had."""
    requests, port = [], free_port()

    async def answer(request):
        requests.append(request)
        return web.Response(text=log)

    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    apiserver.authority.issue_cert("127.0.0.1").configure_cert(tls)
    runner = web.ServerRunner(web.Server(answer), shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port, ssl_context=tls).start()
    addresses = [{"type": "InternalIP", "address": "127.0.0.1"}]
    status = {"addresses": addresses, "daemonEndpoints": {"kubeletEndpoint": {"Port": port}}}
    apiserver.create(manifest("Node", node, status=status))
    try:
        yield requests
    finally:
        await runner.cleanup()
