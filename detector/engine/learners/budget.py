"""Turns the cluster's one budget of false alerts into a threshold for each learner.

A learner measures a *ratio*: what it saw, over the most that is usual. It alerts when that passes its *factor*. An hour
in which the highest of its ratios, across the cluster, was above 1 is a *near miss*. How often near misses come, and by
how much they pass 1, say which factor chance will pass as often as the budget allows. More series make more near misses
and so a higher factor: a big cluster is no noisier than a small one.
"""

import math

from msgspec import Struct

from detector.config.values import DAY, HOUR
from detector.engine.base.tables import Tables
from detector.engine.learners.models import mean_with_prior

_HOURS_A_WEEK = round(7 * DAY / HOUR)
_MEMORY_HOURS = 8 * _HOURS_A_WEEK
_AIM = 0.4  # of the budget: a tail that is fitted to a few weeks is often too short, and the first days are noisier
_PER_E_FOLD = 40  # a ratio is kept in a byte, as this many times its logarithm
# A ratio this many times the factor was no chance, and is left out: else a bad week would teach us to expect the next.
_FAR_BEYOND = 1.5
_TAIL, _SHORTEST_TAIL = 0.03, 3  # of the hours: only the nearest misses say much about what is rarer still
# Until many near misses have been seen, they are taken to lie about 10% apart, so that a few anomalies deafen nothing.
_PRIOR_EXCESS, _PRIOR_WEIGHT = 0.1, 10


class _Hours(Struct, gc=False):
    peaks: bytes = b""  # each past hour's highest ratio, the oldest first
    hour: int = 0
    peak: float = 0.0  # of this hour
    last_peak: float = 0.0  # of the hour before


class Account:
    """One learner's part of the budget."""

    def __init__(self, hours: _Hours, least: float, at_first: float) -> None:
        self._hours, self._least, self._at_first = hours, least, at_first
        self.factor = least
        self._estimate()

    def note(self, ratio: float) -> None:
        if ratio > self._hours.peak:
            self._hours.peak = ratio

    def move_to(self, hour: int) -> None:
        hours = self._hours
        if 0 < hours.hour < hour:
            self._end_hour()
            idle = bytes(min(hour - hours.hour - 1, _MEMORY_HOURS))
            hours.peaks = (hours.peaks + idle)[-_MEMORY_HOURS:]
            hours.last_peak = 0.0 if idle else hours.peak
        hours.hour, hours.peak = hour, 0.0
        self._estimate()

    def _end_hour(self) -> None:
        """Adds the hour's highest ratio to the history.

        Of two hours in a row only the higher counts, since a burst that straddles them is one burst.
        """
        hours = self._hours
        if hours.peak <= hours.last_peak:
            hours.peaks += bytes(1)
            return
        is_near_miss = 1 < hours.peak < _FAR_BEYOND * self.factor
        latest = min(255, round(_PER_E_FOLD * math.log(hours.peak))) if is_near_miss else 0
        if hours.last_peak:
            hours.peaks = hours.peaks[:-1] + bytes(1)
        hours.peaks += bytes([latest])

    def _estimate(self) -> None:
        """Fits a Pareto tail: a ratio passes `base * r` in `near_misses * r ** (-1 / excess)` hours a week."""
        hours_seen = len(self._hours.peaks)
        # The earlier half was evaluated by models that knew less, and that missed more nearly than they now would.
        peaks = self._hours.peaks[hours_seen // 2 :]
        tail = max(_SHORTEST_TAIL, round(_TAIL * len(peaks)))
        *nearest, base = sorted(peaks + bytes(tail + 1), reverse=True)[: tail + 1]
        excesses = [(peak - base) / _PER_E_FOLD for peak in nearest if peak]
        self._base = math.exp(base / _PER_E_FOLD)
        self._near_misses = _HOURS_A_WEEK * len(excesses) / max(1, len(peaks))
        self._excess = mean_with_prior(excesses, _PRIOR_EXCESS, _PRIOR_WEIGHT)
        still_to_see = max(0.0, 1 - hours_seen / _HOURS_A_WEEK)
        self._lowest = max(self._least, self._at_first**still_to_see)

    @property
    def demand(self) -> float:
        """Returns the false alerts a week that the learner would raise at its lowest factor."""
        return float(self._near_misses * (self._lowest / self._base) ** (-1 / self._excess))

    def grant(self, per_week: float) -> None:
        if per_week >= self.demand:
            self.factor = self._lowest
        else:
            self.factor = self._base * (self._near_misses / per_week) ** self._excess


class FalseAlertBudget:
    def __init__(self, tables: Tables, per_week: float) -> None:
        self._tables, self._per_week = tables, per_week
        self._accounts: list[Account] = []
        self._hour = -1

    def open(self, name: str, *, least: float, at_first: float = 1.0) -> Account:
        """Returns a learner's account.

        `least` is the factor in the tamest cluster. Over the first week it comes down to that from `at_first`.
        """
        hours = self._tables.open(f"{name}-budget", _Hours).one(_Hours())
        # A tame cluster has no near misses to go by, and must still follow the setting: 16 times the budget takes the
        # square root.
        account = Account(hours, least ** min(self._per_week**-0.25, 10), at_first)
        self._accounts.append(account)
        self._hour = hours.hour if len(self._accounts) == 1 else self._hour
        self._share()
        return account

    def move_to(self, now: float) -> None:
        hour = int(now // HOUR)
        if hour != self._hour:
            self._hour = hour
            for account in self._accounts:
                account.move_to(hour)
            self._share()

    def _share(self) -> None:
        """Divides the budget into equal parts, and gives what one account has no use for to the others."""
        left = _AIM * self._per_week
        for served, account in enumerate(sorted(self._accounts, key=lambda account: account.demand)):
            part = min(account.demand, left / (len(self._accounts) - served))
            account.grant(part)
            left -= part
