"""How often a watch is read."""

import asyncio
import contextlib
import ssl

import aiohttp
import pytest
import trustme
from aiohttp import web

from detector.watch.clock import Clock
from detector.watch.gathering import Gathering, _has_unread, _socket_of
from tests.services.programs import free_port

LINES = [b"%d\n" % number for number in range(300)]


@pytest.fixture(params=["https", "http"])
def scheme(request):
    return request.param


@contextlib.asynccontextmanager
async def watch_of(scheme, write):
    """Yields the response to which `write` writes, and its session."""

    async def answer(request):
        if request.path == "/ping":
            return web.Response()
        await (response := web.StreamResponse()).prepare(request)
        await write(response)
        return response

    authority, port = trustme.CA(), free_port()
    server_tls, client_tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH), ssl.create_default_context()
    authority.issue_cert("127.0.0.1").configure_cert(server_tls)
    authority.configure_trust(client_tls)
    runner = web.ServerRunner(web.Server(answer), shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port, ssl_context=server_tls if scheme == "https" else None).start()
    connector = aiohttp.TCPConnector(ssl=client_tls)
    try:
        async with (
            asyncio.timeout(60),
            aiohttp.ClientSession(f"{scheme}://127.0.0.1:{port}", connector=connector) as session,
            session.get("/") as response,
        ):
            yield response, session
    finally:
        await runner.cleanup()


async def follow(response, gathering, pieces):
    gathering.begin(response)
    async for data in response.content.iter_any():
        pieces.append(data)
        await gathering.rest(response)


class EndOfATick(Clock):
    """Every tick is ending whenever it is asked for, and for as long as it takes."""

    is_tick_ending = True

    def until_the_tick_is_ending(self):
        return 0


async def test_a_busy_watch_is_read_only_as_ticks_end_and_nothing_is_lost(scheme):
    gathering, pieces, has_begun = Gathering(EndOfATick()), [], asyncio.Event()

    async def write(response):
        await response.write(b"first\n")
        await has_begun.wait()
        for count, line in enumerate(LINES, 1):
            await response.write(line)
            await asyncio.sleep(0)
            if count % 100 == 0:
                await gathering.next_tick(patience=0)
        await response.write_eof()
        gathering.wake_all()

    async with watch_of(scheme, write) as (response, session):
        following = asyncio.create_task(follow(response, gathering, pieces))
        while not pieces:
            await asyncio.sleep(0.001)
        has_begun.set()
        await following
        (await session.get("/ping")).release()  # on the same connection, which must not be left resting
    assert b"".join(pieces) == b"".join([b"first\n", *LINES])
    assert len(pieces) < len(LINES) / 10


async def test_a_backlog_of_several_reads_is_read_within_one_tick(scheme):
    gathering, pieces, has_begun, has_written = Gathering(EndOfATick()), [], asyncio.Event(), asyncio.Event()
    backlog = b"x" * 90_000  # more than a read through TLS, and less than the kernel holds

    async def write(response):
        await response.write(b"first\n")
        await has_begun.wait()
        await response.write(backlog)
        has_written.set()
        await asyncio.Event().wait()

    async with watch_of(scheme, write) as (response, _):
        following = asyncio.create_task(follow(response, gathering, pieces))
        while not pieces:
            await asyncio.sleep(0.001)
        has_begun.set()
        await has_written.wait()
        await gathering.next_tick(patience=0)
        following.cancel()
        gathering.wake_all()
        assert b"".join(pieces) == b"first\n" + backlog


async def test_a_watch_that_ends_in_a_backlog_leaves_its_connection_awake_though_no_tick_comes():
    """Its end is already in TLS's buffer when the socket is put to rest, and the next request gets that socket."""
    gathering, has_written = Gathering(Clock()), asyncio.Event()

    async def write(response):
        for _ in range(150):  # over the 512 KiB at which aiohttp stops reading
            await response.write(b"x" * 4095 + b"\n")
            await asyncio.sleep(0)
        await response.write_eof()
        has_written.set()

    async with watch_of("https", write) as (response, session):
        await has_written.wait()
        while _has_unread(_socket_of(response)):
            await asyncio.sleep(0.001)
        await follow(response, gathering, [])
        assert (await session.get("/ping")).ok
