"""Engines work in a thread, so that a storm cannot stall Kafka's heartbeats, delivery or the health probes.

They are not safe for threads, and one core is all that Python would give them. So all work on them goes through one
thread, a piece at a time.
"""

import asyncio
import sys
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

R = TypeVar("R")


class _Work(NamedTuple):
    began: float
    thread: int


_executor = ThreadPoolExecutor(1, "engine")
_current: _Work | None = None


async def run_in_engine_thread(work: Callable[[], R]) -> R:
    """Runs `work` in the engines' thread. Once begun it ends even if the caller is cancelled: no engine is half fed."""
    running = asyncio.get_running_loop().run_in_executor(_executor, _timed, work)
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        await asyncio.wait([running])
        raise


def _timed(work: Callable[[], R]) -> R:
    global _current
    _current = _Work(time.monotonic(), threading.get_ident())
    try:
        return work()
    finally:
        _current = None


def busy_for() -> float:
    """Returns the seconds that the thread has spent on its current piece of work."""
    work = _current
    return time.monotonic() - work.began if work else 0.0


def stack() -> str:
    """Returns the thread's stack trace, or "" if it is idle."""
    work = _current
    return "".join(traceback.format_stack(sys._current_frames()[work.thread])) if work else ""
