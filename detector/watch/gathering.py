"""Reads a busy watch a few times a second, and not once for each notification.

To wake the event loop and pass one TLS record up through it costs several times as much as decoding the object in it.
"""

import asyncio
from collections.abc import AsyncGenerator

import aiohttp

GATHER = 0.2  # seconds: the most that it adds to a change's way to an alert
_BACKLOG = 1 << 16  # bytes. With this much in one read, waiting for more saves nothing and would only slow the stream


async def gathered(response: aiohttp.ClientResponse) -> AsyncGenerator[bytes, None]:
    """The body's bytes. The first after a silence come at once."""
    async for data in response.content.iter_any():
        yield data
        if len(data) < _BACKLOG:
            await asyncio.sleep(GATHER)
