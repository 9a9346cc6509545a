"""Engines work in a thread, so that a storm cannot stall Kafka's heartbeats, delivery or the health probes.

They are not safe for threads, and one core is all that Python would give them. So all work on them goes through one
thread, a piece at a time.
"""

import asyncio
import contextlib
import functools
import sys
import threading
import time
import traceback
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, NamedTuple, TypeVar

R = TypeVar("R")


class _Work(NamedTuple):
    began: float
    thread: int


_current: _Work | None = None

_Jobs = SimpleQueue[tuple[Callable[[], Any], "_Outcome"]]


class _Outcome(asyncio.Future[Any]):
    """A future that cannot be cancelled, so a task that waits for it is cancelled only once it is done."""

    def cancel(self, msg: object = None) -> bool:
        return False


async def run_in_engine_thread(work: Callable[[], R]) -> R:
    """Runs `work` in the engines' thread. Once begun it ends even if the caller is cancelled: no engine is half fed."""
    outcome = _Outcome()
    _jobs().put((work, outcome))
    result: R = await outcome
    return result


@functools.cache
def _jobs() -> _Jobs:
    """Starts the thread. An executor would take three futures for each piece of work, four times a second."""
    jobs = _Jobs()

    def serve() -> None:
        while True:
            _do(*jobs.get())

    threading.Thread(target=serve, name="engine", daemon=True).start()
    return jobs


def _do(work: Callable[[], Any], outcome: _Outcome) -> None:
    global _current
    _current = _Work(time.monotonic(), threading.get_ident())
    try:
        report = functools.partial(outcome.set_result, work())
    except BaseException as error:
        report = functools.partial(outcome.set_exception, error)
    _current = None
    with contextlib.suppress(RuntimeError):  # the loop has been closed
        outcome.get_loop().call_soon_threadsafe(report)


def busy_for() -> float:
    """Returns the seconds that the thread has spent on its current piece of work."""
    work = _current
    return time.monotonic() - work.began if work else 0.0


def stack() -> str:
    """Returns the thread's stack trace, or "" if it is idle."""
    work = _current
    return "".join(traceback.format_stack(sys._current_frames()[work.thread])) if work else ""
