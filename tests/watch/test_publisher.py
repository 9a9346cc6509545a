"""Batches and heartbeats."""

import asyncio
import contextlib
import selectors

import pytest

from detector.observations.facts import TICK, Heartbeat, Pod
from detector.watch.clock import Clock
from detector.watch.publisher import Publisher
from detector.watch.tuning import DEFAULT_TUNING
from tests.watch.streams import Stream


@contextlib.asynccontextmanager
async def publishing(clock):
    batches = Stream()

    async def keep(batch):
        batches.append(batch)

    def describe(behind):
        return Heartbeat(unseen={"Pod": "behind"} if behind else {})

    publisher = Publisher(clock, "lab", 20, describe, keep, DEFAULT_TUNING.held_up)
    publisher.begin_run()
    beating = asyncio.create_task(publisher.beat())
    try:
        yield publisher, batches
    finally:
        beating.cancel()


async def test_changes_leave_together_with_a_heartbeat_that_is_past_their_tick():
    async with publishing(Clock()) as (publisher, batches):
        for number in range(50):
            await publisher.publish([(Pod(f"web-{number}"), False)])
            await asyncio.sleep(0)
        await batches.until(lambda: sum(map(len, batches)) > 51)
        changed = max(each.time for batch in batches for each in batch if each.fact.kind == "Pod")
        await batches.until(lambda: batches[-1][-1].time // TICK > changed // TICK)
    assert len(batches) <= 3
    assert batches[-1][-1].time - changed < 10  # and not at the regular heartbeat
    assert all(batch[-1].fact.kind == "Heartbeat" for batch in batches)


async def test_after_a_freeze_the_watcher_says_that_it_is_behind_before_any_record():
    frozen, real = 0, Clock().elapsed
    async with publishing(Clock(lambda: real() + frozen)) as (publisher, batches):
        await batches.until(lambda: batches)
        frozen = 30
        await publisher.publish([(Pod("web"), False)])
        await batches.until(lambda: len(batches) > 1)
    assert (batches[1][0].fact.unseen, batches[1][1].fact.name) == ({"Pod": "behind"}, "web")


class VirtualLoop(asyncio.SelectorEventLoop):
    """Jumps to each timer, and a millisecond past it as a real loop does."""

    now = 1.0

    def __init__(self):
        selector = selectors.DefaultSelector()
        selector.select = self._jump
        super().__init__(selector)

    def _jump(self, timeout):
        self.now += timeout and timeout + 0.001
        return []

    def time(self):
        return self.now


@pytest.mark.parametrize(
    ("together", "apart", "ticks_to_a_batch"),
    [(1, 0.2, 1), (1, 0.01, 2), (20, 0.01, 1)],
    ids=["a trickle", "steady churn", "a storm"],
)
@pytest.mark.parametrize("phase", [0.0, 0.03, 0.05, 0.12, 0.24])
def test_only_steady_churn_leaves_in_every_other_tick_and_no_change_waits_longer(
    together, apart, ticks_to_a_batch, phase
):
    async def play():
        loop, count = asyncio.get_running_loop(), 0
        clock = Clock(loop.time)
        clock.correct("Sat, 01 Jan 2000 00:00:00 GMT", asked=loop.time() + phase)
        async with publishing(clock) as (publisher, batches):
            while loop.time() < 21:
                await publisher.publish([(Pod(f"web-{count + each}"), False) for each in range(together)])
                count += together
                await asyncio.sleep(apart)
            await asyncio.sleep(2 * TICK)
        return batches, count

    with asyncio.Runner(loop_factory=VirtualLoop) as runner:
        batches, count = runner.run(play())
    assert Stream(each for batch in batches for each in batch).names("Pod") == [
        f"web-{number}" for number in range(count)
    ]
    assert len(batches) == pytest.approx(20 / TICK / ticks_to_a_batch, abs=3)
    for number, (first, *_, last, heartbeat) in enumerate(batch for batch in batches if len(batch) > 2):
        ticks = 2 if number < 2 else ticks_to_a_batch  # a storm that begins late in a tick looks like churn at first
        assert heartbeat.time // TICK > last.time // TICK
        assert heartbeat.time - first.time < ticks * TICK + 0.03
