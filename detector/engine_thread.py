"""Engines work in a thread, so that a storm cannot stall Kafka's heartbeats, delivery or the health probes.

They are not safe for threads, and one core is all that Python would give them. So whoever feeds or reads them takes
a turn, and there is one turn at a time.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

R = TypeVar("R")

_thread = ThreadPoolExecutor(1, "engine")


async def run_in_engine_thread(work: Callable[[], R]) -> R:
    """Once begun, the work is finished even if the caller is cancelled, so that no engine is left half fed."""
    running = asyncio.get_running_loop().run_in_executor(_thread, work)
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        await asyncio.wait([running])
        raise
