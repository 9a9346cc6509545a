"""A running mean and spread that forget the distant past, kept as three plain numbers.

river does the updating. Its objects are rebuilt each time through their public methods and never stored, so what has
been learned outlives any release of river.
"""

import functools
import math
from typing import Any

from msgspec import Struct


@functools.cache
def _variance() -> Any:
    from river.stats import Var  # a second of start-up, which a pasted report never needs

    return Var


class Moments(Struct, gc=False, array_like=True):
    weight: float = 0.0
    mean: float = 0.0
    deviation: float = 0.0

    def learn(self, value: float, *, memory: float, weight: float = 1.0) -> None:
        """As `weight` equal samples, of which about the last `memory` count."""
        running = _variance()(ddof=0)
        kept = self.weight * math.exp(-weight / memory)
        if kept > 1e-9:
            running.update(self.mean - self.deviation, kept / 2)
            running.update(self.mean + self.deviation, kept / 2)
        running.update(value, -memory * math.expm1(-weight / memory))
        self.weight, self.mean, self.deviation = running.n, running.mean.get(), math.sqrt(max(0.0, running.get()))
