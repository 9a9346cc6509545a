"""The one budget of false alerts, and the statistics under the learners."""

import random
import statistics

import pytest

from detector.engine.base.tables import Tables
from detector.engine.learners.budget import FalseAlertBudget
from detector.engine.learners.models import Moments, reached
from tests.scenario import HOUR

WEEK = 168


def false_alerts_a_week(per_week, *excesses):
    """For learners whose ratios have Pareto tails, over 20 weeks that follow four."""
    chance, budget = random.Random(1), FalseAlertBudget(Tables(), per_week)
    accounts = [budget.open(str(index), least=1.1) for index in range(len(excesses))]
    alerts = [0] * len(accounts)
    for hour in range(1, 24 * WEEK):
        budget.move_to(hour * HOUR)
        for index, (account, excess) in enumerate(zip(accounts, excesses, strict=True)):
            ratio = chance.paretovariate(1 / excess) if excess and chance.random() < 0.2 else 0.5
            account.note(ratio)
            alerts[index] += hour > 4 * WEEK and ratio > account.factor
    return [count / 20 for count in alerts]


@pytest.mark.parametrize("per_week", [1, 4])
def test_noisy_learners_spend_one_budget_between_them(per_week):
    assert 0.4 * per_week < sum(false_alerts_a_week(per_week, 0.05, 0.1, 0.15)) < 1.3 * per_week


def test_a_very_heavy_tail_is_underrated_but_still_held_near_the_budget():
    assert sum(false_alerts_a_week(1, 0.1, 0.2, 0.3)) < 2.5  # of 100 near misses a week


def test_what_a_quiet_learner_does_not_need_goes_to_the_others():
    assert false_alerts_a_week(4, 0.2, 0, 0)[0] > 2 * false_alerts_a_week(4, 0.2, 0.2, 0.2)[0]


def test_anomalies_far_beyond_the_threshold_do_not_raise_it():
    budget = FalseAlertBudget(Tables(), 1)
    account = budget.open("test", least=1.5)
    for hour in range(1, WEEK):
        budget.move_to(hour * HOUR)
        account.note(10)
    assert account.factor == 1.5


@pytest.mark.parametrize("ratios", [(2, 10), (10, 2)])
def test_the_edge_of_an_anomaly_in_the_next_hour_is_no_near_miss(ratios):
    budget = FalseAlertBudget(Tables(), 1)
    account = budget.open("test", least=1.5)
    for hour in range(1, 2 * WEEK):
        budget.move_to(hour * HOUR)
        account.note(ratios[hour % 24] if hour % 24 < 2 else 0)
    assert account.factor == 1.5


def test_moments_are_the_mean_and_deviation_while_nothing_is_forgotten():
    chance, moments = random.Random(1), Moments()
    values = [chance.uniform(0, 1000) for _ in range(30)]
    for value in values:
        moments.learn(value, memory=1e12)
    assert (moments.mean, moments.deviation) == pytest.approx((statistics.fmean(values), statistics.pstdev(values)))


def test_the_level_reached_so_many_times():
    assert [reached([5, 0, 9, 7], times) for times in (1, 2, 3, 5)] == pytest.approx([9, 7, 5, 0])
