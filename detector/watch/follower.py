"""Lists one kind, then watches it, for as long as the watcher leads."""

import asyncio
import contextlib
import logging
import random
import time
from typing import Protocol

import aiohttp

from detector.backoff import Backoff
from detector.logs import ProblemLog
from detector.observations.facts import RENEWALS_APART
from detector.observations.kinds import Kind
from detector.watch import metrics
from detector.watch.connection import ApiError, Connection
from detector.watch.decoding import Decoder, Seen
from detector.watch.discovery import as_served
from detector.watch.gathering import Gathering
from detector.watch.repeats import Repeats
from detector.watch.rewrites import Rewrites
from detector.watch.targets import Target
from detector.watch.tuning import Tuning
from detector.watch.turns import Turns

log = logging.getLogger(__name__)

# Objects to a page. Each page is whole in memory, and all kinds are listed at once.
SMALL_PAGE = 200
CUSTOM_PAGE = 50  # they can be of any size
BULKY_PAGE = 20  # dashboards and schemas of a megabyte each come by the dozen
_BULKY = ("ConfigMap", "CustomResourceDefinition")
# The longest watch is below the four minutes after which some load balancers drop a silent connection.
REQUIRED_WATCH_SECONDS = 90
OPTIONAL_WATCH_SECONDS = 170
_LONG_WATCH = 0.9  # of the shortest. Its renewal is rare, so it need not queue behind the requests of a list
_CATCH_UP = 1.0  # a resumed watch first replays what was missed
_LIST_DEADLINE = 90.0  # for a page; the server itself gives up after a minute
_FIRST_RETRY, _LAST_RETRY, _LAST_OPTIONAL_RETRY, _LONGEST_RETRY_AFTER = 0.5, 8.0, 30.0, 60.0
_LISTING, _CATCHING_UP = "it is being listed", "the watch is catching up"


class Listener(Protocol):
    async def changed(self, changes: list[Seen]) -> None: ...

    async def listed(self, follower: "Follower") -> None: ...

    def coverage_changed(self) -> None: ...

    def throttled(self) -> None: ...


class Follower:
    def __init__(
        self,
        target: Target,
        api: Connection,
        decoder: Decoder,
        listener: Listener,
        tuning: Tuning,
        gathering: Gathering,
        turns: Turns,
    ) -> None:
        self.target, self._api, self._decoder, self._listener = target, api, decoder, listener
        self._tuning, self._gathering, self._turns = tuning, gathering, turns
        self._repeats = Repeats()
        self._rewrites = Rewrites(tuning)
        self._observations = metrics.OBSERVATIONS.labels(self.kind.qualified)
        self._problems = ProblemLog(log, "a kind is not watched", logging.WARNING, kind=self.kind.qualified)
        self._listing = asyncio.Lock()
        self._needs_list = True
        self._routine_lists = 0
        self._newer_than_list: set[tuple[str, str]] | None = None  # what the watch has sent during a routine list
        self._response: aiohttp.ClientResponse | None = None  # of the watch
        self._has_watched_long = False  # and the watch has just ended without a fault
        self._woken = asyncio.Event()
        self._denials = 0  # answers in a row that the kind is not served
        self.problem = _LISTING  # why the kind is not watched, if it is
        self.served = True
        self.forbidden = False
        self.started = asyncio.Event()  # the first list has ended, or failed
        self._list_began: tuple[float, float] | None = None  # the clock's `now` and `set_back`

    @property
    def kind(self) -> Kind:
        return self.target.kind

    @property
    def list_began(self) -> float | None:
        """Returns when the last whole list began.

        That follows the clock back but never forward, so no object seems older.
        """
        if self._list_began is None:
            return None
        began, set_back = self._list_began
        return began - (self._api.clock.set_back - set_back)

    def reconnect(self, reason: str) -> None:
        self._set_problem(reason)
        if self._response:
            self._response.close()

    def wake(self) -> None:
        """Ends the wait for a kind that was not served, or was forbidden."""
        self._woken.set()

    async def run(self) -> None:
        backoff = self._backoff()
        while True:
            began = time.monotonic()
            try:
                if self._needs_list and not await self.list_all():
                    await self._rest(self._tuning.denied_retry if self._denials < 2 else self._tuning.unserved_retry)
                    continue
                await self._watch()
                self._has_watched_long = time.monotonic() - began > _LONG_WATCH * self._tuning.shortest_watch
                backoff.reset()
                self._problems.clear()
                await asyncio.sleep(began + 1 - time.monotonic())  # a proxy may end every watch at once
            except ApiError as error:
                was_allowed = self._list_began is not None and not self.forbidden
                self.failed(error)
                if time.monotonic() - began > _LAST_RETRY:
                    backoff.reset()
                if error.status != 410:  # routine on a quiet watch, and cured by the next list
                    self._problems.report(self.problem)
                # An API server that has just started may refuse what it allowed, so one refusal is not believed.
                if self.forbidden and not self.kind.required and not was_allowed:
                    await self._rest(self._tuning.forbidden_retry)
                else:
                    await backoff.wait(at_least=_least_wait(error))

    async def send_held(self) -> None:
        """Sends the states of rewritten objects that have been held back for long enough."""
        await self._send(self._rewrites.due())

    def failed(self, error: ApiError) -> None:
        self._count(error)
        self.forbidden = error.status == 403
        self._set_problem(f"forbidden: grant {self.target.grant}" if self.forbidden else str(error))
        if error.status in (404, 410) or "too large resource version" in str(error).lower():
            self._needs_list = True
        self._note_started()

    async def list_all(self) -> bool:
        """Lists the kind, so that a watch can start. Returns False if the cluster does not serve it."""
        async with self._listing:
            began = self._api.clock.now(), self._api.clock.set_back
            self._rewrites.forget()  # what was held is older than this list
            try:
                if not await self._find_version():
                    await self._denied(began)
                    return False
                if not self.kind.always_served:
                    self.served = True
                self._set_problem(self.problem or _LISTING)
                version = await self._list(began)
            except ApiError as error:
                if error.status != 404 or self.kind.required:
                    raise
                await self._denied(began)
                return False
            self._decoder.version, self._needs_list = version, False
            self.served, self._denials, self.problem = True, 0, ""
            self._note_started()
            return True

    async def list_once(self) -> None:
        """Lists the kind for a snapshot. A required kind is worth another try after a failure that may pass."""
        backoff, deadline = self._backoff(), time.monotonic() + self._tuning.snapshot_retries
        while True:
            try:
                await self.list_all()
                return
            except ApiError as error:
                self.failed(error)
                wait = max(backoff.next(), _least_wait(error))
                if not self.kind.required or not _may_pass(error):
                    return
                if time.monotonic() + wait > deadline:
                    return
            await asyncio.sleep(wait)

    async def list_again(self) -> None:
        """Makes a routine list. The watch goes on meanwhile, so the kind stays watched however slow the list is."""
        backoff = self._backoff()
        problems = ProblemLog(log, "a routine list failed", logging.WARNING, kind=self.kind.qualified)
        self._routine_lists += 1
        this_one = self._routine_lists
        while self.served and this_one == self._routine_lists:  # the next takes over from one that keeps failing
            async with self._listing:
                if self._needs_list:  # it is not watched, and is listed as it returns
                    return
                self._newer_than_list = set()
                try:
                    await self._list((self._api.clock.now(), self._api.clock.set_back))
                    return
                except ApiError as error:
                    failure = error
                finally:
                    self._newer_than_list = None
            self._count(failure)
            if self.problem or failure.status in (403, 404):
                self._needs_list = True
                self.reconnect(self.problem or str(failure))
                return
            problems.report(str(failure))
            await backoff.wait(at_least=_least_wait(failure))

    async def _list(self, began: tuple[float, float]) -> str:
        """Publishes every page of a list, and returns its resourceVersion."""
        self._repeats.forget()
        query: dict[str, object] = {"limit": self._page_size(), **self.target.selectors}
        accept = self.target.accept(listing=True)
        while True:
            async with self._api.open(self.target.path, query, accept=accept, deadline=_LIST_DEADLINE) as response:
                page, version, more = self._decoder.page(await response.read())
            del response  # it keeps the body
            is_routine = self._newer_than_list is not None and not self._needs_list  # else a new watch waits for it
            await self._turns.work_through(page, self._publish_listed, is_routine=is_routine)
            if not more:
                break
            query["continue"] = more
        self._list_began = began
        await self._listener.listed(self)
        metrics.LISTS.labels(self.kind.qualified).inc()
        return version

    async def _publish_listed(self, changes: list[Seen]) -> None:
        self._observations.inc(len(changes))
        if newer := self._newer_than_list:
            changes = [change for change in changes if (change[0].namespace, change[0].name) not in newer]
        await self._listener.changed(changes)

    async def _find_version(self) -> bool:
        """Turns to a version in which the cluster serves the kind. Returns False if there is none."""
        kind = await as_served(self._api, self.kind)
        if kind is not None:
            self.target = self.target._replace(kind=kind)
        return kind is not None

    async def _denied(self, began: tuple[float, float]) -> None:
        """Counts an answer that the kind is not served.

        The second is believed, and empties what was known of the kind.
        """
        self._denials += 1
        if self._denials >= 2 or not self.started.is_set():
            self.served = False
        if self._denials == 2:
            self._list_began = began
            await self._listener.listed(self)
        self._note_started()

    async def _rest(self, seconds: float) -> None:
        """Waits that long, or until discovery finds that another try is worth making."""
        self._woken.clear()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._woken.wait()

    async def _watch(self) -> None:
        decoder, seconds = self._decoder, self._watch_seconds()
        query = {"watch": 1, "allowWatchBookmarks": 1, "resourceVersion": decoder.version, "timeoutSeconds": seconds}
        query |= self.target.selectors
        accept = self.target.accept(listing=False)
        decoder.begin_watch()
        paced, self._has_watched_long = not self._has_watched_long, False
        async with self._api.open(
            self.target.path, query, accept=accept, paced=paced, deadline=seconds + 10
        ) as response:
            if self._needs_list:  # a routine list has failed meanwhile
                return
            self._response, self.forbidden = response, False
            if self.problem:
                self._set_problem(_CATCHING_UP)
                asyncio.get_running_loop().call_later(_CATCH_UP, self._caught_up)
            self._gathering.begin(response)
            try:
                async for data in response.content.iter_any():
                    await self._pass_on(decoder.notifications(data))
                    if decoder.failure:
                        raise decoder.failure
                    await self._gathering.rest(response, self._least_gathering())
            finally:
                self._response = None

    async def _pass_on(self, changes: list[Seen]) -> None:
        if not changes:
            return
        self._observations.inc(len(changes))
        news = self._repeats.news(changes)
        await self._send(self._rewrites.passing(news) if self._may_hold_back() else news)

    async def _send(self, news: list[Seen]) -> None:
        if self._newer_than_list is not None:
            self._newer_than_list.update((fact.namespace, fact.name) for fact, _ in news)
        if news:
            await self._listener.changed(news)

    def _caught_up(self) -> None:
        if self.problem == _CATCHING_UP:
            self._set_problem("")

    def _set_problem(self, problem: str) -> None:
        if problem != self.problem:
            self.problem = problem
            self._listener.coverage_changed()

    def _note_started(self) -> None:
        self.started.set()
        self._listener.coverage_changed()

    def _count(self, error: ApiError) -> None:
        metrics.ERRORS.labels(self.kind.qualified).inc()
        # A custom kind whose conversion webhook is down answers 429 for ever, and the server is none the worse.
        if error.status == 429 and self.kind.required:
            self._listener.throttled()

    def _backoff(self) -> Backoff:
        return Backoff(_FIRST_RETRY, _LAST_RETRY if self.kind.required else _LAST_OPTIONAL_RETRY)

    def _may_hold_back(self) -> bool:
        """Returns whether the kind is followed for its edits alone, so that no alert waits for its latest state."""
        return self.kind.is_only_tracked or self.kind.qualified == "ConfigMap"

    def _least_gathering(self) -> float:
        """Returns the least time between reads. A Lease changes every two seconds: most of a quiet cluster's work."""
        return RENEWALS_APART / 2 if self.kind.qualified == "Lease" else 0.0

    def _page_size(self) -> int:
        if self.kind.qualified in ("Pod", "Event"):
            return self._tuning.page
        if self.kind.qualified in _BULKY:
            return BULKY_PAGE
        return CUSTOM_PAGE if self.kind.is_custom else SMALL_PAGE

    def _watch_seconds(self) -> int:
        """Returns how long the next watch lasts, varied at random so that watches do not end together."""
        seconds = REQUIRED_WATCH_SECONDS if self.kind.required else OPTIONAL_WATCH_SECONDS
        if self.kind.qualified in ("Pod", "Node", "Event"):
            seconds = self._tuning.shortest_watch
        return random.randint(seconds, seconds * 4 // 3)


def _may_pass(error: ApiError) -> bool:
    """Whether the server gave no answer, is too busy or has a fault of its own."""
    return error.status in (0, 429) or error.status >= 500


def _least_wait(error: ApiError) -> float:
    return min(error.retry_after, _LONGEST_RETRY_AFTER)
