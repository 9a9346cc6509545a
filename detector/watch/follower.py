"""Lists one kind, then watches it, for as long as a run lasts."""

import asyncio
import logging
import random
import time
from collections.abc import Awaitable, Callable

import aiohttp

from detector.observations.facts import Listed
from detector.watch import metrics
from detector.watch.connection import ApiError, Connection
from detector.watch.decoding import Change, Decoder
from detector.watch.kinds import Kind

log = logging.getLogger(__name__)

PAGE = 500
WATCH_SECONDS = 30  # silence is normal, so only a watch that fails to end on time shows a dead connection
REDISCOVER = 15.0
_CATCH_UP = 1.0  # a resumed watch first replays what was missed
_FIRST_RETRY, _LAST_RETRY = 0.5, 8.0
_LISTING = "it is being listed"


class Follower:
    def __init__(self, kind: Kind, api: Connection, publish: Callable[[list[Change]], Awaitable[None]]) -> None:
        self.kind, self._api, self._publish = kind, api, publish
        self._decoder = Decoder(kind.name)
        self._watch_response: aiohttp.ClientResponse | None = None
        self._problem = _LISTING
        self._well_from = 0.0
        self._misses = 0
        self.served = True
        self.started = asyncio.Event()  # the first list has ended, or failed

    @property
    def problem(self) -> str:
        """Why the kind is out of sight, if it is."""
        return self._problem or ("the watch is catching up" if time.monotonic() < self._well_from else "")

    def reconnect(self, reason: str) -> None:
        self._problem = reason
        if self._watch_response:
            self._watch_response.close()

    async def run(self) -> None:
        retry, logged = _FIRST_RETRY, ""
        while True:
            began = time.monotonic()
            try:
                if not self._decoder.version and not await self.list_all():
                    await asyncio.sleep(REDISCOVER)
                    continue
                await self._watch()
                retry, logged = _FIRST_RETRY, ""
                await asyncio.sleep(began + 1 - time.monotonic())  # a proxy may end every watch at once
            except ApiError as error:
                self.failed(error)
                if time.monotonic() - began > _LAST_RETRY:
                    retry = _FIRST_RETRY
                if error.status != 410 and self._problem != logged:
                    logged = self._problem
                    log.warning("a kind is out of sight", extra={"kind": self.kind.name, "reason": logged})
                await asyncio.sleep(min(max(error.retry_after, retry * random.uniform(0.5, 1)), 60))
                retry = min(2 * retry, _LAST_RETRY)

    def failed(self, error: ApiError) -> None:
        metrics.ERRORS.labels(self.kind.name).inc()
        self._problem = str(error)
        if error.status == 403:
            self._problem = f"forbidden: grant list and watch on {self.kind.resource}"
        if error.status in (404, 410) or "too large resource version" in str(error).lower():
            self._decoder.version = ""
        self.started.set()

    async def list_all(self) -> bool:
        """False if the cluster does not serve the kind."""
        started = self._api.clock.now()
        if self.kind.optional and not await self._is_served():
            # An API server that has just started denies its custom kinds for a moment: believe the second answer.
            self._misses += 1
            self.served = self.served and self.started.is_set() and self._misses < 2
            if self._misses == 2:
                await self._publish([(Listed(self.kind.name, started), False)])
            self.started.set()
            return False
        self.served, self._misses, self._problem = True, 0, self._problem or _LISTING
        query: dict[str, object] = {"limit": PAGE}
        while True:
            async with self._api.open(self.kind.path, query, deadline=90) as response:
                body = await response.read()
            changes, version, more = self._decoder.page(body)
            del body
            await self._pass_on(changes)
            if not more:
                break
            query["continue"] = more
        await self._publish([(Listed(self.kind.name, started), False)])
        metrics.LISTS.labels(self.kind.name).inc()
        self._decoder.version, self._problem = version, ""
        self.started.set()
        return True

    async def _is_served(self) -> bool:
        """Asks discovery, since RBAC answers "forbidden" for a kind that does not even exist."""
        try:
            resources = (await self._api.json(self.kind.api, deadline=15)).get("resources") or ()
        except ApiError as error:
            if error.status == 404:
                return False
            raise
        return any(resource.get("name") == self.kind.plural for resource in resources)

    async def _watch(self) -> None:
        decoder, seconds = self._decoder, WATCH_SECONDS + random.randrange(10)
        query = {"watch": 1, "allowWatchBookmarks": 1, "resourceVersion": decoder.version, "timeoutSeconds": seconds}
        decoder.begin_watch()
        async with self._api.open(self.kind.path, query, deadline=seconds + 10) as response:
            self._watch_response = response
            if self._problem:
                self._problem, self._well_from = "", time.monotonic() + _CATCH_UP
            try:
                async for data in response.content.iter_any():
                    await self._pass_on(decoder.notifications(data))
                    if decoder.failure:
                        raise decoder.failure
            finally:
                self._watch_response = None

    async def _pass_on(self, changes: list[Change]) -> None:
        if changes:
            metrics.OBSERVATIONS.labels(self.kind.name).inc(len(changes))
            await self._publish(changes)
