"""The statistics that the learners are built from. river computes these few, and none of its objects is stored.

A checkpoint holds a bounded history, or plain statistics, and a model is rebuilt from that through river's public
methods. So nothing is pickled, and what has been learned outlives any release of river.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

_STEPS_PER_DOUBLING = 10  # so a count of up to 47 million fits a byte, to within 4%


@functools.cache
def _river() -> Any:
    # A quarter of a second and 20 MiB, which a pasted report never needs. `river.drift`, `river.anomaly` and
    # `river.time_series` would add 70 MiB more.
    from river import stats

    return stats


def packed(value: float) -> int:
    return min(255, round(_STEPS_PER_DOUBLING * math.log2(1 + value)))


def unpacked(byte: float) -> float:
    return float(2 ** (byte / _STEPS_PER_DOUBLING) - 1)


def quantile(history: Sequence[float], share: float) -> float:
    """Returns the value that this share of the history does not exceed; 0 if there is no history.

    >>> quantile([1, 2, 3, 4, 100], 0.75)
    4.0
    """
    if not any(history):
        return 0.0
    model = _river().RollingQuantile(share, len(history))
    for value in history:
        model.update(value)
    return float(model.get())


def reached(history: Sequence[float], times: int) -> float:
    """Returns the level that the history has reached this many times."""
    if len(history) < times:
        return 0.0
    return quantile(history, 1 - (times - 1) / max(1, len(history) - 1))


def mean_with_prior(history: Sequence[float], prior: float, weight: float) -> float:
    """Returns the mean, as if `weight` more samples had been `prior`. A short history then proves little."""
    if not history:
        return prior
    model = _river().BayesianMean(prior, weight)
    for value in history:
        model.update(value)
    return float(model.get())


class Moments(Struct, gc=False, array_like=True):
    """A running mean and spread that forget the distant past."""

    weight: float = 0.0
    mean: float = 0.0
    deviation: float = 0.0

    def learn(self, value: float, *, memory: float) -> None:
        """Adds a value. About the last `memory` values count."""
        model = _river().Var(ddof=0)
        kept = self.weight * math.exp(-1 / memory)
        if kept > 0:  # two samples that have the mean and the spread of the past stand for it
            model.update(self.mean - self.deviation, kept / 2)
            model.update(self.mean + self.deviation, kept / 2)
        model.update(value)
        self.weight, self.mean, self.deviation = model.n, model.mean.get(), math.sqrt(max(0.0, model.get()))


def moved_on(history: bytes, steps: int, fill: int = 0) -> bytes:
    """Returns a history of fixed length, the oldest first, after so many more steps.

    A clock that went back takes none.
    """
    steps = min(max(steps, 0), len(history))
    return history[steps:] + bytes([fill]) * steps
