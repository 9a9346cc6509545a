"""Scores models of an event rate on the Numenta Anomaly Benchmark: python load-tests/nab.py FOLDER [--only NAME]

FOLDER holds series of counts in five minutes, as NAB's CSV files, and `windows.json` with their labelled windows.
Each model has a grid of settings. Each series is left out in turn, and scored with the settings that did best on the
others, so no score comes from settings that were chosen on its own series. The detector's grid is of its additions to
the 14-day maximum, and is scored again without each.

With `--shapes SEED` in place of FOLDER, the detector as it is shipped is scored on the made-up series of shapes.py.
"""

import argparse
import csv
import itertools
import json
import math
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import rivals
import shapes
from shapes import Labelled

from detector.engine.base.tables import Tables
from detector.engine.learners.budget import FalseAlertBudget
from detector.engine.learners.rates.series import WINDOW, WINDOWS, Form, Series
from detector.engine.model.baselines import BaselineStore

_FALSE_ALARM = 0.11  # NAB's standard profile, in which a window that is hit at once earns 1 and a missed one costs 1
_FORMS = [
    Form(rank, surge, *time_of_day, chance)
    for rank, surge, time_of_day, chance in itertools.product(
        (1, 2, 3), (0, 6, 12, 24), ((False, 0), (True, 4)), (False, True)
    )
]
_WITHOUT = {
    "a lower rank": {"rank": 1},
    "surges": {"surge": 0},
    "the time of day": {"schedule": False, "habit": 0},
    "chance": {"chance": False},
}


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


def our_alerts(labelled, form):
    """Returns the rows at which the detector's model alerts, with its budget but without the engine around it."""
    clock, tables = SimpleNamespace(now=labelled.began), Tables()
    store = BaselineStore(tables, lambda: clock.now, lambda key: False)
    store.progress.began = labelled.began
    series, alerts = Series(store, tables, FalseAlertBudget(store, per_week=1).open("spike", least=1), form), []
    for row, count in enumerate(labelled.counts):
        clock.now = labelled.began + row * WINDOW
        if count:
            series.learn_one("series", count)
            burst = series.burst("series", count, may_be_a_cycle=True) if store.age >= WINDOWS.warm_up else None
            if burst is not None and burst.since == clock.now:
                alerts.append(row)
    return alerts


def _print_row(name, result, remark=""):
    print(
        f"| {name} | {result.score:.0f} | {result.hits} of {result.windows} | {result.false_alarms} | {remark} |",
        flush=True,
    )


def _print_left_out(name, results):
    result, choices = leave_one_out(results)
    _print_row(name, result, "; ".join(f"{times} times {choice}" for choice, times in Counter(choices).most_common()))


def compare_on_nab(folder, only):
    labelled = list(read(folder))
    if only in "The detector":
        results = {form: [result_of(our_alerts(series, form), series) for series in labelled] for form in _FORMS}
        _print_left_out("The detector", results)
        for name, off in _WITHOUT.items():
            _print_left_out(
                f"Without {name}", {form: each for form, each in results.items() if form == form._replace(**off)}
            )
        _print_row("As shipped, with no series left out", total(results[Form()]), Form())
    for name, rival in rivals.MODELS.items():
        if only in name:
            results = {}
            for series in labelled:
                for settings, alerts in rival(series.counts):
                    results.setdefault(settings, []).append(result_of(alerts, series))
            _print_left_out(name, results)


def compare_on_shapes(seed):
    made_up = {shape: [shapes.series(shape, scale, seed) for scale in shapes.SCALES] for shape in shapes.SHAPES}
    every = [series for each in made_up.values() for series in each]

    def results(form, labelled):
        return total(result_of(our_alerts(series, form), series) for series in labelled)

    by_shape = {shape: results(Form(), each) for shape, each in made_up.items()}
    for shape, result in by_shape.items():
        _print_row(f"The detector: {shape}", result)
    _print_row("The detector", total(by_shape.values()))
    for name, off in _WITHOUT.items():
        _print_row(f"Without {name}", results(Form(**off), every))
    _print_row(rivals.BASELINE, total(result_of(rivals.new_maxima(series.counts), series) for series in every))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    data = parser.add_mutually_exclusive_group(required=True)
    data.add_argument("folder", type=Path, nargs="?")
    data.add_argument("--shapes", type=int, metavar="SEED")
    parser.add_argument("--only", default="", help="a part of a model's name")
    options = parser.parse_args()
    print("| Model | Score | Windows hit | False alarms | Settings |\n|---|---|---|---|---|")
    if options.folder:
        compare_on_nab(options.folder, options.only)
    else:
        compare_on_shapes(options.shapes)


if __name__ == "__main__":
    main()
