"""`detector run --replay`: a recording in place of a cluster."""

import asyncio
import functools
import hashlib
import logging
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from detector.checkpoints.journal import StreamPosition
from detector.config.settings import Settings
from detector.delivery import Delivery
from detector.engine_thread import run_in_engine_thread
from detector.errors import DetectorError
from detector.observations.facts import Observation
from detector.readers.recordings import read_recording
from detector.service import lifecycle
from detector.service.embedded import restored
from detector.service.shard import Shard
from detector.web.access import Access
from detector.web.server import serving

log = logging.getLogger(__name__)

_SLICE_SECONDS, _SLICE_RECORDS = 5.0, 2000  # no alert fires and resolves within one slice
_SMOOTH = 0.1  # the wall-clock seconds in one slice, at a given speed
_QUIET_STEP = 60.0
_PEER_TIMEOUT = 10.0  # as long as one post may take


async def replay(
    settings: Settings, path: Path, speed: float | None, stay: bool, peer_timeout: float = _PEER_TIMEOUT
) -> None:
    """Plays a recording through detection and delivery. `speed` is a multiple of real time; None is full speed."""
    delivery = Delivery(settings)
    shard = Shard(settings, delivery, _identity(path) if settings.state_dir else "", live=False)
    async with (
        serving(
            settings.listen, lambda: True, lambda: shard.engines, access=Access(settings), silencer=delivery.silences
        ),
        lifecycle.delivering(delivery),
        restored(settings, shard),
    ):
        await _Player(settings, speed, shard, delivery, peer_timeout).play(path)
        log.info("the recording has ended", extra={"observations": shard.position.offset})
        if stay:
            await asyncio.Event().wait()
        if not await delivery.flush(peer_timeout):
            raise DetectorError("the recording has ended, but Alertmanager has not accepted every alert")


class _Player:
    def __init__(
        self, settings: Settings, speed: float | None, shard: Shard, delivery: Delivery, peer_timeout: float
    ) -> None:
        self._settings = settings
        self._speed = speed
        self._shard = shard
        self._delivery = delivery
        self._peer_timeout = peer_timeout
        self._origin: tuple[float, float] | None = None  # the first moment, by this clock and by the recording's
        self._peers_keep_up = True

    async def play(self, path: Path) -> None:
        shard = self._shard
        unread = islice(read_recording(path), shard.position.offset, None)
        span = min(_SLICE_SECONDS, self._speed * _SMOOTH) if self._speed else _SLICE_SECONDS
        for batch in _slices(unread, span):
            self._origin = self._origin or (time.monotonic(), batch[0].time)
            await self._cross_quiet_stretch(batch[0])
            await self._wait_until(batch[0].time)
            await run_in_engine_thread(functools.partial(self._feed, batch))
            await self._deliver()
        if not shard.position.offset:
            raise DetectorError(f"{path}: it holds no observations")
        await run_in_engine_thread(shard.finish)
        await self._deliver(save=True)

    async def _cross_quiet_stretch(self, upcoming: Observation) -> None:
        """Advances time to the next record of a recording with no heartbeats, so that alerts fire and resolve."""
        if upcoming.run or len(self._shard.engines) != 1:
            return
        (engine,) = self._shard.engines
        while (step := engine.now + _QUIET_STEP) < upcoming.time:
            if not engine.firing() and not engine.pending():
                return
            await self._wait_until(step)
            await run_in_engine_thread(functools.partial(self._shard.advance, engine.cluster, step))
            await self._deliver()

    async def _wait_until(self, moment: float) -> None:
        if self._speed and self._origin:
            began, first_moment = self._origin
            await asyncio.sleep(began + (moment - first_moment) / self._speed - time.monotonic())

    def _feed(self, batch: list[Observation]) -> None:
        if self._settings.cluster:
            for observation in batch:
                observation.cluster = self._settings.cluster
        self._shard.feed(batch)
        self._shard.position = StreamPosition((self._shard.position.offset or 0) + len(batch))

    async def _deliver(self, *, save: bool = False) -> None:
        """Delivers the changes and waits for the peers, which would otherwise get only each alert's last state."""
        has_news = await self._shard.settle(save=save)
        if has_news and self._peers_keep_up:
            self._peers_keep_up = await self._delivery.flush(self._peer_timeout)


def _slices(observations: Iterator[Observation], span: float) -> Iterator[list[Observation]]:
    batch: list[Observation] = []
    try:
        for observation in observations:
            if batch and (observation.time - batch[0].time > span or len(batch) >= _SLICE_RECORDS):
                yield batch
                batch = []
            batch.append(observation)
    except DetectorError:  # what came before the damage still counts
        if batch:
            yield batch
        raise
    if batch:
        yield batch


def _identity(path: Path) -> str:
    """Names a recording by its first observation, so that it is recognised after it has been moved or has grown."""
    first = next(read_recording(path), None)
    opening = first and (first.time, first.run, first.fact.kind, getattr(first.fact, "name", ""))
    return f"recording {hashlib.blake2s(repr(opening).encode(), digest_size=6).hexdigest()}"
