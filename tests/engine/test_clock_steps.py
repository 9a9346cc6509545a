"""When the API server's clock jumps, no time has passed."""

import pytest

from detector.observations.facts import Heartbeat, Observation
from tests.scenario import DAY, MINUTE, Scenario

STEPS = [DAY, 2 * MINUTE, -2 * MINUTE, -DAY]


def step(lab, seconds):
    lab.now += seconds
    lab.say(Heartbeat(clock_step=seconds))


@pytest.mark.parametrize("seconds", STEPS)
def test_a_wait_goes_on_from_where_it_was(seconds):
    lab = Scenario()
    lab.operator("dns", available=False)  # its wait is 5m, from the time in the object
    lab.wait(2 * MINUTE)
    step(lab, seconds)
    lab.wait(3 * MINUTE - 5)
    assert not lab.ever()
    lab.wait(10)
    assert len(lab.firing()) == 1


@pytest.mark.parametrize("seconds", STEPS)
def test_new_trouble_is_on_time(seconds):
    lab = Scenario()
    step(lab, seconds)
    lab.wait(5)
    lab.operator("dns", available=False)
    lab.wait(5 * MINUTE - 5)
    assert not lab.ever()
    lab.wait(10)
    assert len(lab.firing()) == 1


def test_a_time_from_a_clock_that_has_not_jumped_does_not_fire_early():
    lab = Scenario()
    right_time = lab.condition("Available", False)
    step(lab, DAY)
    lab.change(lab.operator("dns"), conditions=(right_time,))
    lab.wait(5 * MINUTE - 5)
    assert not lab.ever()


@pytest.mark.parametrize("seconds", STEPS)
def test_what_fires_goes_on_firing_and_its_start_moves_with_the_clock(seconds):
    lab = Scenario()
    lab.node("node-b", ready=False)
    lab.wait(2 * MINUTE)
    (before,) = lab.engine.take_changes()
    step(lab, seconds)
    lab.wait(MINUTE)
    (after,) = lab.engine.take_changes()
    assert (after.labels, after.starts_at, after.ends_at) == (before.labels, before.starts_at + seconds, None)
    assert lab.engine.incidents()[0].opened <= lab.now

    lab.node("node-b")
    lab.wait(2 * MINUTE)
    assert not lab.firing()


def test_a_step_that_is_delivered_twice_is_taken_once():
    lab = Scenario()
    lab.operator("dns", available=False)
    lab.wait(2 * MINUTE)
    step(lab, -2 * MINUTE)
    lab.say(Heartbeat(clock_step=-2 * MINUTE))
    lab.wait(3 * MINUTE - 5)
    assert not lab.ever()
    assert lab.engine.now == lab.now


def test_a_clock_that_was_set_back_while_no_watcher_ran_does_not_freeze_time():
    lab = Scenario()
    lab.engine.observe(Observation(lab.now, Heartbeat(), run="first"))
    lab.now -= 2 * MINUTE
    lab.engine.observe(Observation(lab.now, Heartbeat(), run="second"))
    assert lab.engine.now == lab.now
