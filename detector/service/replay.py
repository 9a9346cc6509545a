"""`detector run --replay`: a recording in place of a cluster."""

import asyncio
import functools
import hashlib
import logging
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from detector.config.settings import Settings
from detector.delivery import Delivery
from detector.engine_thread import run_in_engine_thread
from detector.errors import DetectorError
from detector.observations.facts import Observation
from detector.readers.recordings import read_recording
from detector.service import lifecycle
from detector.service.embedded import restored
from detector.service.shard import Shard
from detector.web.server import serving

log = logging.getLogger(__name__)

_SLICE_SECONDS, _SLICE_RECORDS = 5.0, 2000
_QUIET_STEP = 60.0
_PEER_PATIENCE = 10.0


async def replay(settings: Settings, path: Path, speed: float | None, stay: bool) -> None:
    """`speed` is a multiple of the recording's own pace; None is as fast as it goes."""
    delivery = Delivery(settings)
    shard = Shard(settings, delivery, _identity(path) if settings.state_dir else "", live=False)
    async with (
        serving(settings.listen, lambda: True, lambda: shard.engines),
        lifecycle.delivering(delivery),
        restored(settings, shard),
    ):
        await _play(settings, path, speed, shard, delivery)
        log.info("the recording has ended", extra={"observations": shard.offset})
        if stay:
            await asyncio.Event().wait()
        if not await delivery.flush(_PEER_PATIENCE):
            raise DetectorError("the recording has ended, but Alertmanager has not accepted every alert")


async def _play(settings: Settings, path: Path, speed: float | None, shard: Shard, delivery: Delivery) -> None:
    origin: tuple[float, float] | None = None
    keeping_up = True

    async def deliver(*, save: bool = False) -> None:
        nonlocal keeping_up
        # Each change goes out before the next, or a peer would hear only how the story ends.
        if await shard.settle(save=save) and keeping_up:
            keeping_up = await delivery.flush(_PEER_PATIENCE)
        await asyncio.sleep(0)

    span = min(_SLICE_SECONDS, speed / 10) if speed else _SLICE_SECONDS
    for batch in _slices(islice(read_recording(path), shard.offset, None), span):
        origin = origin or (time.monotonic(), batch[0].time)
        # Across a quiet stretch, alerts fire and resolve too.
        for engine in shard.engines if len(shard.engines) == 1 and not batch[0].run else ():
            while (step := engine.now + _QUIET_STEP) < batch[0].time and (engine.firing() or engine.pending()):
                await asyncio.sleep(origin[0] + (step - origin[1]) / speed - time.monotonic() if speed else 0)
                await run_in_engine_thread(functools.partial(shard.advance, engine.cluster, step))
                await deliver()
        if speed:
            await asyncio.sleep(origin[0] + (batch[0].time - origin[1]) / speed - time.monotonic())
        for observation in batch if settings.cluster else ():
            observation.cluster = settings.cluster
        shard.offset = (shard.offset or 0) + len(batch)  # first, as a turn is finished even if this is cancelled
        await run_in_engine_thread(functools.partial(shard.feed, batch))
        await deliver()
    if not shard.offset:
        raise DetectorError(f"{path}: it holds no observations")
    await run_in_engine_thread(shard.finish)
    await deliver(save=True)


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
    """By its first observation, so that the same recording is known again when it has been moved, or has grown."""
    first = next(read_recording(path), None)
    opening = first and (first.time, first.run, first.fact.kind, getattr(first.fact, "name", ""))
    return f"recording {hashlib.blake2s(repr(opening).encode(), digest_size=6).hexdigest()}"
