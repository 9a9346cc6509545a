"""How often a watch is read."""

import asyncio
import ssl

import aiohttp
import trustme
from aiohttp import web

from detector.watch.clock import Clock
from detector.watch.gathering import gathered
from tests.services.programs import free_port

LINES = [b"%d\n" % number for number in range(300)]


async def test_a_busy_watch_is_read_in_few_pieces_while_its_socket_rests_and_nothing_is_lost():
    sockets, socket_was_read = [], []

    async def answer(request):
        await (response := web.StreamResponse()).prepare(request)
        for line in LINES:
            await response.write(line)
            await asyncio.sleep(0.002)
            socket_was_read.extend(socket.is_reading() for socket in sockets)
        return response

    authority, port = trustme.CA(), free_port()
    server_tls, client_tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH), ssl.create_default_context()
    authority.issue_cert("127.0.0.1").configure_cert(server_tls)
    authority.configure_trust(client_tls)
    runner = web.ServerRunner(web.Server(answer))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port, ssl_context=server_tls).start()
    async with aiohttp.ClientSession() as session, session.get(f"https://127.0.0.1:{port}", ssl=client_tls) as reading:
        sockets.append(reading.connection.transport._ssl_protocol._transport)
        pieces = [data async for data in gathered(reading, Clock())]
    await runner.cleanup()
    assert b"".join(pieces) == b"".join(LINES)
    assert len(pieces) < len(LINES) / 3
    assert socket_was_read.count(False) > len(LINES) / 2
