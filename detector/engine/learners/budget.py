"""Turns the budget of false alerts into a threshold, for all of a cluster's series together.

A score is the logarithm of what was seen over what is usual at most. The highest score of each hour, across the
cluster, is taken to have an exponential tail (peaks over a threshold). How often it is positive, and by how much, gives
the level that chance will pass only as often as the budget allows. More series make more near misses and so a higher
level: a big cluster is no noisier than a small one.
"""

import math

from msgspec import Struct

from detector.config.values import DAY, HOUR
from detector.engine.learners.moments import Moments
from detector.engine.tables import Tables

_HOURS_A_WEEK = 7 * DAY / HOUR
_MEMORY_HOURS, _MEMORY_MISSES = 4 * _HOURS_A_WEEK, 200


class _Tail(Struct, gc=False):
    frequency: Moments  # of hours with a near miss
    excess: Moments  # their scores
    hour: int = 0
    peak: float = 0.0


class Budget:
    def __init__(self, tables: Tables, name: str, per_week: float, least_factor: float) -> None:
        """`least_factor` holds for a budget of about one a week, however tame the cluster is."""
        prior = _Tail(Moments(12.0, 0.1), Moments(8.0, math.log(least_factor) / 2))
        self._tail = tables.open(f"{name}-budget", _Tail).one(prior)
        self._per_week, self._least = per_week, 1 + (least_factor - 1) / (2 * per_week) ** 0.25
        self.factor = self._factor()  # how many times the usual most a value must be, to be reported

    def _factor(self) -> float:
        near_misses = self._tail.frequency.mean * _HOURS_A_WEEK
        return max(self._least, math.exp(self._tail.excess.mean * math.log(max(1.0, near_misses / self._per_week))))

    def note(self, ratio: float, now: float) -> None:
        tail, hour = self._tail, int(now // HOUR)
        if hour != tail.hour:
            if tail.hour:
                self._learn(hour - tail.hour)
            tail.hour, tail.peak = hour, 0.0
        if ratio > tail.peak:
            tail.peak = ratio

    def _learn(self, hours: int) -> None:
        # What was reported is left out, or a bad week would teach the cluster to expect the next.
        tail = self._tail
        is_near_miss = 1 < tail.peak < self.factor
        if is_near_miss:
            tail.excess.learn(math.log(tail.peak), memory=_MEMORY_MISSES)
        tail.frequency.learn(is_near_miss, memory=_MEMORY_HOURS)
        if hours > 1:
            tail.frequency.learn(0, weight=hours - 1, memory=_MEMORY_HOURS)
        self.factor = self._factor()
