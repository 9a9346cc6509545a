"""Makes the lists of all kinds take short turns on the event loop, so that a change never waits behind their pages."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator

from detector.backoff import Sleep
from detector.watch.decoding import Seen
from detector.watch.tuning import Tuning


class Turns:
    def __init__(
        self, tuning: Tuning, clock: Callable[[], float] = time.monotonic, sleep: Sleep = asyncio.sleep
    ) -> None:
        self._tuning, self._clock, self._sleep = tuning, clock, sleep
        self._lock = asyncio.Lock()

    async def work_through(
        self, page: Iterator[Seen], publish: Callable[[list[Seen]], Awaitable[None]], *, is_routine: bool
    ) -> None:
        """Publishes a page, whose objects are decoded as they are taken, as many at a time as fit in a turn."""
        while True:
            async with self._lock:
                began = self._clock()
                taken = self._take(page, until=began + self._tuning.list_turn)
                if not taken:
                    return
                await publish(taken)
                next_turn = began + len(taken) / self._tuning.routine_list_rate if is_routine else began
                await self._sleep(max(self._tuning.list_rest, next_turn - self._clock()))

    def _take(self, page: Iterator[Seen], until: float) -> list[Seen]:
        taken = []
        for each in page:
            taken.append(each)
            if self._clock() >= until:
                break
        return taken
