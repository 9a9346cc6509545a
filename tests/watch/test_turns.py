"""Lists leave the event loop to changes."""

import asyncio
import itertools

import pytest

from detector.watch.tuning import Tuning
from detector.watch.turns import Turns


async def test_however_many_kinds_are_listed_one_turn_is_decoded_between_two_passes_of_the_event_loop():
    decoded, published, decoded_at_each_pass = [], [], [0]
    turns = Turns(Tuning(list_turn=10, list_rest=0), clock=lambda: len(decoded))  # an object takes a second

    def page(kind):
        for number in range(25):
            decoded.append((kind, number))
            yield kind, number

    async def publish(changes):
        published.extend(changes)

    lists = asyncio.gather(*(turns.work_through(page(kind), publish, is_routine=True) for kind in "abcde"))
    while not lists.done():
        await asyncio.sleep(0)
        assert published == decoded  # or a change could come between an object's decoding and its record
        decoded_at_each_pass.append(len(decoded))
    assert sorted(published) == list(itertools.product("abcde", range(25)))
    assert max(after - before for before, after in itertools.pairwise(decoded_at_each_pass)) == 10


@pytest.mark.parametrize(("is_routine", "rested"), [(True, 3.0), (False, 0.003)])
async def test_routine_lists_together_keep_to_their_rate_and_a_first_list_does_not_wait(is_routine, rested):
    rests = []

    async def sleep(seconds):
        rests.append(seconds)

    turns = Turns(Tuning(routine_list_rate=100, list_rest=0.001), lambda: sum(rests), sleep)
    pages = [iter(range(100)) for _ in range(3)]
    await asyncio.gather(*(turns.work_through(page, asyncio.Queue().put, is_routine=is_routine) for page in pages))
    assert sum(rests) == pytest.approx(rested)


async def test_a_list_that_a_watch_waits_for_is_not_held_up_by_the_pace_of_a_routine_one():
    published, is_pacing = asyncio.Queue(), asyncio.Event()

    async def sleep(seconds):
        if seconds > 0:
            is_pacing.set()
            await asyncio.Event().wait()

    turns = Turns(Tuning(list_rest=0), lambda: 0.0, sleep)
    routine = asyncio.create_task(turns.work_through(iter(["routine"]), published.put, is_routine=True))
    await is_pacing.wait()
    await turns.work_through(iter(["needed"]), published.put, is_routine=False)
    routine.cancel()
    assert [published.get_nowait(), published.get_nowait()] == [["routine"], ["needed"]]
