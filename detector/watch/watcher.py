"""Turns a live cluster into observations."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Sequence

from detector.config.kubernetes import KubernetesSettings
from detector.config.rules import CustomRule
from detector.errors import DetectorError
from detector.logs import ProblemLog
from detector.observations.facts import Observation
from detector.tasks import first_of
from detector.watch import metrics
from detector.watch.connection import ApiError, Connection
from detector.watch.digest_secret import use_lasting_secret
from detector.watch.lease import LeaderElection
from detector.watch.publisher import Emit
from detector.watch.run import WatchSession
from detector.watch.tuning import DEFAULT_TUNING, Tuning

log = logging.getLogger(__name__)

_RETRY, _LONGEST_RETRY = 2.0, 60.0


class Watcher:
    def __init__(
        self, api: Connection, settings: KubernetesSettings, cluster: str, rules: Sequence[CustomRule], tuning: Tuning
    ) -> None:
        self._api, self._settings, self._rules = api, settings, rules
        self._tuning = tuning
        self._lease = LeaderElection(api, settings.lease) if settings.lease.enabled else None
        self._session: WatchSession | None = None
        self._started_once = False
        self.cluster = cluster or api.access.cluster
        self.namespace = api.access.namespace  # the context's, or the pod's own

    @property
    def ready(self) -> bool:
        """Whether the first lists have ended. A replica that waits for the lease is ready too."""
        if self._session and not self._session.starting:
            self._started_once = True
        is_standby = self._lease is not None and not self._lease.held
        return self._started_once or is_standby

    async def run(self, emit: Emit) -> None:
        """Runs until it is cancelled. Each call begins with a full list."""
        use_lasting_secret()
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
        self._api.clock.take_step()  # whoever led when the clock stepped has said so
        problems = ProblemLog(log, "cannot reach the API server")
        try:
            while not self._lease or self._lease.held:
                self._session = WatchSession(self._api, self._settings, self.cluster, self._rules, emit, self._tuning)
                try:
                    await self._session.follow()
                except ApiError as error:
                    problems.report(str(error))
                    await asyncio.sleep(max(_RETRY, min(error.retry_after, _LONGEST_RETRY)))
        finally:
            metrics.LEADER.set(0)

    async def snapshot(self) -> list[Observation]:
        """Lists everything once, and returns it with the heartbeats that say what could be listed."""
        observations: list[Observation] = []

        async def keep(batch: list[Observation]) -> None:
            observations.extend(batch)

        try:
            await WatchSession(self._api, self._settings, self.cluster, self._rules, keep, self._tuning).list_once()
        except ApiError as error:
            raise DetectorError(f"cannot use the API server at {self._api.server}: {error}") from None
        return observations


@contextlib.asynccontextmanager
async def connect(
    settings: KubernetesSettings, cluster: str = "", rules: Sequence[CustomRule] = (), tuning: Tuning = DEFAULT_TUNING
) -> AsyncIterator[Watcher]:
    """Yields a watcher. Raises if the cluster cannot be reached at the start; later outages are waited out.

    The fields of a status that the users' `rules` name are sent along with each object.
    """
    async with Connection(settings, tuning) as api:
        try:
            version = await api.json("/version", deadline=15)
        except ApiError as error:
            raise DetectorError(f"cannot use the API server at {api.server}: {error}") from None
        watcher = Watcher(api, settings, cluster, rules, tuning)
        found = {"cluster": watcher.cluster, "server": api.server, "version": version.get("gitVersion")}
        log.info("connected to the API server", extra=found)
        yield watcher
