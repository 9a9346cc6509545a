"""Asks the API server how it is. This also notices an upgrade, a step of its clock, and a dead network."""

import asyncio
import math
import re
import statistics
import time
from collections import deque

from detector.observations.facts import APIServerHealth
from detector.tasks import first_of
from detector.watch.connection import ApiError, Connection
from detector.watch.tuning import Tuning

_READINESS_DEADLINE = 20.0  # the server gives each of its checks of etcd two seconds, or more if so configured
_SUSPICIOUS = 1.0  # with no answer by then, /version is asked beside it, to tell a slow server from a dead network
_VERSION_DEADLINE = 5.0
_VERSION_INTERVAL = 30.0
_THROTTLED_FOR = 60.0  # longer than any Retry-After, so that steady refusals read as one spell
_RECENT = 5  # probes: their median passes over a new connection or a pause of our own
_USUAL_WEIGHT = 0.01  # of the newest probe: the usual latency is that of the last several minutes
_FAILED_CHECK = re.compile(r"^\[-\](\S{1,100}) failed", re.MULTILINE)


class ApiServerProbe:
    def __init__(self, api: Connection, tuning: Tuning) -> None:
        self._api = api
        self._tuning = tuning
        self._latencies: deque[float] = deque(maxlen=_RECENT)
        self._usual: float | None = None
        self._version_asked = self._last_throttled = -math.inf
        self.server_version = ""
        self.unreachable = ""  # why, if the last probe had no answer at all

    def throttled(self) -> None:
        self._last_throttled = time.monotonic()

    async def ask_version(self, deadline: float) -> None:
        version = await self._api.json("/version", deadline=deadline, paced=False)
        self.server_version, self._version_asked = str(version.get("gitVersion", "")), time.monotonic()

    async def check(self) -> APIServerHealth:
        health = APIServerHealth("kube-apiserver")
        was_unreachable, self.unreachable = self.unreachable, ""
        await first_of(self._ask_readiness(health), self._until_unreachable())
        is_version_due = time.monotonic() - self._version_asked > _VERSION_INTERVAL
        if not self.unreachable and (was_unreachable or health.ready is None or is_version_due):
            await self._confirm_reachable()
        if self.unreachable:
            return APIServerHealth(health.name)
        health.throttled = time.monotonic() - self._last_throttled < _THROTTLED_FOR
        return health

    async def _ask_readiness(self, health: APIServerHealth) -> None:
        """Fills in `health` from /readyz. A denial by a proxy or a role says nothing of the server."""
        asked = time.monotonic()
        try:
            async with self._api.open("/readyz", accept="*/*", deadline=_READINESS_DEADLINE, paced=False) as response:
                await response.read()
            health.ready = True
        except ApiError as error:
            if error.status == 429:
                self.throttled()
            elif error.status >= 500 and (checks := _FAILED_CHECK.findall(error.body)):
                health.ready, health.failing_checks = False, tuple(checks)
        self._evaluate_latency(health, time.monotonic() - asked)

    async def _until_unreachable(self) -> None:
        while not self.unreachable:
            await asyncio.sleep(_SUSPICIOUS)
            await self._confirm_reachable()

    async def _confirm_reachable(self) -> None:
        try:
            await self.ask_version(_VERSION_DEADLINE)
        except ApiError as error:
            if error.status == 429:
                self.throttled()
            elif not error.status:
                self.unreachable = str(error)

    def _evaluate_latency(self, health: APIServerHealth, latency: float) -> None:
        self._latencies.append(latency)
        recent = statistics.median_low(self._latencies)
        if self._usual is None:
            if len(self._latencies) < _RECENT:
                return
            self._usual = recent
        health.slow = recent > max(self._tuning.slow_latency, self._tuning.slow_factor * self._usual)
        if not health.slow:  # or a long spell would become the usual
            self._usual += _USUAL_WEIGHT * (recent - self._usual)
        health.latency, health.usual_latency = round(recent, 3), round(self._usual, 3)


def means_the_same(one: APIServerHealth, other: APIServerHealth) -> bool:
    """Whether two results differ in nothing but their latencies."""
    return all(getattr(one, part) == getattr(other, part) for part in ("ready", "failing_checks", "throttled", "slow"))
