"""Scores models of an event rate on the Numenta Anomaly Benchmark: python load-tests/nab.py FOLDER [--only NAME]

FOLDER holds series of counts in five minutes, as NAB's CSV files, and `windows.json` with their labelled windows.
Each model has a grid of settings. Each series is left out in turn, and scored with the settings that did best on the
others, so no score comes from settings that were chosen on its own series.
"""

import argparse
import csv
import itertools
import json
import math
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import rivals
from river import stats

from detector.config.values import HOUR
from detector.engine.base.tables import Tables
from detector.engine.learners import budget
from detector.engine.learners.rates import series as model

_FALSE_ALARM = 0.11  # NAB's standard profile, in which a window that is hit at once earns 1 and a missed one costs 1
_LEAST_FACTORS = (1.05, 1.15, 1.3, 1.5, 2.0)


class Labelled(NamedTuple):
    began: float
    counts: list
    windows: list  # (first row, last row)


class Result(NamedTuple):
    points: float = 0.0
    hits: int = 0
    windows: int = 0
    false_alarms: int = 0

    @property
    def score(self):
        """0 for a detector that never fires, and 100 for a perfect one."""
        return 100 * (self.points + self.windows) / (2 * self.windows)


def total(results):
    return Result(*map(sum, zip(*results, strict=True)))


def read(folder):
    for name, spans in json.loads((folder / "windows.json").read_text()).items():
        rows = list(csv.reader((folder / name).read_text().splitlines()))[1:]
        row_of = {stamp: row for row, (stamp, _) in enumerate(rows)}
        windows = [(row_of[first[:19]], row_of[last[:19]]) for first, last in spans]
        began = datetime.fromisoformat(rows[0][0]).replace(tzinfo=UTC).timestamp()
        yield Labelled(began, [round(float(value)) for _, value in rows], windows)


def _worth(position):
    """NAB's sigmoid. A window runs from -1 to 0."""
    return 2 / (1 + math.exp(5 * min(position, 100))) - 1


def result_of(alerts, series):
    probation = min(750, 0.15 * len(series.counts))
    hits, costs = {}, []
    for row in (row for row in alerts if row >= probation):
        begun = [window for window in series.windows if window[0] <= row]
        if not begun:
            costs.append(-_FALSE_ALARM)
            continue
        first, last = max(begun)
        if row <= last:
            hits.setdefault(first, _worth((row - last - 1) / (last - first + 1)) / _worth(-1))
        else:
            costs.append(_FALSE_ALARM * _worth((row - last) / (last - first)))
    missed = len(series.windows) - len(hits)
    return Result(sum(hits.values()) + sum(costs) - missed, len(hits), len(series.windows), len(costs))


def leave_one_out(results):
    """`results` has, for each choice of settings, the result on each series. Returns the sum, and the choices."""
    scored, choices = [], []
    for left_out in range(len(next(iter(results.values())))):
        others = {key: total(each[:left_out] + each[left_out + 1 :]).score for key, each in results.items()}
        choices.append(max(others, key=others.get))
        scored.append(results[choices[-1]][left_out])
    return total(scored), choices


def our_alerts(labelled, least=model.LEAST_FACTOR, series=None):
    """The detector's model and its budget, without the engine around them."""
    shared = budget.FalseAlertBudget(Tables(), per_week=1)
    account = shared.open("spike", least=least, at_first=model.FIRST_FACTOR)
    series, alerts, latest = series or model.Series.new(labelled.began, quiet_for=0), [], -math.inf
    for row, count in enumerate(labelled.counts):
        now = labelled.began + row * model.WINDOW
        shared.move_to(now)
        if count and series.evaluate(count, now, account if row >= 4 else None).burst:
            if row - latest > rivals.ONE_ALERT:
                alerts.append(row)
            latest = row
    return alerts


def ours(labelled):
    for surge, habit, least in itertools.product((6, 12, 24), (3, 4, 5, 6), _LEAST_FACTORS):
        with mock.patch.multiple(model, SURGE_WINDOWS=surge, _HOURS_FOR_A_HABIT=habit):
            settings = f"surge of {surge} windows, habit of {habit} hours, least factor {least}"
            yield settings, our_alerts(labelled, least)


class _OneQuantile(model.Series):
    """The detector's series, with one quantile of all its windows in place of the four."""

    statistic: stats.RollingQuantile | None = None

    def _move_to(self, now):
        window = int(now // model.WINDOW)
        if window > self.window:
            silent = window - self.window - 1
            for count in (self.count, *[0] * silent):
                self.statistic.update(count)
            self.window, self.count, self.recent_most = window, 0, self.statistic.get()
            if silent:
                self.burst = None

    def _usual_surge(self):
        return math.inf


def one_quantile(labelled):
    for share, least in itertools.product((0.99, 0.997, 0.999), _LEAST_FACTORS):
        series = _OneQuantile.new(labelled.began, quiet_for=0)
        series.statistic = stats.RollingQuantile(share, round(model.HOURS * HOUR / model.WINDOW))
        yield f"quantile {share}, least factor {least}", our_alerts(labelled, least, series)


def _of_counts(rival):
    return lambda labelled: rival(labelled.counts)


MODELS = {
    "Quantiles of the series' own past (the detector)": ours,
    "One `RollingQuantile`, with the detector's budget": one_quantile,
    **{name: _of_counts(rival) for name, rival in rivals.MODELS.items()},
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="", help="a part of a model's name")
    options = parser.parse_args()
    labelled = list(read(options.folder))
    print("| Model | Score | Windows hit | False alarms | Most often chosen |\n|---|---|---|---|---|")
    for name, candidates in MODELS.items():
        if options.only not in name:
            continue
        results = {}
        for series in labelled:
            for settings, alerts in candidates(series):
                results.setdefault(settings, []).append(result_of(alerts, series))
        result, choices = leave_one_out(results)
        hits, chosen = f"{result.hits} of {result.windows}", Counter(choices).most_common(1)[0][0]
        print(f"| {name} | {result.score:.0f} | {hits} | {result.false_alarms} | {chosen} |", flush=True)


if __name__ == "__main__":
    main()
