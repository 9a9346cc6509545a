"""Turns a live cluster into observations."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator

from detector.config.kubernetes import KubernetesSettings
from detector.errors import DetectorError
from detector.observations.facts import Observation
from detector.tasks import first_of
from detector.watch import metrics
from detector.watch.connection import ApiError, Connection
from detector.watch.lease import Lease
from detector.watch.run import Emit, Run

log = logging.getLogger(__name__)


class Watcher:
    def __init__(self, api: Connection, settings: KubernetesSettings, cluster: str) -> None:
        self._api, self._settings = api, settings
        self._lease = Lease(api, settings.lease) if settings.lease.enabled else None
        self._run: Run | None = None
        self._started_once = False
        self.cluster = cluster or api.access.cluster

    @property
    def ready(self) -> bool:
        """Whether the first lists have ended. A replica that waits for the lease is ready too."""
        self._started_once |= bool(self._run and not self._run.starting)
        return self._started_once or bool(self._lease and not self._lease.held)

    async def run(self, emit: Emit) -> None:
        """Runs until it is cancelled. Each call begins with a full list."""
        try:
            while self._lease:
                await self._lease.acquire()
                await first_of(self._lease.keep(), self._lead(emit))
            await self._lead(emit)
        finally:
            if self._lease:
                await self._lease.release()

    async def _lead(self, emit: Emit) -> None:
        metrics.LEADER.set(1)
        problem = ""
        try:
            while not self._lease or self._lease.held:
                self._run = Run(self._api, self._settings, self.cluster, emit)
                try:
                    # A consumer that has lost its place needs a full list, and has no way to ask for one.
                    await first_of(self._run.follow(), self._until_relist(self._run))
                except ApiError as error:
                    if str(error) != problem:
                        log.error("cannot reach the API server", extra={"reason": (problem := str(error))})
                    await asyncio.sleep(max(2, min(error.retry_after, 60)))
        finally:
            metrics.LEADER.set(0)

    async def _until_relist(self, run: Run) -> None:
        while run.starting:
            await asyncio.sleep(1)
        await asyncio.sleep(self._settings.relist)

    async def snapshot(self) -> list[Observation]:
        """Everything once, with the heartbeats that say what could be listed."""
        observations: list[Observation] = []

        async def keep(batch: list[Observation]) -> None:
            observations.extend(batch)

        try:
            await Run(self._api, self._settings, self.cluster, keep).list_once()
        except ApiError as error:
            raise DetectorError(f"cannot use the API server at {self._api.server}: {error}") from None
        return observations


@contextlib.asynccontextmanager
async def connect(settings: KubernetesSettings, cluster: str = "") -> AsyncIterator[Watcher]:
    """Refuses at once a cluster that cannot be reached. Later outages are waited out."""
    async with Connection(settings) as api:
        try:
            version = await api.json("/version", deadline=15)
        except ApiError as error:
            raise DetectorError(f"cannot use the API server at {api.server}: {error}") from None
        watcher = Watcher(api, settings, cluster)
        found = {"cluster": watcher.cluster, "server": api.server, "version": version.get("gitVersion")}
        log.info("connected to the API server", extra=found)
        yield watcher
