"""One run of the watcher: a full list of every kind, then its changes, with heartbeats in between."""

import asyncio
import contextlib
import functools
import time
import uuid
from collections.abc import Awaitable, Callable
from fnmatch import fnmatchcase

from detector.config.kubernetes import KubernetesSettings
from detector.observations.facts import Event, Fact, Heartbeat, Listed, Namespace, Observation
from detector.watch import metrics
from detector.watch.connection import ApiError, Connection
from detector.watch.decoding import Change
from detector.watch.follower import Follower
from detector.watch.kinds import KINDS

Emit = Callable[[list[Observation]], Awaitable[None]]

PROBE_INTERVAL = 5.0
_AFTER_ACTIVITY = 0.25  # the engine judges a change only once time has passed it, so a heartbeat follows closely
_HELD_UP = 3.0


class Run:
    def __init__(self, api: Connection, settings: KubernetesSettings, cluster: str, emit: Emit) -> None:
        self._api, self._settings, self._cluster, self._emit = api, settings, cluster, emit
        self._id = uuid.uuid4().hex[:12]
        self._followers = [Follower(kind, api, self._publish) for kind in KINDS]
        self._turn = asyncio.Lock()  # stamping and emitting are one step, so that the stream is in time order
        self._active = asyncio.Event()
        self._last_emitted = self._behind_until = 0.0
        self._cluster_uid = self._server_version = ""
        self._is_watched = functools.lru_cache(4096)(self._matches)

    @property
    def starting(self) -> bool:
        return not all(follower.started.is_set() for follower in self._followers)

    async def follow(self) -> None:
        await self._open()
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._beat())
                tasks.create_task(self._probe())
                for follower in self._followers:
                    if follower.kind.name == "Event":  # last, so that they find their objects
                        await asyncio.gather(*(each.started.wait() for each in self._followers if each is not follower))
                    tasks.create_task(follower.run())
        finally:
            metrics.IN_SIGHT.clear()

    async def list_once(self) -> None:
        await self._open()
        for follower in self._followers:
            try:
                await follower.list_all()
            except ApiError as error:
                follower.failed(error)
        self._last_emitted = self._behind_until = 0.0
        await self._publish(None)

    async def _open(self) -> None:
        """Learns which cluster this is, since the first heartbeat must say so."""
        self._server_version = str((await self._api.json("/version", deadline=15)).get("gitVersion", ""))
        try:
            system = await self._api.json("/api/v1/namespaces/kube-system", deadline=15)
            self._cluster_uid = system["metadata"]["uid"]
        except ApiError as error:
            if error.status not in (403, 404):
                raise
        await self._publish(None)

    async def _beat(self) -> None:
        while True:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self._settings.heartbeat):
                    await self._active.wait()
                self._active.clear()  # before the wait: what comes during it needs a heartbeat of its own
                await asyncio.sleep(_AFTER_ACTIVITY)
            await self._publish(None)

    async def _probe(self) -> None:
        """Notices an upgrade, and a dead network sooner than a watch's own deadline would."""
        while True:
            await asyncio.sleep(PROBE_INTERVAL)
            try:
                self._server_version = str((await self._api.json("/version")).get("gitVersion", ""))
            except ApiError as error:
                for follower in self._followers if not error.status else ():
                    follower.reconnect(str(error))

    async def _publish(self, changes: list[Change] | None) -> None:
        """None stands for a heartbeat."""
        async with self._turn:
            # After a freeze or a full queue the watches are behind. Say so before any record moves time on.
            held_up = self._last_emitted and time.monotonic() - self._last_emitted > self._settings.heartbeat + _HELD_UP
            if held_up:
                self._behind_until = time.monotonic() + _HELD_UP
            facts: list[Change] = [(self._heartbeat(), False)] if changes is None or held_up else []
            if changes:
                namespaces = self._settings.namespaces
                chosen = namespaces.include or namespaces.exclude
                facts += [change for change in changes if self._is_wanted(change[0])] if chosen else changes
            if facts:
                now, cluster, run = self._api.clock.now(), self._cluster, self._id
                self._last_emitted = time.monotonic()
                await self._emit([Observation(now, fact, deleted, cluster, run) for fact, deleted in facts])
                if changes:
                    self._active.set()

    def _heartbeat(self) -> Heartbeat:
        behind = "the watcher was held up" if time.monotonic() < self._behind_until else ""
        problems = {each.kind.name: each.problem or behind for each in self._followers if each.served}
        metrics.IN_SIGHT.clear()
        for kind, problem in problems.items():
            metrics.IN_SIGHT.labels(kind).set(not problem)
        return Heartbeat(
            tuple(kind for kind, problem in problems.items() if not problem),
            {kind: problem for kind, problem in problems.items() if problem},
            self.starting,
            self._cluster_uid,
            self._server_version,
        )

    def _is_wanted(self, fact: Fact) -> bool:
        if isinstance(fact, Heartbeat | Listed):
            return True
        if isinstance(fact, Event):
            namespace = fact.about.name if fact.about.kind == "Namespace" else fact.about.namespace
        else:
            namespace = fact.name if isinstance(fact, Namespace) else fact.namespace
        return not namespace or self._is_watched(namespace)

    def _matches(self, namespace: str) -> bool:
        globs = self._settings.namespaces
        included = not globs.include or any(fnmatchcase(namespace, glob) for glob in globs.include)
        return included and not any(fnmatchcase(namespace, glob) for glob in globs.exclude)
