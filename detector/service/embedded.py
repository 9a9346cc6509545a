"""`detector run`: everything in one process."""

import asyncio
import contextlib
import functools
from collections.abc import AsyncIterator
from pathlib import Path

from detector.checkpoints.sqlite import open_store
from detector.config.settings import Settings
from detector.delivery import Delivery
from detector.engine.base.tables import UnreadableState
from detector.engine_thread import run_in_engine_thread
from detector.errors import DetectorError
from detector.service import lifecycle
from detector.service.shard import Shard
from detector.service.stores import cluster_source
from detector.tasks import first_of
from detector.transport.queue import Queue
from detector.web.access import Access
from detector.web.server import serving


@contextlib.asynccontextmanager
async def restored(settings: Settings, shard: Shard) -> AsyncIterator[None]:
    """Restores the shard from the state directory, if there is one, and saves it on cancellation."""
    with contextlib.ExitStack() as stack:
        try:
            if settings.state_dir:
                await shard.restore(stack.enter_context(open_store(Path(settings.state_dir))))
        except UnreadableState as error:
            raise DetectorError(
                f"cannot restore the state in {settings.state_dir}: {error}. "
                f"To start afresh: detector state reset --all --state-dir {settings.state_dir}"
            ) from None
        try:
            yield
        except asyncio.CancelledError:
            await shard.settle(save=True)
            raise


async def run_live(settings: Settings) -> None:
    from detector.watch.watcher import connect

    delivery = Delivery(settings)
    queue = Queue()

    def is_ready() -> bool:
        return delivery.mirror(watcher.cluster).blindness.was_evaluated and not delivery.is_impaired

    async def consume() -> None:
        while True:
            await run_in_engine_thread(functools.partial(shard.feed, await queue.take()))
            await shard.settle()

    async with connect(settings.kubernetes, settings.cluster, settings.custom_rules) as watcher:
        shard = Shard(settings, delivery, cluster_source(watcher.cluster))
        async with (
            serving(
                settings.listen, is_ready, lambda: shard.engines, access=Access(settings), silencer=delivery.silences
            ),
            lifecycle.delivering(delivery),
            restored(settings, shard),
        ):
            shard.expect(watcher.cluster)
            await first_of(watcher.run(queue.put), consume())
