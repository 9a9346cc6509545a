"""How long to wait before trying again."""

import asyncio
import random
from collections.abc import Awaitable, Callable

Sleep = Callable[[float], Awaitable[None]]


class Backoff:
    """A wait that doubles with each failure in a row, from `first` to `longest` seconds."""

    def __init__(self, first: float, longest: float, sleep: Sleep = asyncio.sleep) -> None:
        self._sleep = sleep
        self._first = first
        self._longest = longest
        self._ceiling = first

    def next(self) -> float:
        """Returns the next wait, shortened at random by up to half, so that clients do not all retry together."""
        wait = self._ceiling * random.uniform(0.5, 1)
        self._ceiling = min(2 * self._ceiling, self._longest)
        return wait

    async def wait(self, at_least: float = 0.0) -> None:
        """Sleeps for the next wait, or for `at_least` seconds if a server has asked for longer."""
        await self._sleep(max(at_least, self.next()))

    def reset(self) -> None:
        self._ceiling = self._first
