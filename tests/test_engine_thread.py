"""Work on the engines is never left half done."""

import asyncio
import threading

import pytest

from detector.engine_thread import busy_for, run_in_engine_thread


async def test_a_cancelled_caller_waits_for_its_work_to_end():
    may_end = threading.Event()
    caller = asyncio.create_task(run_in_engine_thread(lambda: may_end.wait(60)))
    while not busy_for():
        await asyncio.sleep(0.001)
    caller.cancel()
    for _ in range(10):
        await asyncio.sleep(0)
    has_waited = not caller.done()
    may_end.set()
    with pytest.raises(asyncio.CancelledError):
        await caller
    assert has_waited


async def test_a_failure_is_the_callers_and_the_thread_goes_on():
    with pytest.raises(ZeroDivisionError):
        await run_in_engine_thread(lambda: 1 / 0)
    assert await run_in_engine_thread(lambda: threading.current_thread().name) == "engine"
