"""Reads a busy watch once in a tick, and not once for each notification.

To wake the event loop and pass one TLS record up through it costs several times as much as decoding the object in it.
"""

import asyncio
import contextlib
import math
from collections.abc import AsyncGenerator, Iterator

import aiohttp

from detector.observations.facts import TICK
from detector.watch.clock import Clock

_AHEAD_OF_THE_TICK = 0.02  # time to read what has gathered, so that it still leaves with this tick's heartbeat
_BUSY = 2 / TICK  # notifications a second. The pause takes a wake-up too, so it pays from two in a tick
_BACKLOG = 1 << 15  # bytes. With this much in one read, waiting for more saves little and would slow the stream


async def gathered(
    response: aiohttp.ClientResponse, clock: Clock, at_least: float = 0.0
) -> AsyncGenerator[bytes, None]:
    """Yields the body's bytes. A quiet watch's come at once, unless reads are to be `at_least` seconds apart."""
    rate, last_read = 0.0, clock.elapsed()  # notifications a second, over about the last second
    async for data in response.content.iter_any():
        now = clock.elapsed()
        rate, last_read = rate * math.exp(last_read - now) + data.count(b"\n"), now
        yield data
        if (rate > _BUSY or at_least) and len(data) < _BACKLOG:
            until_the_tick = TICK - clock.now() % TICK
            with _left_in_the_kernel(response):
                await asyncio.sleep(at_least + (until_the_tick - _AHEAD_OF_THE_TICK) % TICK)


@contextlib.contextmanager
def _left_in_the_kernel(response: aiohttp.ClientResponse) -> Iterator[None]:
    """Pauses the socket beneath a TLS transport, which would go on reading it even if paused itself.

    asyncio offers no public way to that socket. Where it cannot be found the bytes gather in aiohttp, which costs more
    and is as right.
    """
    tls = getattr(response.connection and response.connection.transport, "_ssl_protocol", None)
    socket = getattr(tls, "_transport", None)
    if socket is None or not socket.is_reading():
        yield
        return
    socket.pause_reading()
    try:
        yield
    finally:
        socket.resume_reading()
