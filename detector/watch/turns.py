"""Makes the lists of all kinds take short turns on the event loop, so that a change never waits behind their pages."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator

from detector.backoff import Sleep
from detector.watch.decoding import Seen
from detector.watch.tuning import Tuning

_Publish = Callable[[list[Seen]], Awaitable[None]]


class Turns:
    def __init__(
        self, tuning: Tuning, clock: Callable[[], float] = time.monotonic, sleep: Sleep = asyncio.sleep
    ) -> None:
        self._tuning, self._clock, self._sleep = tuning, clock, sleep
        self._decoding = asyncio.Lock()
        self._routine = asyncio.Lock()  # routine lists share their rate, and hold up no other list while they wait

    async def work_through(self, page: Iterator[Seen], publish: _Publish, *, is_routine: bool) -> None:
        """Publishes a page, whose objects are decoded as they are taken, as many at a time as fit in a turn."""
        turn = self._routine_turn if is_routine else self._turn
        while await turn(page, publish):
            pass

    async def _routine_turn(self, page: Iterator[Seen], publish: _Publish) -> int:
        async with self._routine:
            began = self._clock()
            if count := await self._turn(page, publish):
                await self._sleep(max(0.0, began + count / self._tuning.routine_list_rate - self._clock()))
            return count

    async def _turn(self, page: Iterator[Seen], publish: _Publish) -> int:
        """Returns how many objects it has published."""
        async with self._decoding:
            if taken := self._take(page, until=self._clock() + self._tuning.list_turn):
                await publish(taken)
                await self._sleep(self._tuning.list_rest)
            return len(taken)

    def _take(self, page: Iterator[Seen], until: float) -> list[Seen]:
        taken = []
        for each in page:
            taken.append(each)
            if self._clock() >= until:
                break
        return taken
