"""Turns the budget of false alerts into a threshold, for all of a cluster's series together.

A ratio is what was seen over what is usual at most. Each hour has a highest ratio, across the cluster. The levels that
one hour in 5 and one in 20 pass give the slope of their tail, and the tail gives the level that chance will pass only
as often as the budget allows. More series make more near misses and so a higher level: a big cluster is no noisier
than a small one. Ranks are used, not means, so that the anomalies themselves hardly move it.
"""

import math

from msgspec import Struct

from detector.config.values import DAY, HOUR
from detector.engine.state.tables import Tables

_HOURS_A_WEEK = round(7 * DAY / HOUR)
_MEMORY_HOURS, _FEWEST_HOURS = 4 * _HOURS_A_WEEK, 40
_OFTEN, _SELDOM = 1 / 5, 1 / 20
_FAR_BEYOND = 1.2
_PER_E_FOLD = 40  # a ratio is kept in a byte, as this many times its logarithm


class _Hours(Struct, gc=False):
    peaks: bytes = b""  # the oldest first
    hour: int = 0
    peak: float = 0.0


class Budget:
    def __init__(self, tables: Tables, name: str, per_week: float, least_factor: float) -> None:
        """`least_factor` holds for a budget of one in two weeks, however tame the cluster is."""
        self._hours = tables.open(f"{name}-budget", _Hours).one(_Hours())
        self._per_hour, self._least = per_week / _HOURS_A_WEEK, 1 + (least_factor - 1) / (2 * per_week) ** 0.25
        self.factor = self._factor()  # how many times the usual most a value must be, to be reported

    def _factor(self) -> float:
        peaks = sorted(self._hours.peaks, reverse=True)
        least = self._least
        if len(peaks) < _FEWEST_HOURS:  # too few for a tail: stay well clear of all but the worst
            return max(least**2, least * math.exp(peaks[1] / _PER_E_FOLD) if len(peaks) > 1 else 0)
        often, seldom = (math.exp(peaks[int(len(peaks) * share)] / _PER_E_FOLD) for share in (_OFTEN, _SELDOM))
        slope = (seldom - often) / math.log(_OFTEN / _SELDOM)
        return float(max(least, seldom + slope * math.log(_SELDOM / self._per_hour)))

    def note(self, ratio: float, now: float) -> None:
        hours, hour = self._hours, int(now // HOUR)
        if hour != hours.hour:
            if 0 < hours.hour < hour:
                self._close(hour - hours.hour)
            hours.hour, hours.peak = hour, 0.0
        if ratio > hours.peak:
            hours.peak = ratio

    def _close(self, passed: int) -> None:
        # What was far beyond the threshold is left out, or a bad week would teach the cluster to expect the next.
        hours = self._hours
        score = min(255, round(_PER_E_FOLD * math.log(max(1.0, hours.peak))))
        latest = bytes([score]) if hours.peak < _FAR_BEYOND * self.factor else b""
        hours.peaks = (hours.peaks + latest + bytes(min(passed - 1, _MEMORY_HOURS)))[-_MEMORY_HOURS:]
        self.factor = self._factor()
