"""Makes the lists of all kinds take short turns on the event loop, so that a change never waits behind their pages."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator

from detector.watch.decoding import Seen
from detector.watch.tuning import Tuning


class Turns:
    def __init__(self, tuning: Tuning, clock: Callable[[], float] = time.monotonic) -> None:
        self._tuning, self._clock = tuning, clock
        self._lock = asyncio.Lock()

    async def work_through(
        self, page: Iterator[Seen], publish: Callable[[list[Seen]], Awaitable[None]], *, is_routine: bool
    ) -> None:
        """Publishes a page, whose objects are decoded as they are taken, as many at a time as fit in a turn."""
        while True:
            async with self._lock:
                taken = self._take(page)
                if not taken:
                    return
                await publish(taken)
                await asyncio.sleep(self._tuning.routine_list_rest if is_routine else self._tuning.list_rest)

    def _take(self, page: Iterator[Seen]) -> list[Seen]:
        taken = []
        deadline = self._clock() + self._tuning.list_turn
        for each in page:
            taken.append(each)
            if self._clock() >= deadline:
                break
        return taken
