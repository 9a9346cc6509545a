"""The store of what has been learned."""

import random

import numpy
import pytest
from msgspec.structs import replace

from detector.engine.base.tables import Tables
from detector.engine.model import baselines
from detector.engine.model.baselines import BaselineStore, Design
from tests.scenario import DAY, HOUR, MINUTE

DURATIONS = Design(table="durations", length=10, idle=30 * DAY, share=0.9, least_values=3)
HOURS = Design(table="hours", length=72, idle=30 * DAY, period=HOUR)
WEB = "Deployment/shop/web|start"


class Lab:
    def __init__(self, design, chunks=(), now=1000 * DAY):
        self.now, self.missing, self.tables = now, set(), Tables(chunks)
        self.store = BaselineStore(self.tables, lambda: self.now, self.missing.__contains__)
        self.store.progress.began = 1000 * DAY
        self.baselines = self.store.open(design)

    def learn(self, *values, every=HOUR, key=WEB):
        for value in values:
            self.baselines.learn_one(key, value)
            self.now += every


def test_a_value_is_scored_against_the_usual_most_once_the_key_is_warm():
    lab = Lab(DURATIONS)
    lab.learn(10, 10)
    assert (lab.baselines.score_one(WEB, 50), lab.baselines.warm_up) == (0, 2 / 3)
    lab.learn(10)
    assert (lab.baselines.score_one(WEB, 50), lab.baselines.warm_up) == (5, 1)
    assert lab.baselines.score_one("Deployment/shop/other", 50) == 0


def test_a_design_may_wait_for_time_too():
    lab = Lab(replace(DURATIONS, warm_up=DAY))
    lab.learn(*[10] * 12)
    assert (lab.baselines.score_one(WEB, 50), lab.baselines.warm_up) == (0, 0.5)
    lab.now += 12 * HOUR
    assert lab.baselines.score_one(WEB, 50) == 5


def test_a_period_has_its_highest_value_and_is_learned_when_it_has_ended():
    lab = Lab(HOURS)
    lab.learn(3, 9, 4, every=MINUTE)
    assert lab.baselines.values(WEB) == []
    lab.now += 3 * HOUR
    assert (lab.baselines.values(WEB), lab.baselines.usual_most(WEB)) == ([9, 0, 0], 9)
    assert lab.baselines.samples(WEB)[0] == (1000 * DAY, 9)


def test_a_value_below_its_periods_peak_need_not_be_saved():
    lab = Lab(HOURS)
    for value, wait, is_saved in ((5, MINUTE, True), (4, MINUTE, False), (6, HOUR, True), (1, HOUR, True)):
        lab.tables.forget_changes()
        lab.baselines.learn_peak(WEB, value)
        assert any(WEB.encode() in chunk for chunk in lab.tables.chunks(whole=False)) == is_saved
        lab.now += wait
    assert lab.baselines.values(WEB) == [6, 1]


def test_a_level_holds_through_periods_without_a_value():
    lab = Lab(replace(HOURS, holds=True))
    lab.learn(9, 4, every=MINUTE)
    lab.now += 3 * HOUR
    assert lab.baselines.values(WEB) == [9, 4, 4]


def test_what_came_at_this_time_on_earlier_days():
    lab = Lab(HOURS)
    lab.learn(*range(50))
    assert lab.baselines.around_this_time(WEB) == [[25, 26, 27], [1, 2, 3]]


@pytest.mark.parametrize("design", [DURATIONS, HOURS, replace(HOURS, holds=True), replace(HOURS, padded=True)])
def test_live_models_and_restored_ones_give_the_quantile_of_the_history(design):
    chance, lab, chunks = random.Random(1), Lab(design), []
    for _ in range(400):
        lab.baselines.learn_one(WEB, chance.randrange(1000), at=chance.choice((None, None, lab.now - HOUR)))
        lab.now += chance.choice((MINUTE, MINUTE, HOUR, 5 * HOUR, 100 * HOUR))
        chunks += lab.tables.chunks(whole=False)
        if chance.random() < 0.5 and (values := lab.baselines.values(WEB)):
            restored = Lab(design, chunks[-2:], lab.now).baselines
            assert len(values) <= design.length
            assert lab.baselines.quantile(WEB, 0.7) == restored.quantile(WEB, 0.7)
            assert restored.quantile(WEB, 0.7) == pytest.approx(numpy.quantile(values, 0.7))


def test_a_model_is_built_once_and_not_before_it_is_asked(monkeypatch):
    lab, stats, built = Lab(DURATIONS), baselines._river_stats(), []
    monkeypatch.setattr(baselines, "_river_stats", lambda: built.append(1) or stats)
    lab.learn(*range(20))
    assert not built
    for value in range(20):
        lab.learn(value)
        lab.baselines.score_one(WEB, value)
    assert len(built) == 1


def test_a_full_table_refuses_new_keys_until_the_longest_idle_have_made_way():
    lab = Lab(replace(DURATIONS, most_keys=10))
    for number in range(10):
        lab.learn(1, key=f"Node//{number}")
    assert not lab.baselines.learn_one(WEB, 1)
    lab.now += DAY
    lab.store.sweep()
    assert lab.baselines.learn_one(WEB, 1)
    assert sorted(lab.baselines.histories) == [WEB, *(f"Node//{number}" for number in range(1, 10))]


@pytest.mark.parametrize(
    ("missing", "idle", "is_kept"),
    [("", 29 * DAY, True), ("", 31 * DAY, False), ("Deployment/shop/web", 0, True), ("Namespace//shop", HOUR, False)],
)
def test_what_is_idle_or_gone_is_forgotten(missing, idle, is_kept):
    lab = Lab(DURATIONS)
    lab.learn(1)
    lab.missing.add(missing)
    lab.now += idle
    lab.store.sweep()
    assert (WEB in lab.baselines.histories) == is_kept
