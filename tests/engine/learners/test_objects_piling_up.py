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


@pytest.mark.parametrize(("an_hour", "hours"), [(12, 3.5), (60, 2.5)])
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


@pytest.mark.parametrize("every", [1.5, 2, 6, 24])
def test_a_leak_that_comes_in_batches_is_one_alert_that_lasts(every):
    lab = Days()
    pile = Pile(lab)
    pile.follow(30 * HOUR, lambda hours: 15)
    pile.follow(6 * every * HOUR, lambda hours: 15 + 30 * (1 + hours // every))
    (alert,) = lab.ever()
    assert lab.firing(PILE)
    assert "where at most 15 are usual" in alert.annotations["summary"]


def test_a_slow_leak_under_a_daily_peak_is_not_forgotten_each_evening():
    lab = Days()
    pile = Pile(lab)
    pile.follow(2 * DAY, lambda hours: daily_peak(hours) / 3)
    pile.follow(3 * DAY - 4 * HOUR, lambda hours: daily_peak(hours) / 3 + 6 * hours)
    assert lab.firing(PILE)


def test_a_pile_that_has_stopped_growing_resolves_for_good():
    lab = Days()
    pile = Pile(lab)
    pile.follow(30 * HOUR, lambda hours: 15)
    pile.follow(3 * DAY, lambda hours: 15 + 12 * min(hours, 30))
    assert (len(lab.ever()), lab.firing()) == (1, [])


def test_what_builds_up_all_day_and_is_cleaned_each_night_is_quiet():
    lab = Days()
    Pile(lab).follow(5 * DAY, lambda hours: 15 + 20 * (hours % 24 // 2))
    assert not lab.ever()


def test_a_new_nightly_cron_job_that_keeps_three_runs_is_quiet():
    def kept(hours):  # each run takes half an hour to make its hundred
        return 15 + sum(100 * min(1, max(0, 2 * (hours - begins))) for begins in (6, 30, 54))

    lab = Days()
    Pile(lab).follow(5 * DAY, kept)
    assert not lab.ever()


def test_a_sudden_pile_is_told_from_where_it_began():
    lab = Days()
    pile = Pile(lab)
    pile.follow(30 * HOUR, lambda hours: 3)
    pile.follow(3 * HOUR, lambda hours: 3 + 300 * hours)
    (alert,) = lab.firing()
    count = int(alert.annotations["summary"].partition(" has ")[2].split()[0])
    assert "where under 10 are usual" in alert.annotations["summary"]
    assert f"They have grown by {count - 3} in 4 hours" in alert.annotations["description"]


def test_the_plot_of_a_count_at_rest_shows_its_last_change_when_it_was():
    lab = Days()
    pile = Pile(lab)
    pile.follow(2 * HOUR, lambda hours: 12)
    changed = lab.now
    pile.follow(8 * HOUR, lambda hours: 30)
    (summary,) = lab.engine.learners.summaries("Namespace//shop")
    assert 0 <= min(point.time for point in summary.plot.points if point.seen == 30) - changed <= 15 * MINUTE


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


def test_a_first_weekend_has_no_more_patience_than_a_working_day():
    lab = Days(MONDAY - 2 * DAY)
    Pile(lab).follow(35 * HOUR, lambda hours: 12 + 12 * max(0, hours - 30))
    assert lab.firing(PILE)


@pytest.mark.parametrize("step", [200, 1000])
@pytest.mark.parametrize("hours_to_grow", [0.1, 1, 2.2])
def test_a_step_that_levels_off_is_quiet(hours_to_grow, step):
    lab = Days()
    pile = Pile(lab)
    pile.follow(30 * HOUR, lambda hours: 12)
    pile.follow(DAY, lambda hours: 12 + step * min(1, hours / hours_to_grow) + hours)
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
