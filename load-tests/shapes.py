"""Made-up series of counts in five minutes, of other shapes and scales than NAB's, with bursts planted in them."""

import math
import random
from typing import NamedTuple

_HOUR, _DAY = 12, 288  # in rows
_BEGAN = 1_767_571_200.0  # a Monday, at midnight UTC


class Labelled(NamedTuple):
    began: float
    counts: list
    windows: list  # (first row, last row)


def _working_week(row):
    day, hour = divmod(row / _HOUR, 24)
    return 0.2 + 2 * math.exp(-(((hour - 14) / 4) ** 2)) * (0.15 if day % 7 >= 5 else 1)


# Each gives a row's mean, as a multiple of the series' scale. None of this is an anomaly, though a first batch and a
# rise to a new level must look like one.
SHAPES = {
    "steady": lambda row, chance: 1,
    "working week": lambda row, chance: _working_week(row),
    "sparse": lambda row, chance: chance.random() < 0.02,
    "heavy tail": lambda row, chance: chance.lognormvariate(0, 0.5),
    "nightly batch": lambda row, chance: 30 if 3 * _HOUR - 1 <= row % _DAY <= 3 * _HOUR + 1 else 1,
    "weekly batch": lambda row, chance: 30 if 0 <= row % (7 * _DAY) - 4 * _DAY < 3 else 1,
    "level shifts": lambda row, chance: (1, 2, 0.5, 2)[row // (9 * _DAY) % 4],
    "dips": lambda row, chance: row % (5 * _DAY) > 8 * _HOUR or row < _DAY,
    "slow growth": lambda row, chance: 1 + row / (28 * _DAY),
}
SCALES = (2, 50, 5000)


def series(shape, scale, seed, days=28):
    """Returns a series with a burst in every four days but the first: 10 to 30 times its scale, and at least 40."""
    chance = random.Random(f"{shape} {scale} {seed}")
    means, windows = [scale * SHAPES[shape](row, chance) for row in range(days * _DAY)], []
    for day in range(4, days, 4):
        first = (day + chance.randrange(3)) * _DAY + chance.randrange(6 * _HOUR, 22 * _HOUR)
        size = max(40, scale * chance.uniform(10, 30))
        for row in range(first, first + chance.randint(1, 6)):
            means[row] += size
        windows.append((first, first + _HOUR))
    return Labelled(_BEGAN, [_poisson(mean, chance) for mean in means], windows)


def _poisson(mean, chance):
    if mean > 30:
        return max(0, round(chance.gauss(mean, math.sqrt(mean))))
    count, time = 0, chance.expovariate(1)
    while time < mean:
        count, time = count + 1, time + chance.expovariate(1)
    return count
