"""All of delivery: a mirror for each cluster that this process is responsible for, and the outbox."""

import asyncio
import contextlib
import logging
import math
import time

from detector import engine_thread
from detector.config.settings import Settings
from detector.delivery.mirror import Mirror
from detector.delivery.outbox import Outbox
from detector.delivery.silences import ByCluster, Silences
from detector.delivery.timing import DEFAULT_TIMING, Timing
from detector.tasks import first_of

log = logging.getLogger(__name__)

CHECK_INTERVAL = 2.0  # how late DetectorBlind may be. Each wake-up costs CPU, which is most of an idle process's
_FLUSH_POLL = 0.005


class Delivery:
    def __init__(self, settings: Settings, stall: float = math.inf, timing: Timing = DEFAULT_TIMING) -> None:
        """Starts with no cluster.

        A process that has stood still for `stall` seconds may have been replaced, so it then drops every cluster
        without resolving its alerts.
        """
        self._settings = settings
        self._stall = stall
        self.timing = timing
        alertmanager = settings.alertmanager
        self._outbox = Outbox(alertmanager, timing.resend, self._notice_stall) if alertmanager.urls else None
        self.silences = Silences(self._outbox, timing, self._note_silences) if self._outbox else None
        self._mirrors: dict[str, Mirror] = {}
        self._awake_at = self._stalled_at = self.timing.clock()
        self._stalls = 0
        self._is_engine_stuck = False

    @property
    def stalls(self) -> int:
        """Returns how often the process has stood still."""
        self._notice_stall()
        return self._stalls

    @property
    def has_outlasted_stall(self) -> bool:
        """Whether a whole Kafka session has passed since the last stall, which is time to hear of a replacement."""
        return self.timing.clock() - self._stalled_at > 2 * self._stall

    @property
    def is_impaired(self) -> bool:
        """Whether the process evaluates nothing, or fails a cluster by its own fault.

        One silent cluster in a fleet does not count: that is its watcher's trouble, and DetectorBlind reports it.
        """
        clusters = [mirror.blindness for mirror in self._mirrors.values()]
        if any(cluster.is_unevaluated and cluster.own_fault for cluster in clusters):
            return True
        return bool(clusters) and all(cluster.is_unevaluated for cluster in clusters)

    def mirror(self, cluster: str) -> Mirror:
        if cluster not in self._mirrors:
            self._mirrors[cluster] = Mirror(self._settings, cluster, self._outbox, self.timing)
        return self._mirrors[cluster]

    def release(self, cluster: str) -> None:
        if mirror := self._mirrors.pop(cluster, None):
            mirror.close()

    async def run(self) -> None:
        if self._outbox and self.silences:
            await first_of(self._keep_checking(), self._outbox.run(), self.silences.run())
        else:
            await self._keep_checking()

    async def flush(self, timeout: float) -> bool:
        """Waits for every peer to accept every change, and returns whether they did in time."""
        if not self._outbox:
            return True
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                while self._outbox.queued:
                    await asyncio.sleep(_FLUSH_POLL)
        return not self._outbox.queued

    async def _keep_checking(self) -> None:
        interval = min(CHECK_INTERVAL, self._stall / 3)  # or the sleep itself would look like a stall
        while True:
            self._notice_stall()
            self._notice_stuck_engine()
            for mirror in self._mirrors.values():
                mirror.check()
            await asyncio.sleep(interval)

    def _note_silences(self, coverage: ByCluster) -> None:
        for cluster, mirror in self._mirrors.items():
            if mirror.silence_log:
                mirror.silence_log.note(coverage.get(cluster, {}), time.time())

    def _notice_stall(self) -> None:
        now = self.timing.clock()
        stood_still, self._awake_at = now - self._awake_at, now
        if stood_still > self._stall:
            log.warning("the process stood still: silent until it proves ownership", extra={"seconds": stood_still})
            self._stalls += 1
            self._stalled_at = now
            for cluster in list(self._mirrors):
                self.release(cluster)

    def _notice_stuck_engine(self) -> None:
        is_stuck = any(mirror.blindness.is_engine_stuck for mirror in self._mirrors.values())
        if is_stuck and not self._is_engine_stuck:
            log.error("the engine is stuck", extra={"stack": engine_thread.stack()})
        self._is_engine_stuck = is_stuck
