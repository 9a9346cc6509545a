"""How long to wait before trying again."""

import asyncio
import random
from collections.abc import Awaitable, Callable

Sleep = Callable[[float], Awaitable[None]]


class Backoff:
    """The wait doubles with each failure in a row, from `first` to `longest` seconds."""

    def __init__(self, first: float, longest: float, sleep: Sleep = asyncio.sleep) -> None:
        self._sleep = sleep
        self._first = first
        self._longest = longest
        self._ceiling = first

    def next(self) -> float:
        """Chance shortens it by up to a half, so that all who failed together do not return together."""
        wait = self._ceiling * random.uniform(0.5, 1)
        self._ceiling = min(2 * self._ceiling, self._longest)
        return wait

    async def wait(self, at_least: float = 0.0) -> None:
        """`at_least` is for a server that has said when to come back."""
        await self._sleep(max(at_least, self.next()))

    def reset(self) -> None:
        self._ceiling = self._first
