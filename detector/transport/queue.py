"""The bounded queue between a watcher and whatever takes its observations."""

import asyncio

from detector.observations.facts import Heartbeat, Observation

CAPACITY = 2000  # a few pages of a list


class Queue:
    """A queue that drops nothing: when it is full the watcher waits, and the API server keeps the rest.

    Observations are gathered until a heartbeat. One closely follows every change, and the engine evaluates a change
    only once time has passed it, so this delays no alert. It spares a wake-up, or a Kafka request, for each
    notification.
    """

    def __init__(self) -> None:
        self._waiting: list[Observation] = []
        self._is_worth_taking = asyncio.Event()
        self._was_emptied = asyncio.Event()

    async def put(self, observations: list[Observation]) -> None:
        while len(self._waiting) >= CAPACITY:
            self._was_emptied.clear()
            await self._was_emptied.wait()
        self._waiting += observations
        if len(self._waiting) >= CAPACITY // 2 or any(type(each.fact) is Heartbeat for each in observations):
            self._is_worth_taking.set()

    async def take(self) -> list[Observation]:
        """Waits for a heartbeat or a half-full queue, and returns everything in it."""
        await self._is_worth_taking.wait()
        self._is_worth_taking.clear()
        self._was_emptied.set()
        taken, self._waiting = self._waiting, []
        return taken
