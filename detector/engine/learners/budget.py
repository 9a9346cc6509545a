"""Turns the cluster's one budget of false alerts into a threshold for each learner.

A learner's *score* is what it saw, over the most that is usual. It alerts when that passes its *factor*. An hour in
which the highest of its scores, across the cluster, was above 1 is a *near miss*. How often near misses come, and by
how much they pass 1, say which factor chance will pass as often as the budget allows. More series make more near misses
and so a higher factor: a big cluster is no noisier than a small one.
"""

import math
from typing import NamedTuple

from detector.config.values import DAY, HOUR
from detector.engine.model.baselines import BaselineStore, Design

_HOURS_A_WEEK = round(7 * DAY / HOUR)
PER_E_FOLD = 100  # a score is kept as this many times its logarithm
SCORES = Design(table="scores", length=4 * _HOURS_A_WEEK, period=HOUR, idle=28 * DAY)  # by account

_AIM = 0.4  # of the budget: a tail that is fitted to a few weeks is often too short, and the first days are noisier
# A score this many times the factor was no chance, and is left out: else a bad week would teach us to expect the next.
_FAR_BEYOND, _NO_CHANCE = 1.5, 10_000
_TAIL, _SHORTEST_TAIL = 0.03, 3  # of the hours: only the nearest misses say much about what is rarer still
# Until many near misses have been seen, they are taken to lie about 10% apart, so that a few anomalies deafen nothing.
_PRIOR_EXCESS, _PRIOR_WEIGHT = 0.1, 10


class _Tail(NamedTuple):
    """A Pareto tail: a score passes `base * r` in `near_misses * r ** (-1 / excess)` hours a week."""

    base: float
    near_misses: float
    excess: float

    @classmethod
    def of(cls, peaks: list[int], hours: int) -> "_Tail":
        """Fits the tail to each hour's highest score. A burst that lasts for hours counts once, at its highest."""
        triples = zip([0, *peaks], peaks, peaks[1:], strict=False)
        misses = [peak for before, peak, after in triples if before < peak >= after and peak < _NO_CHANCE]
        size = max(_SHORTEST_TAIL, round(_TAIL * hours))
        *nearest, base = sorted(misses + [0] * (size + 1), reverse=True)[: size + 1]
        excesses = [(peak - base) / PER_E_FOLD for peak in nearest if peak]
        excess = (sum(excesses) + _PRIOR_EXCESS * _PRIOR_WEIGHT) / (len(excesses) + _PRIOR_WEIGHT)
        return cls(math.exp(base / PER_E_FOLD), _HOURS_A_WEEK * len(excesses) / hours, excess)

    def alerts_at(self, factor: float) -> float:
        return float(self.near_misses * (factor / self.base) ** (-1 / self.excess))

    def factor_for(self, per_week: float) -> float:
        return float(self.base * (self.near_misses / per_week) ** self.excess)


class FalseAlertBudget:
    def __init__(self, store: BaselineStore, per_week: float) -> None:
        self._store, self._scores, self.per_week = store, store.open(SCORES), per_week
        self._least: dict[str, float] = {}  # by account
        self._factors: dict[str, float] = {}
        self._hour = -1.0  # that the factors are of

    def open(self, name: str, *, least: float) -> "Account":
        """Returns a learner's account. `least` is its factor in the tamest cluster."""
        # A tame cluster has no near misses to go by, and must still follow the setting: 16 times the budget takes the
        # square root.
        self._least[name] = least ** min(self.per_week**-0.25, 10)
        return Account(self, name)

    def note(self, name: str, score: float) -> None:
        is_chance = score < _FAR_BEYOND * self.factor(name)
        self._scores.learn_one(name, PER_E_FOLD * math.log(score) if is_chance else _NO_CHANCE)

    def factor(self, name: str) -> float:
        if (hour := self._store.now // HOUR) != self._hour:
            self._hour = hour
            self._share()
        return self._factors[name]

    def _share(self) -> None:
        """Divides the budget into equal parts, and gives what one account has no use for to the others."""
        # The earlier half was scored by models that knew less, and that missed more nearly than they now would.
        began = self._store.progress.began or self._store.now
        hours = min(max(2, int(self._hour - began // HOUR) // 2), SCORES.length)
        tails = {name: _Tail.of(self._scores.values(name)[-hours:], hours) for name in self._least}
        demands = sorted((tails[name].alerts_at(least), name) for name, least in self._least.items())
        left = _AIM * self.per_week
        for served, (demand, name) in enumerate(demands):
            part = min(demand, left / (len(demands) - served))
            self._factors[name] = self._least[name] if part == demand else tails[name].factor_for(part)
            left -= part


class Account(NamedTuple):
    """One learner's part of the budget."""

    budget: FalseAlertBudget
    name: str

    @property
    def factor(self) -> float:
        return self.budget.factor(self.name)

    def note(self, score: float) -> None:
        if score > 1:
            self.budget.note(self.name, score)
