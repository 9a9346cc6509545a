"""The bounded queue between a watcher and whatever takes its observations."""

import asyncio

from detector.observations.facts import Observation

CAPACITY = 2000


class Queue:
    """A full queue holds the watcher up, and the API server keeps the rest. Nothing is dropped."""

    def __init__(self) -> None:
        self._waiting: list[Observation] = []
        self._changed = asyncio.Condition()

    async def put(self, observations: list[Observation]) -> None:
        async with self._changed:
            await self._changed.wait_for(lambda: len(self._waiting) < CAPACITY)
            self._waiting += observations
            self._changed.notify_all()

    async def take(self) -> list[Observation]:
        """All that is waiting, once there is something."""
        async with self._changed:
            await self._changed.wait_for(lambda: self._waiting)
            taken, self._waiting = self._waiting, []
            self._changed.notify_all()
            return taken
