"""Reads a watch that has just been read no more until the tick ends, and then all such watches in one wake-up.

To wake the event loop and pass one TLS record up through it costs several times as much as decoding the object in it.
The engine evaluates a change only when its tick has ended, so to wait for that delays no alert. Under steady churn
the publisher has every other tick left out, which does delay one, by a tick at most.
"""

import asyncio
import contextlib
import select

import aiohttp

from detector.observations.facts import TICK
from detector.watch.clock import Clock

_PASSES_FOR_A_READ = 3  # of the event loop: the socket is read, its follower runs, and that has happened


class Gathering:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._resting: list[asyncio.ReadTransport] = []
        self._may_have_unread = False
        self._is_tick_wanted = asyncio.Event()

    def begin(self, response: aiohttp.ClientResponse) -> None:
        """Has a watch's socket woken as soon as its end has been read, when any other request may take it over."""
        if (socket := _socket_of(response)) is not None:
            response.content.on_eof(socket.resume_reading)

    async def rest(self, response: aiohttp.ClientResponse, at_least: float = 0.0) -> None:
        """Leaves a watch's next bytes in the kernel for `at_least` seconds, and then until the tick ends.

        A watch that has a backlog goes on.
        """
        socket = _socket_of(response)
        if socket is None or not socket.is_reading():
            return
        if _has_unread(socket):
            self._may_have_unread = True
            return
        socket.pause_reading()
        try:
            if at_least:
                await asyncio.sleep(at_least)
        finally:
            self._resting.append(socket)
            self.want_tick()

    def want_tick(self) -> None:
        self._is_tick_wanted.set()

    async def next_tick(self, patience: float, not_before: float = 0.0) -> None:
        """Waits until a tick that is wanted is ending, and what has gathered in it has been read.

        Returns after `patience` seconds if none is wanted by then. `not_before` is a time of the clock's `elapsed`.
        """
        if not self._is_tick_wanted.is_set():
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(patience):
                    await self._is_tick_wanted.wait()
        if self._is_tick_wanted.is_set():
            wait = self._clock.until_the_tick_is_ending()
            await asyncio.sleep(wait + TICK if self._clock.elapsed() + wait < not_before else wait)
            self._is_tick_wanted.clear()
            await self._read_what_has_gathered()

    def wake_all(self) -> None:
        resting, self._resting = self._resting, []
        for socket in resting:
            socket.resume_reading()

    async def _read_what_has_gathered(self) -> None:
        self._may_have_unread = bool(self._resting)
        self.wake_all()
        while self._may_have_unread and self._clock.is_tick_ending:
            self._may_have_unread = False
            for _ in range(_PASSES_FOR_A_READ):
                await asyncio.sleep(0)


def _socket_of(response: aiohttp.ClientResponse) -> asyncio.ReadTransport | None:
    """Returns the transport that reads the socket. One for TLS would go on reading it even if paused itself.

    asyncio offers no public way beneath that. Where there is none the bytes gather in TLS's buffer, which costs more
    and is as right.
    """
    transport = response.connection.transport if response.connection else None
    return getattr(getattr(transport, "_ssl_protocol", None), "_transport", transport)


def _has_unread(socket: asyncio.ReadTransport) -> bool:
    poll = select.poll()
    poll.register(socket.get_extra_info("socket"), select.POLLIN)
    return bool(poll.poll(0))
