"""All of delivery: a mirror for each cluster that this process speaks for, and the way to Alertmanager."""

import asyncio
import contextlib
import logging
import math
import time

from detector.config.settings import Settings
from detector.delivery.mirror import Mirror
from detector.delivery.outbox import Outbox
from detector.tasks import first_of

log = logging.getLogger(__name__)


class Delivery:
    def __init__(self, settings: Settings, stall: float = math.inf) -> None:
        """A process that has stood still for `stall` may have been replaced: it drops every cluster, unsaid."""
        self._settings, self._stall = settings, stall
        self._outbox = Outbox(settings.alertmanager, self._notice_stall) if settings.alertmanager.urls else None
        self._mirrors: dict[str, Mirror] = {}
        self._awake = time.monotonic()
        self._stalls = 0

    @property
    def stalls(self) -> int:
        self._notice_stall()
        return self._stalls

    def mirror(self, cluster: str) -> Mirror:
        if cluster not in self._mirrors:
            self._mirrors[cluster] = Mirror(self._settings, cluster, self._outbox)
        return self._mirrors[cluster]

    def release(self, cluster: str) -> None:
        if mirror := self._mirrors.pop(cluster, None):
            mirror.close()

    async def run(self) -> None:
        await first_of(self._check(), *([self._outbox.run()] if self._outbox else []))

    async def flush(self, patience: float) -> bool:
        """Whether every peer has accepted every change in time."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(patience):
                while self._outbox and self._outbox.queued:
                    await asyncio.sleep(0.005)
        return not (self._outbox and self._outbox.queued)

    async def _check(self) -> None:
        while True:
            self._notice_stall()
            for mirror in self._mirrors.values():
                mirror.check()
            await asyncio.sleep(0.5)

    def _notice_stall(self) -> None:
        now = time.monotonic()
        if now - self._awake > self._stall:
            log.warning(
                "the process stood still: silent until it proves ownership", extra={"seconds": now - self._awake}
            )
            self._stalls += 1
            for cluster in list(self._mirrors):
                self.release(cluster)
        self._awake = now
