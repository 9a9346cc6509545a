"""Converts the tables that each learner kept for itself, up to state version 2, into baselines.

Rows that were stored as arrays are unpacked here in the order of their fields. Fields were only ever added at the end.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from statistics import NormalDist
from typing import Any

from detector.config.values import DAY, HOUR, MINUTE
from detector.engine.base.findings import NOTICE
from detector.engine.base.keys import namespace_key
from detector.engine.base.tables import Tables, UnreadableState, decode_chunk
from detector.engine.learners import budget, job_runs, lifecycles, missing_events, novelty, object_growth
from detector.engine.learners.rates import series
from detector.engine.model.baselines import Design, History
from detector.engine.model.habits.paces import START

Row = Any
Converted = Iterator[tuple[str, str, Any]]  # a table, a key and a row

_ACCOUNTS = ("spike", "wording", "pace", "silence", "pile", "run")


def with_baselines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Yields the chunks with the old tables converted. Those come first, as any change to their result is later."""
    old_chunks: list[bytes] = []
    others: list[bytes] = []
    for chunk in chunks:
        (old_chunks if decode_chunk(chunk).table in _OLD_TABLES else others).append(chunk)
    old, new, tables = Tables(old_chunks), Tables(), defaultdict[str, dict[str, Any]](dict)
    try:
        for table, key, row in _converted(old):
            tables[table][key] = row
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        raise UnreadableState(f"a row of what an earlier release learned is damaged: {error!r}") from None
    for table, rows in tables.items():
        new.open(table, object).rows.update(rows)
    yield from new.chunks(whole=True)
    yield from others


def _converted(old: Tables) -> Converted:
    for table, convert in _CONVERSIONS.items():
        for key, row in old.open(table, object).rows.items():
            yield from convert(key, row)
    for name in _ACCOUNTS:
        for row in old.open(f"{name}-budget", object).rows.values():
            yield _scores(name, row)
    peaks = old.open("rate-peaks", object).rows
    for key, row in old.open("plots", object).rows.items():
        yield "stories", key, _told(row, peaks.get(key.removeprefix("EventRateAnomaly|")))


def _history(design: Design, key: str, began: float, last: float, values: Iterable[float], **more: Any) -> Any:
    kept = [round(value) for value in values][-design.length - bool(design.period) :]
    fields: Row = {"first": began, "learned": len(kept), "latest": kept[-1]} | more
    return design.table, key, History(began=began, last=last, values=kept, **fields)


def _unpacked(byte: int) -> float:
    """Returns a count that was kept in a byte, as ten steps for each doubling."""
    return float(2 ** (byte / 10) - 1)


def _rates(key: str, row: Row) -> Converted:
    began, window, recent, spikes, surges, count, assumed, _, burst, last_burst, *_ = row
    last, first = window * series.WINDOW, (window - len(recent) + assumed) * series.WINDOW
    yield _history(series.WINDOWS, key, began, last, [*map(_unpacked, recent), count], first=first)
    # A surge was an hour's average, which two hours' never passes.
    for design, (peaks, peak, _), unit in ((series.SPIKES, spikes, 1), (series.SURGES, surges, series.Form().surge)):
        yield _history(design, key, began, last, [unit * _unpacked(each) for each in (*peaks.lstrip(b"\0"), peak)])
    if burst is not None:
        yield "bursts", key, [*burst, last_burst, count]
    elif last_burst:
        ended = min(last_burst, last - series.WINDOW - 1)  # so that it cannot be taken to go on
        yield "bursts", key, [ended, False, None, series.FLOOR, series.FLOOR, ended]


def _rates_of_0_1_0(key: str, row: Row) -> Converted:
    (window, (weight, mean, deviation), count, hour, ring, seasonal, bursts, high_since), (_, days, *_) = row[:2]
    peaks = dict.fromkeys(range(hour - series.SPIKES.length, hour + 1), 0.0)
    for each in list(peaks)[-len(ring) :]:
        peaks[each] = _unpacked(ring[each % len(ring)])
    for when, size in bursts:
        if (each := int(when // HOUR)) in peaks:
            peaks[each] = max(peaks[each], size)
    # Windows whose square roots have the mean and the spread that were learned stand for the last three hours.
    low, typical, high = (max(0.0, mean + sign * deviation) ** 2 for sign in (-1, 0, 1))
    recent = ([low, typical, high] * (series.WINDOWS.length // 3))[-max(1, round(weight)) :]
    began, last = hour * HOUR - (len(days) - 1) * DAY, window * series.WINDOW
    yield _history(series.WINDOWS, key, began, last, [*recent, count], first=last - len(recent) * series.WINDOW)
    yield _history(series.SPIKES, key, began, hour * HOUR, peaks.values())
    # Its half-hour averages were of another kind. None was above its highest window, so those stand for both.
    yield _history(series.SURGES, key, began, hour * HOUR, [series.Form().surge * peak for peak in peaks.values()])
    if high_since is not None:
        usual = max(high, seasonal, series.FLOOR)
        yield "bursts", key, [high_since, False, typical, usual, 2 * usual, last + series.WINDOW, count]


def _wordings(reason: str, row: Row) -> Converted:
    for wording, day in row:
        yield _history(novelty.WORDINGS, novelty.wording_key(reason, wording), day * DAY, day * DAY, [1])


def _durations(key: str, row: Row) -> Converted:
    """Yields times, of no moment, whose logarithms have the mean and the deviation that were kept."""
    (_, mean, deviation), samples, last, _, slow, slow_since, *_ = row
    phase, _, workload = key.partition("|")
    design = START if phase == "become ready" else lifecycles.STOP
    if count := min(samples, design.length):
        # The extremes come first, and so are the first to be replaced.
        scores = sorted((NormalDist().inv_cdf((index + 0.5) / count) for index in range(count)), key=abs, reverse=True)
        yield _history(design, workload, last, last, [math.exp(mean + deviation * score) for score in scores])
    if slow or slow_since:
        yield "slow-pods", key, [slow or {}, slow_since]


def _stream(name: str, row: Row) -> Converted:
    began, last, gaps, latest_gaps, sources, missed, reported, *_ = row
    namespace, _, reason = name.partition("/")
    key = f"{namespace_key(namespace)}|{reason}"
    yield _history(missing_events.GAPS, key, began, last, gaps.lstrip(b"\0") or [1])
    yield _history(missing_events.LATEST_GAPS, key, began, last, latest_gaps or [1])
    yield "sources", key, [sources, missed, reported, max(5, *latest_gaps, 0) * MINUTE if reported else None]


def _pile(name: str, row: Row) -> Converted:
    counts, day, peaks, usual_most, reported, _, span, step, *_ = row
    namespace, _, kind = name.partition("/")
    key, last = f"{namespace_key(namespace)}|{kind}", day * DAY if step is None else step * object_growth.STEP
    yield _history(object_growth.COUNTS, key, last, last, counts)
    yield _history(object_growth.PEAKS, key, last, max(last, day * DAY), peaks, latest=counts[-1])
    if reported is not None:
        yield "growths", key, [reported, span, usual_most]


def _job_runs(key: str, row: Row) -> Converted:
    began, runs, longest, _, overruns, *_ = row
    for design, each in ((job_runs.RUNS, runs), (job_runs.OVERRUNS, overruns)):
        if each:
            times, seconds = zip(*each[-design.length :], strict=True)
            yield _history(design, key, began, times[-1], seconds, times=list(times))
    today = max(longest)
    days = range(today - job_runs.LONGEST_RUNS.length, today + 1)
    yield _history(job_runs.LONGEST_RUNS, key, began, runs[-1][0], [longest.get(day, 0) for day in days])


def _scores(account: str, row: Row) -> Any:
    """Returns the near misses, which were kept as 40 times their logarithm."""
    peaks, last = [peak * budget.PER_E_FOLD / 40 for peak in row["peaks"]], row["hour"] * HOUR
    return _history(budget.SCORES, account, last, last, [*peaks, 0])


def _told(kept: Row, peak: Row | None) -> Row:
    """Returns an alert's plot as a story. Only a burst's words were kept with it, and the others are told anew."""
    plot = kept["plot"]
    points = [[time - kept["stepped"], *rest] for time, *rest in plot["points"]]
    finding = peak["finding"] if peak else {"problem": "", "since": None}
    story = {"finding": finding, "plot": plot | {"points": points}, "sizes": {}, "speakers": []}
    size, stands_for = (peak["excess"], series.WINDOW + 1) if peak else (0.0, NOTICE)
    return kept | {"until": kept["last"] + stands_for, "topic": "", "size": size, "story": story}


_CONVERSIONS = {
    "series": _rates_of_0_1_0,
    "rates": _rates,
    "shapes": _wordings,
    "paces": _durations,
    "streams": _stream,
    "piles": _pile,
    "job-runs": _job_runs,
}
_OLD_TABLES = {*_CONVERSIONS, "plots", "rate-peaks", *(f"{name}-budget" for name in _ACCOUNTS)}
