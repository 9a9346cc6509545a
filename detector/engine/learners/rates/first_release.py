"""Carries over the series that the first release learned, which it kept in another form."""

from msgspec import Struct

from detector.config.values import DAY, HOUR
from detector.engine.base.tables import Table, Tables
from detector.engine.learners.models import Moments, packed
from detector.engine.learners.rates.series import (
    FIRST_FACTOR,
    FLOOR,
    HOURS,
    RECENT_WINDOWS,
    Burst,
    Series,
    Usual,
)


class _Baseline(Struct, gc=False, array_like=True):
    window: int
    recent: Moments  # of the count's square root
    count: float
    hour: int
    peaks: bytearray  # packed as now, as a ring of eight days
    seasonal: float
    bursts: list[tuple[float, int]]  # (when, how high), of the last fourteen days
    high_since: float | None


class _Surge(Struct, gc=False, array_like=True):
    window: int
    days: list[float]  # one for each day that it has seen, up to fifteen


class _Series(Struct, gc=False, array_like=True):
    baseline: _Baseline
    surge: _Surge


def carry_over(tables: Tables, series: Table[Series]) -> None:
    stored = tables.open("series", _Series)
    for key, old in list(stored.rows.items()):
        series.put(key, _converted(old))
        stored.drop(key)


def _converted(old: _Series) -> Series:
    baseline, recent = old.baseline, old.baseline.recent
    hours = range(baseline.hour - HOURS, baseline.hour + 1)
    peaks = dict.fromkeys(hours, 0)
    for hour in hours[-len(baseline.peaks) :]:
        peaks[hour] = baseline.peaks[hour % len(baseline.peaks)]
    for when, count in baseline.bursts:
        if (hour := int(when // HOUR)) in peaks:
            peaks[hour] = max(peaks[hour], packed(count))
    # Windows that have the mean and the spread which were learned stand for the last three hours.
    typical, high = recent.mean**2, (recent.mean + recent.deviation) ** 2
    low = max(0.0, recent.mean - recent.deviation) ** 2
    windows = bytes(map(packed, (low, typical, high))) * (RECENT_WINDOWS // 3)
    age = (len(old.surge.days) - 1) * DAY
    # Its half-hour averages were of another kind. None was above its highest window, so those stand for both.
    series = Series(
        baseline.hour * HOUR - age,
        baseline.window,
        windows[-max(1, round(recent.weight)) :],
        _usual(peaks, age),
        _usual(peaks, age),
    )
    series.count, series.recent_most = round(baseline.count), high
    if baseline.high_since is not None:
        usual = max(high, baseline.seasonal, FLOOR)
        series.burst = Burst(baseline.high_since, False, typical, usual, usual * FIRST_FACTOR)
    return series


def _usual(peaks: dict[int, int], age: float) -> Usual:
    *past, this_hour = peaks.values()
    usual = Usual(bytes(past), this_hour)
    usual.rebuild(age)
    return usual
