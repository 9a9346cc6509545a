"""Turns the budget of false alerts into a threshold, for all of a cluster's series together.

A score is the logarithm of what was seen over what is usual at most. The highest score of each hour, across the
cluster, is taken to have an exponential tail (peaks over a threshold). How often it is positive, and by how much, gives
the level that chance will pass only as often as the budget allows. More series make more near misses and so a higher
level: a big cluster is no noisier than a small one.
"""

import math

from msgspec import Struct, field

from detector.config.values import DAY, HOUR
from detector.engine.learners.moments import Moments

_WEEK = 7 * DAY
_MEMORY_HOURS = 4 * _WEEK / HOUR
_LEAST_FACTOR = 2.0
_PRIOR_EXCESS, _PRIOR_WEIGHT = 0.35, 8.0


class Budget(Struct, gc=False):
    hour: int = 0
    peak: float = 0.0
    frequency: Moments = field(default_factory=lambda: Moments(12.0, 0.1))  # of hours with a positive score
    excess: Moments = field(default_factory=lambda: Moments(_PRIOR_WEIGHT, _PRIOR_EXCESS))

    def factor(self, per_week: float) -> float:
        """How many times the usual most a value must be, to be reported."""
        near_misses = self.frequency.mean * _WEEK / HOUR
        by_tail = math.exp(self.excess.mean * math.log(max(1.0, near_misses / per_week)))
        return max(by_tail, 1 + (_LEAST_FACTOR - 1) / per_week**0.25)

    def note(self, ratio: float, now: float, per_week: float) -> None:
        hour = int(now // HOUR)
        if hour != self.hour:
            if self.hour:
                self._close(hour - self.hour, per_week)
            self.hour, self.peak = hour, 0.0
        self.peak = max(self.peak, ratio)

    def _close(self, hours: int, per_week: float) -> None:
        # What was reported is left out, or a bad week would teach the cluster to expect the next.
        is_near_miss = 1 < self.peak < self.factor(per_week)
        if is_near_miss:
            self.excess.learn(math.log(self.peak), memory=200)
        self.frequency.learn(is_near_miss, memory=_MEMORY_HOURS)
        if hours > 1:
            self.frequency.learn(0, weight=hours - 1, memory=_MEMORY_HOURS)
