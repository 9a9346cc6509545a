"""Judges one series of counts: for a spike, and for a surge."""

from typing import NamedTuple

from msgspec import Struct

from detector.engine.learners.baseline import NEW_LEVEL, Baseline
from detector.engine.learners.budget import Budget
from detector.engine.learners.surge import SURGE_FLOOR, Surge
from detector.engine.state.tables import Tables

FLOOR = 6  # events in a window; as far as alerts go, no series is usually quieter than this
_SPIKE_FACTOR, _SURGE_FACTOR = 1.7, 1.4


class Series(Struct, gc=False, array_like=True):
    baseline: Baseline
    surge: Surge

    @classmethod
    def quiet(cls, now: float, age: float) -> "Series":
        """One that has had next to nothing for `age`."""
        return cls(Baseline.quiet(now, age), Surge.quiet(now, age))


class Verdict(NamedTuple):
    """Counts are of events in a window."""

    seen: float
    expected: float
    limit: float
    since: float | None = None  # None while all is well
    is_surge: bool = False


class Judge:
    def __init__(self, tables: Tables, per_week: float) -> None:
        self._spikes = Budget(tables, "spike", per_week / 2, _SPIKE_FACTOR)
        self._surges = Budget(tables, "surge", per_week / 2, _SURGE_FACTOR)

    def weigh(self, series: Series, events: int, now: float, *, turnover: int, is_warm: bool) -> Verdict:
        """Judges the window that ends now, then learns it. Up to `turnover` events are never remarkable."""
        spike = self._spike(series.baseline, events, now, turnover, is_warm)
        surge = self._surge(series, events, now, max(SURGE_FLOOR, turnover))
        if spike.since is None:
            return surge or spike
        series.surge.since = now - NEW_LEVEL  # the level that a spike leaves behind is no news
        return spike

    def _spike(self, baseline: Baseline, events: int, now: float, turnover: int, is_warm: bool) -> Verdict:
        baseline.move_to(now)
        usual, expected, was_high = max(baseline.usual_most, FLOOR), baseline.expected, baseline.high_since is not None
        limit = max(usual * self._spikes.factor, turnover + FLOOR)
        if is_warm and not was_high and events > turnover + FLOOR:
            self._spikes.note(events / usual, now)
        # Once it is high it stays so down to half the limit, so that a burst near the limit is one alert.
        is_high = is_warm and events > (max(usual, limit / 2, turnover) if was_high else limit)
        baseline.learn(events, now, is_high=is_high, floor=max(FLOOR, turnover) if is_warm else events)
        return Verdict(events, expected, limit, baseline.high_since)

    def _surge(self, series: Series, events: int, now: float, floor: float) -> Verdict | None:
        surge = series.surge
        surge.learn(events, now)
        level = surge.level
        if level <= floor or (usual := surge.usual_most) is None or level <= (usual := max(usual, floor)):
            surge.since = None
            return None
        limit = usual * self._surges.factor
        if surge.since is None and events > max(usual, series.baseline.seasonal):  # else it fades, or this is its hour
            self._surges.note(level / usual, now)
            surge.since = now if level > limit else None
        if surge.since is None or now - surge.since >= NEW_LEVEL:
            return None
        return Verdict(level, usual, limit, surge.since, is_surge=True)
