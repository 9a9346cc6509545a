"""The watcher's clock."""

from email.utils import formatdate

import pytest

from detector.observations.facts import TICK
from detector.watch.clock import Clock


class Machine:
    """A watcher's clock, set from a server whose own says 1e9."""

    def __init__(self):
        self.elapsed = 0.0
        self.clock = Clock(lambda: self.elapsed)
        self.hear(1e9)

    def hear(self, time):
        self.clock.correct(formatdate(time, usegmt=True), asked=self.elapsed)


def test_time_is_the_api_servers_and_waits_out_a_small_correction():
    machine = Machine()
    assert 1e9 <= (first := machine.clock.now()) <= 1e9 + 1
    machine.hear(1e9 - 3)
    assert not machine.clock.has_stepped
    assert first < machine.clock.now() < first + 0.01
    machine.elapsed += 60
    assert machine.clock.now() == pytest.approx(1e9 + 57.5, abs=0.6)


@pytest.mark.parametrize("step", [-86400, -120, -20, 20, 86400])
def test_a_step_is_followed_in_full_once_it_is_taken_and_counted_once(step):
    machine = Machine()
    machine.hear(1e9 + step)
    machine.hear(1e9 + step)
    assert machine.clock.now() == pytest.approx(1e9, abs=1.1)
    assert machine.clock.take_step() == pytest.approx(step, abs=1.1)
    assert machine.clock.now() == pytest.approx(1e9 + step, abs=1.1)
    assert (machine.clock.has_stepped, machine.clock.set_back) == (False, pytest.approx(max(0, -step), abs=1.1))


def test_skipping_the_ends_of_ticks_never_takes_the_clock_further_than_the_next_one():
    elapsed = 0.0
    clock = Clock(lambda: elapsed)
    began = clock.now()
    for _ in range(1000):
        elapsed += clock.until_the_tick_is_ending() + 0.001
        before = clock.now()
        clock.skip_the_end_of_the_tick()
        clock.skip_the_end_of_the_tick()
        assert clock.now() // TICK == before // TICK + 1
        assert 0 < clock.now() - began - elapsed < 0.021
    elapsed += TICK / 2
    clock.skip_the_end_of_the_tick()
    assert clock.now() == pytest.approx(began + elapsed, abs=0.001)
