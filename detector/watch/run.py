"""The watcher's work while it leads: a full list of every kind, then its changes, with heartbeats in between.

Each full list begins a run, with an id of its own, from which a consumer that has lost its place can start again.
"""

import asyncio
from collections.abc import Callable, Coroutine, Iterable, Sequence
from typing import Any

from detector.config.kubernetes import KubernetesSettings
from detector.config.rules import CustomRule
from detector.config.values import DAY
from detector.observations.facts import APIServerHealth, Heartbeat, Listed, LogTail, ReplicaSet
from detector.tasks import task_group
from detector.watch import coverage
from detector.watch.connection import ApiError, Connection
from detector.watch.custom_kinds import CustomKinds
from detector.watch.decoding import Seen
from detector.watch.disclosure import Disclosure
from detector.watch.discovery import Discovery
from detector.watch.follower import Follower
from detector.watch.log_tails import LogTails
from detector.watch.probe import ApiServerProbe, means_the_same
from detector.watch.publisher import Emit, Publisher
from detector.watch.targets import Target, built_in_targets
from detector.watch.tuning import Tuning
from detector.watch.turns import Turns

_SNAPSHOT_LOG_TAILS = 10
_LOOKS_IN_A_PAUSE = 6  # so that a held state leaves soon after its object is left alone
_OLD_REVISION = DAY  # a ReplicaSet that has been at zero this long explains no trouble

_Lister = Callable[[Follower], Coroutine[Any, Any, None]]
_Pace = Callable[[_Lister, Iterable[Follower]], Coroutine[Any, Any, None]]


class WatchSession:
    def __init__(
        self,
        api: Connection,
        settings: KubernetesSettings,
        cluster: str,
        rules: Sequence[CustomRule],
        emit: Emit,
        tuning: Tuning,
    ) -> None:
        self._api, self._settings, self._tuning = api, settings, tuning
        self._disclosure = Disclosure(settings, rules)
        self._publisher = Publisher(api.clock, cluster, settings.heartbeat, self._heartbeat, emit, tuning.held_up)
        self._turns = Turns(tuning)
        self._probe = ApiServerProbe(api, tuning)
        self._log_tails = LogTails(api, self._publish_log_tail) if settings.log_tails else None
        self._built_in = [self._follower(target) for target in built_in_targets(settings)]
        self._custom = CustomKinds(Discovery(api, settings), self._follower, tuning.most_custom_kinds)
        self._coverage: coverage.Coverage | None = None  # None when it is out of date
        self._coverage_made_from: object = None
        self._health: APIServerHealth | None = None
        self._cluster_uid = ""
        self._keeps_old_templates = False
        self._relisting = False
        self._has_announced_list = False
        self.starting = True

    async def follow(self) -> None:
        await self._open()
        try:
            async with task_group() as tasks:
                tasks.create_task(self._publisher.beat())
                tasks.create_task(self._keep_probing())
                tasks.create_task(self._keep_sending_held())
                if self._log_tails:
                    tasks.create_task(self._log_tails.run(self._tuning.log_pause))
                await self._start(tasks)
                while True:
                    # A consumer that has lost its place needs a full list, and has no way to ask for one.
                    await asyncio.sleep(self._settings.relist)
                    await self._relist(tasks)
        finally:
            coverage.export(coverage.Coverage((), {}, {}))

    async def list_once(self) -> None:
        self._keeps_old_templates = True
        await self._open()
        async with task_group() as tasks:
            tasks.create_task(self._check_health())
            for follower in (*_without_events(self._built_in), *await self._custom.discover(self._built_in)):
                tasks.create_task(follower.list_once())
        for follower in _events(self._built_in):
            await follower.list_once()
        for _ in range(_SNAPSHOT_LOG_TAILS):
            if not self._log_tails or not await self._log_tails.fetch_next():
                break
        self.starting = False
        self._publisher.catch_up()
        await self._publisher.beat_once()

    async def _open(self) -> None:
        """Learns which cluster this is, since the first heartbeat must say so."""
        await self._probe.ask_version(deadline=15)
        try:
            system = await self._api.json("/api/v1/namespaces/kube-system", deadline=15)
            self._cluster_uid = system["metadata"]["uid"]
        except ApiError as error:
            if error.status not in (403, 404):
                raise
        self._publisher.begin_run()

    async def _start(self, tasks: asyncio.TaskGroup) -> None:
        async def start(follower: Follower) -> None:
            tasks.create_task(follower.run())
            await follower.started.wait()

        discovered = asyncio.Event()
        tasks.create_task(self._keep_discovering(start, discovered))
        await self._list_in_order(tasks, _all_at_once, start, discovered.wait())
        self.starting = False
        self._publisher.hurry()

    async def _relist(self, tasks: asyncio.TaskGroup) -> None:
        self._relisting, self._has_announced_list, self._health = True, False, None
        self._publisher.begin_run()
        if self._log_tails:
            self._log_tails.forget()
        custom = _one_by_one(Follower.list_again, self._custom.followers)
        await self._list_in_order(tasks, _one_by_one, Follower.list_again, custom)
        self._relisting = False
        self._publisher.hurry()

    async def _list_in_order(
        self,
        tasks: asyncio.TaskGroup,
        pace: _Pace,
        list_one: _Lister,
        custom: Coroutine[Any, Any, object],
    ) -> None:
        """Lists events last, so that they find their objects. A slow optional kind is left to finish later."""
        objects = _without_events(self._built_in)
        required = tasks.create_task(pace(list_one, [each for each in objects if each.kind.required]))
        optional = tasks.create_task(pace(list_one, [each for each in objects if not each.kind.required]))
        of_custom_kinds = tasks.create_task(custom)
        await asyncio.wait([required])
        await asyncio.wait([optional, of_custom_kinds], timeout=self._tuning.optional_timeout)
        await asyncio.wait([tasks.create_task(pace(list_one, _events(self._built_in)))])

    async def _keep_discovering(self, start: _Lister, discovered: asyncio.Event) -> None:
        while True:
            await _one_by_one(start, await self._custom.discover(self._built_in))
            discovered.set()
            await asyncio.sleep(self._tuning.discovery_interval)

    async def _keep_sending_held(self) -> None:
        while True:
            await asyncio.sleep(self._tuning.rewrite_pause / _LOOKS_IN_A_PAUSE)
            for follower in self._built_in:
                await follower.send_held()

    async def _keep_probing(self) -> None:
        while True:
            await self._check_health()
            if self._probe.unreachable:  # the watches' own deadlines would take much longer to show it
                for follower in self._followers():
                    follower.reconnect(self._probe.unreachable)
            if self._api.clock.has_stepped:
                self._publisher.hurry()
            await asyncio.sleep(self._tuning.probe_interval)

    async def _check_health(self) -> None:
        health = await self._probe.check()
        if self._settings.namespaces.only:  # a tenant can do nothing about the control plane
            return
        if self._health is None or not means_the_same(health, self._health):
            self._health = health
            await self._publisher.publish([(health, False)])

    def _follower(self, target: Target) -> Follower:
        decoder = self._disclosure.decoder(target.kind)
        return Follower(target, self._api, decoder, self, self._tuning, self._publisher.gathering, self._turns)

    def _followers(self) -> list[Follower]:
        return [*self._built_in, *self._custom.followers]

    def _heartbeat(self, behind: bool) -> Heartbeat:
        other_problems = {
            "CustomResource": self._custom.problem,
            "LogTail": self._log_tails.problem if self._log_tails else "",
        }
        if self._coverage is None or (behind, other_problems) != self._coverage_made_from:
            problems = {name: problem for name, problem in other_problems.items() if problem}
            self._coverage = coverage.coverage_of(self._followers(), problems, behind=behind)
            self._coverage_made_from = behind, other_problems
            coverage.export(self._coverage)
        namespaces = self._settings.namespaces
        mid_list = self._has_announced_list and (self.starting or self._relisting)
        self._has_announced_list = True
        return Heartbeat(
            self._coverage.sees,
            self._coverage.unseen,
            self.starting,
            self._cluster_uid,
            self._probe.server_version,
            relisting=self._relisting,
            unseen_optional=self._coverage.unseen_optional,
            namespaces=namespaces.only,
            included=namespaces.include,
            excluded=namespaces.exclude,
            context=self._api.access.context,
            mid_list=mid_list,
        )

    async def _publish_log_tail(self, tail: LogTail) -> None:
        await self._publisher.publish([(tail, False)])

    # What the followers call.

    async def changed(self, changes: list[Seen]) -> None:
        changes = self._disclosure.allowed(changes)
        if changes and isinstance(changes[0][0], ReplicaSet) and not self._keeps_old_templates:
            _drop_old_templates(changes, self._api.clock.now())
        if self._log_tails:
            self._log_tails.notice(changes)
        await self._publisher.publish(changes)

    async def listed(self, follower: Follower) -> None:
        """Publishes the marker of a whole list.

        Objects that are followed by name share one, as of their oldest list.
        """
        target = follower.target
        together = [each for each in self._built_in if each.kind is target.kind] if target.name else [follower]
        await self._publisher.publish([])  # takes any step of the clock, which moves the times below
        starts = [each.list_began for each in together if each.list_began is not None]
        if len(starts) == len(together):
            marker = Listed(target.kind.qualified, min(starts), "" if target.name else target.namespace)
            await self._publisher.publish([(marker, False)])

    def coverage_changed(self) -> None:
        self._coverage = None
        self._publisher.hurry()

    def throttled(self) -> None:
        self._probe.throttled()


def _events(followers: Iterable[Follower]) -> list[Follower]:
    return [follower for follower in followers if follower.kind.qualified == "Event"]


def _without_events(followers: Iterable[Follower]) -> list[Follower]:
    return [follower for follower in followers if follower.kind.qualified != "Event"]


async def _all_at_once(list_one: _Lister, followers: Iterable[Follower]) -> None:
    async with task_group() as tasks:
        for follower in followers:
            tasks.create_task(list_one(follower))


async def _one_by_one(list_one: _Lister, followers: Iterable[Follower]) -> None:
    """Lists the kinds in turn, to spare memory and requests. A slow one holds up the next for a second at most."""
    async with task_group() as tasks:
        for follower in followers:
            await asyncio.wait([tasks.create_task(list_one(follower))], timeout=1)


def _drop_old_templates(changes: list[Seen], now: float) -> None:
    """Drops the templates of long unused ReplicaSets. A Deployment keeps ten: most of a consumer's memory."""
    for fact, _ in changes:
        if isinstance(fact, ReplicaSet) and fact.desired == 0 and not fact.current:
            written = (fact.writer and fact.writer.time) or fact.created or now
            if now - written > _OLD_REVISION:
                fact.template = None
