"""ObjectsPilingUp."""

import math

import pytest

from detector.observations.facts import Condition, CustomResource, Job, Reference
from tests.engine.learners.helpers import MONDAY, Days, follow_advice
from tests.scenario import DAY, HOUR, MINUTE

PILE = "ObjectsPilingUp"


def job(lab):
    done = (Condition("Failed", "False"),)
    return Job(f"export-{lab.uid()}", "shop", lab.uid(), lab.now, owner=Reference("Exporter", "main"), conditions=done)


def order(lab):
    return CustomResource(f"order-{lab.uid()}", "shop", lab.uid(), lab.now, of="Order", group="example.com")


class Pile:
    def __init__(self, lab, make=job):
        self.lab, self.make, self.objects = lab, make, []

    def follow(self, seconds, size):
        """`size` gives their number from the hours that have passed."""
        lab, began = self.lab, self.lab.now

        def resize():
            wanted = round(size((lab.now - began) / HOUR))
            while len(self.objects) < wanted:
                self.objects.append(lab.say(self.make(lab)))
            while len(self.objects) > wanted:
                lab.delete(self.objects.pop(0))

        lab.wait(seconds, 10 * MINUTE, resize)


def daily_peak(hours):
    return 5 + 100 * math.exp(-(((hours % 24 - 14) / 4) ** 2))


@pytest.mark.parametrize(("make", "what"), [(job, "Job objects"), (order, "Order objects")])
def test_objects_that_keep_growing_alert_until_they_are_cleaned_up(make, what):
    lab = Days()
    pile = Pile(lab, make)
    pile.follow(30 * HOUR, lambda hours: 12)
    pile.follow(5 * HOUR, lambda hours: 12 + 12 * hours)
    (alert,) = lab.firing()
    assert f"has 70 {what} and they keep growing, where at most 12 are usual" in alert.annotations["summary"]
    points = lab.engine.learners.plot(alert).points
    assert points[0].seen < points[-1].high < points[-1].seen
    pile.follow(HOUR, lambda hours: 12)
    assert not lab.firing()


@pytest.mark.parametrize(("an_hour", "hours"), [(12, 3.5), (60, 2.5), (500, 1)])
def test_the_faster_a_pile_grows_the_sooner_it_alerts(an_hour, hours):
    lab = Days()
    pile = Pile(lab)
    pile.follow(30 * HOUR, lambda passed: 12)
    began = lab.now
    pile.follow((hours + 0.5) * HOUR, lambda passed: 12 + an_hour * passed)
    (alert,) = lab.firing()
    assert alert.starts_at - began == pytest.approx(hours * HOUR, abs=20 * MINUTE)


def test_a_slow_leak_does_not_carry_its_limit_along():
    lab = Days()
    Pile(lab).follow(4 * DAY, lambda hours: 30 + max(0, hours - 30))
    assert [alert.labels["alertname"] for alert in lab.ever()] == [PILE]


def test_a_daily_peak_is_quiet_and_a_leak_on_top_of_it_is_not():
    lab = Days()
    pile = Pile(lab)
    pile.follow(3 * DAY, daily_peak)
    assert not lab.ever()
    pile.follow(16 * HOUR, lambda hours: daily_peak(hours) + 15 * hours)
    assert lab.firing(PILE)


def test_a_first_monday_is_quiet():
    lab = Days(MONDAY - 2 * DAY)
    Pile(lab).follow(4 * DAY, lambda hours: 12 if hours < 48 else daily_peak(hours))
    assert not lab.ever()


def test_a_huge_pile_alerts_even_on_a_first_monday():
    lab = Days(MONDAY - 2 * DAY)
    Pile(lab).follow(60 * HOUR, lambda hours: 12 + 300 * max(0, hours - 57))
    assert lab.firing(PILE)


@pytest.mark.parametrize("hours_to_grow", [0.1, 1, 2])
def test_a_step_that_levels_off_is_quiet(hours_to_grow):
    lab = Days()
    pile = Pile(lab)
    pile.follow(30 * HOUR, lambda hours: 12)
    pile.follow(DAY, lambda hours: 12 + 200 * min(1, hours / hours_to_grow) + hours)
    assert not lab.ever()


def test_an_expected_pile_is_quiet_until_it_has_doubled():
    lab = Days()
    pile = Pile(lab)
    pile.follow(30 * HOUR, lambda hours: 12)
    pile.follow(6 * HOUR, lambda hours: 12 + 12 * hours)
    follow_advice(lab, *lab.firing(), lab.shop)
    lab.restart()
    pile.follow(5 * HOUR, lambda hours: 84 + 12 * hours)
    assert not lab.firing()
    pile.follow(3 * HOUR, lambda hours: 144 + 12 * hours)
    assert lab.firing(PILE)
