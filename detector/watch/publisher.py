"""Stamps facts as they come, and passes them on in batches that end in a heartbeat."""

import asyncio
import uuid
from collections.abc import Awaitable, Callable, Iterable

from detector.observations.facts import TICK, Fact, Heartbeat, Observation
from detector.watch.clock import Clock
from detector.watch.gathering import Gathering

Change = tuple[Fact, bool]  # and whether it was deleted
Emit = Callable[[list[Observation]], Awaitable[None]]

_LARGEST_BATCH = 1000
# After a heartbeat that follows this many changes, a tick is left out. With fewer the next may be empty anyway. With
# more, as in a list or a storm, a batch's fixed cost no longer counts, and alerts have less time to spare.
_STEADY_CHURN = range(4, 200)


class Publisher:
    """Batches observations. `describe` makes a heartbeat, given whether the watcher is behind."""

    def __init__(
        self,
        clock: Clock,
        cluster: str,
        interval: float,
        describe: Callable[[bool], Heartbeat],
        emit: Emit,
        held_up: float,
    ) -> None:
        self._clock, self._cluster, self._interval = clock, cluster, interval
        self._describe, self._emit = describe, emit
        self._held_up = held_up
        self._run = ""
        self._batch: list[Observation] = []
        self._emitting = asyncio.Lock()  # batches leave in order
        self.gathering = Gathering(clock)
        self._has_news = False
        self._changes = 0  # since a tick was last ended
        self._last_news = 0.0  # on the stream's clock
        self._last_heartbeat = self._behind_until = self._not_before = 0.0  # on ours

    def begin_run(self) -> None:
        self._run = uuid.uuid4().hex[:12]
        self._add_heartbeat()
        self.hurry()

    def hurry(self) -> None:
        """Asks for a heartbeat at the next tick."""
        self._has_news = True
        self.gathering.want_tick()

    async def publish(self, changes: Iterable[Change]) -> None:
        """Stamps the changes and adds them to the batch. The caller waits while the queue is full."""
        if self._clock.has_stepped or self._is_held_up():
            self._add_heartbeat()  # before any record moves time on
        now, cluster, run = self._clock.now(), self._cluster, self._run
        observations = [Observation(now, fact, deleted, cluster, run) for fact, deleted in changes]
        if not observations:
            return
        self._batch += observations
        self._changes += len(observations)
        self._last_news = now
        self.hurry()
        if len(self._batch) >= _LARGEST_BATCH:
            await self._flush()

    async def beat(self) -> None:
        """Sends heartbeats until cancelled, as the tick of each change ends: the engine evaluates it only then."""
        try:
            while True:
                await self.gathering.next_tick(self._until_a_heartbeat_is_due(), self._not_before)
                if self._has_news or self._until_a_heartbeat_is_due() <= 0:
                    await self._end_the_tick()
        finally:
            self.gathering.wake_all()  # their connections may be used again

    async def _end_the_tick(self) -> None:
        self._has_news = False
        self._clock.skip_the_end_of_the_tick()
        if self._last_news // TICK == self._clock.now() // TICK:
            self.hurry()  # it came just after the tick, and needs the next
        elif self._changes in _STEADY_CHURN:
            self._not_before = self._clock.elapsed() + 1.5 * TICK
        self._changes = 0
        await self.beat_once()

    def _until_a_heartbeat_is_due(self) -> float:
        return self._last_heartbeat + self._interval - self._clock.elapsed()

    async def beat_once(self) -> None:
        self._add_heartbeat()
        await self._flush()

    def catch_up(self) -> None:
        """Declares the watcher not behind. A snapshot has no watch to be behind with."""
        self._last_heartbeat = self._behind_until = 0.0

    def _is_held_up(self) -> bool:
        return 0 < self._last_heartbeat < self._clock.elapsed() - self._interval - self._held_up

    def _add_heartbeat(self) -> None:
        elapsed = self._clock.elapsed()
        if self._is_held_up():
            self._behind_until = elapsed + self._held_up
            asyncio.get_running_loop().call_later(self._held_up, self.hurry)
        self._last_heartbeat = elapsed
        heartbeat = self._describe(elapsed < self._behind_until)
        if self._clock.has_stepped:
            heartbeat.clock_step = self._clock.take_step()
        self._batch.append(Observation(self._clock.now(), heartbeat, False, self._cluster, self._run))

    async def _flush(self) -> None:
        async with self._emitting:
            batch, self._batch = self._batch, []
            if batch:
                await self._emit(batch)
