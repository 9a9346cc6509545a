"""How a long-running command starts and stops."""

import asyncio
import contextlib
import gc
import logging
import signal
from collections.abc import AsyncIterator, Coroutine
from typing import TYPE_CHECKING, Any

from detector.tasks import first_of, task_group

if TYPE_CHECKING:
    from detector.delivery import Delivery

log = logging.getLogger(__name__)

_FLUSH_TIMEOUT = 3.0  # seconds; well within the 30 that Kubernetes gives a pod to stop


def run_until_stopped(main: Coroutine[Any, Any, None]) -> None:
    """Runs `main` until SIGTERM or Ctrl-C cancels it. A second signal ends the process at once."""

    async def stop_requested() -> None:
        loop, requested = asyncio.get_running_loop(), asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, requested.set)
        await requested.wait()
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.remove_signal_handler(number)
            signal.signal(number, signal.SIG_DFL)
        log.info("stopping")

    # State is acyclic and long-lived: the collector would walk it again and again to find nothing.
    gc.freeze()
    gc.set_threshold(20_000, 20, 100)
    asyncio.run(first_of(stop_requested(), main))


@contextlib.asynccontextmanager
async def delivering(delivery: "Delivery") -> AsyncIterator[None]:
    """Runs delivery beside the body, and for a moment after its cancellation, so that the last changes go out."""
    async with task_group() as tasks:
        running = tasks.create_task(delivery.run())
        try:
            yield
        except asyncio.CancelledError:
            await delivery.flush(_FLUSH_TIMEOUT)
            raise
        running.cancel()
