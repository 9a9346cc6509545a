"""Keeps one Alertmanager peer up to date, at its own pace."""

import asyncio
import contextlib
import logging
import time
from collections import OrderedDict, deque
from collections.abc import Callable, Mapping
from itertools import islice

from asyncio_throttle import Throttler

from detector.backoff import Backoff
from detector.delivery import metrics
from detector.delivery.client import Client, PeerAddress, PostError, new_session
from detector.delivery.credentials import Credentials
from detector.delivery.notices import LIFETIME, Identity, Notice
from detector.logs import ProblemLog

log = logging.getLogger(__name__)

BATCH = 64  # small, so that a change never waits long behind repeats
_SHARE = BATCH // 8
POSTS_PER_SECOND = 50
RESOLUTIONS_KEPT = 10_000
_FIRST_RETRY, _LONGEST_RETRY = 0.1, 5.0
_SOME_INVALID, _WHOLE_BODY_REFUSED = 400, (413, 422)
_OUTCOMES = ("accepted", "rejected", "failed")


class Peer:
    """Holds the newest notice of each alert, not a queue of them, so a long outage costs no more than a short one."""

    def __init__(
        self,
        endpoint: PeerAddress,
        credentials: Credentials,
        firing: Mapping[Identity, Notice],
        resend: float,
        before_post: Callable[[], None],
    ) -> None:
        self._resend = resend
        self._before_post = before_post
        self._endpoint, self._credentials, self._firing = endpoint, credentials, firing
        self._name = str(endpoint)
        self._changed: OrderedDict[Identity, Notice] = OrderedDict(firing)
        self._resolved: OrderedDict[Identity, Notice] = OrderedDict()
        self._to_repeat: deque[Identity] = deque()
        self._wake = asyncio.Event()
        self._throttle = Throttler(POSTS_PER_SECOND // 5, period=0.2)  # a short period: a change waits at most one
        self._problem = ProblemLog(log, "cannot deliver to Alertmanager", peer=self._name)
        self._was_accepting = False

    @property
    def queued(self) -> int:
        return len(self._changed) + len(self._resolved)

    def offer(self, identity: Identity, notice: Notice) -> None:
        if notice.resolved:
            self._changed.pop(identity, None)
            self._resolved[identity] = notice
        else:
            self._resolved.pop(identity, None)
            self._changed[identity] = notice
        self._drop_resolutions(issued_before=notice.issued - LIFETIME)
        self._wake.set()

    def _drop_resolutions(self, issued_before: float) -> None:
        """Drops the resolutions whose alerts have expired at the peer by now, and those that there is no room for."""
        while self._resolved:
            oldest = next(iter(self._resolved.values()))
            if oldest.issued >= issued_before and len(self._resolved) <= RESOLUTIONS_KEPT:
                return
            self._resolved.popitem(last=False)
            metrics.DROPPED.inc()

    def inherit(self, other: "Peer") -> None:
        """Takes over the resolutions that `other` has not delivered."""
        self._resolved.update(other._resolved)

    def forget(self, cluster: str) -> None:
        for waiting in (self._changed, self._resolved):
            for identity in [identity for identity in waiting if ("cluster", cluster) in identity]:
                del waiting[identity]

    async def run(self) -> None:
        metrics.QUEUED.labels(self._name).set_function(lambda: self.queued)
        for outcome in _OUTCOMES:
            metrics.POSTS.labels(self._name, outcome)
        try:
            async with new_session() as session:
                await self._mirror(Client(self._endpoint, self._credentials, session))
        finally:
            for metric in (metrics.QUEUED, metrics.PEER_UP, metrics.POSTS):
                metric.remove_by_labels({"peer": self._name})

    async def _mirror(self, client: Client) -> None:
        """Posts changes and repeats until cancelled.

        With nothing firing it posts no alerts, to show a broken route early.
        """
        repeat_at = 0.0
        backoff = Backoff(_FIRST_RETRY, _LONGEST_RETRY)
        while True:
            if not self.queued and not self._to_repeat:
                await self._wait_for_a_change(until=repeat_at)
            if not self._to_repeat and time.monotonic() >= repeat_at:
                self._to_repeat.extend(identity for identity in self._firing if identity not in self._changed)
                repeat_at = time.monotonic() + self._resend
            try:
                await self._throttle.acquire()
                self._before_post()
                await self._post(client, self._next_batch())
                backoff.reset()
            except PostError as error:
                self._record("failed", str(error))
                self._to_repeat.clear()
                repeat_at = 0.0  # it may be restarting, and will then have forgotten everything
                await backoff.wait()

    async def _wait_for_a_change(self, until: float) -> None:
        self._wake.clear()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(until - time.monotonic()):
                await self._wake.wait()

    def _next_batch(self) -> dict[Identity, Notice]:
        """Chooses what to post: changes first, with a share for repeats and resolutions, so that none starves."""
        batch: dict[Identity, Notice] = {}
        resolutions = iter(self._resolved.items())
        self._add_repeats(batch, _SHARE)
        batch.update(islice(resolutions, _SHARE))
        batch.update(islice(self._changed.items(), BATCH - len(batch)))
        batch.update(islice(resolutions, BATCH - len(batch)))
        self._add_repeats(batch, BATCH)
        return batch

    def _add_repeats(self, batch: dict[Identity, Notice], size: int) -> None:
        while self._to_repeat and len(batch) < size:
            if (identity := self._to_repeat.popleft()) in self._firing:
                batch[identity] = self._firing[identity]

    async def _post(self, client: Client, batch: dict[Identity, Notice]) -> None:
        try:
            await client.post(list(batch.values()))
            self._record("accepted", "")
        except PostError as error:
            if error.status in _WHOLE_BODY_REFUSED and len(batch) > 1:
                await self._post_in_halves(client, list(batch))
                return
            if error.status not in (_SOME_INVALID, *_WHOLE_BODY_REFUSED):
                raise
            self._record("rejected", str(error))
        for identity, notice in batch.items():
            waiting = self._resolved if notice.resolved else self._changed
            if waiting.get(identity) is notice:  # else it changed again meanwhile
                del waiting[identity]
                if self._was_accepting:
                    metrics.DELAY.observe(max(0.0, time.time() - notice.issued))

    async def _post_in_halves(self, client: Client, identities: list[Identity]) -> None:
        """Posts a refused batch in two halves, so that one alert that the peer cannot take does not cost the others."""
        for half in (identities[::2], identities[1::2]):
            await self._throttle.acquire()
            newest = {identity: self._firing.get(identity) or self._resolved.get(identity) for identity in half}
            await self._post(client, {identity: notice for identity, notice in newest.items() if notice})

    def _record(self, outcome: str, problem: str) -> None:
        metrics.POSTS.labels(self._name, outcome).inc()
        metrics.PEER_UP.labels(self._name).set(not problem)
        if problem:
            self._problem.report(problem)
        elif not self._was_accepting:
            self._problem.clear()
            log.info("delivering to Alertmanager", extra={"peer": self._name})
        self._was_accepting = not problem
