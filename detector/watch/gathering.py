"""Reads a busy watch once in a tick, and not once for each notification.

To wake the event loop and pass one TLS record up through it costs several times as much as decoding the object in it.
"""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, Iterator

import aiohttp

from detector.observations.facts import TICK
from detector.watch.clock import Clock

_AHEAD_OF_THE_TICK = 0.02  # time to read what has gathered, so that it still leaves with this tick's heartbeat
_BACKLOG = 1 << 15  # bytes. With this much in one read, waiting for more saves little and would slow the stream


async def gathered(
    response: aiohttp.ClientResponse, clock: Clock, at_least: float = 0.0
) -> AsyncGenerator[bytes, None]:
    """The body's bytes. The first after a silence come at once."""
    async for data in response.content.iter_any():
        yield data
        if len(data) < _BACKLOG:
            wait = TICK - clock.now() % TICK - _AHEAD_OF_THE_TICK
            with _left_in_the_kernel(response):
                await asyncio.sleep(at_least + wait % TICK)


@contextlib.contextmanager
def _left_in_the_kernel(response: aiohttp.ClientResponse) -> Iterator[None]:
    """A TLS transport that is paused goes on reading its socket, and offers no way to the transport beneath it.

    Where that one cannot be found the bytes gather in aiohttp, which costs more and is as right.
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
