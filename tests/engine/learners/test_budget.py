"""The one budget of false alerts."""

import random

import pytest

from detector.engine.base.tables import Tables
from detector.engine.learners.budget import FalseAlertBudget
from detector.engine.model.baselines import BaselineStore
from tests.scenario import HOUR

WEEK = 168


class Budget(FalseAlertBudget):
    def __init__(self, per_week):
        self.now = HOUR
        store = BaselineStore(Tables(), lambda: self.now, lambda key: False)
        store.progress.began = self.now
        super().__init__(store, per_week)


def false_alerts_a_week(per_week, *excesses):
    """For learners whose ratios have Pareto tails, over 20 weeks that follow four."""
    chance, budget = random.Random(1), Budget(per_week)
    accounts = [budget.open(str(index), least=1.1) for index in range(len(excesses))]
    alerts = [0] * len(accounts)
    for hour in range(1, 24 * WEEK):
        budget.now = hour * HOUR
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
    budget = Budget(1)
    account = budget.open("test", least=1.5)
    for hour in range(1, WEEK):
        budget.now = hour * HOUR
        account.note(10)
    assert account.factor == 1.5


@pytest.mark.parametrize("ratios", [(2, 10), (10, 2)])
def test_the_edge_of_an_anomaly_in_the_next_hour_is_no_near_miss(ratios):
    budget = Budget(1)
    account = budget.open("test", least=1.5)
    for hour in range(1, 2 * WEEK):
        budget.now = hour * HOUR
        account.note(ratios[hour % 24] if hour % 24 < 2 else 0)
    assert account.factor == 1.5
