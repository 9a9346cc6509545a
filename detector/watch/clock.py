"""The API server's time, so that a wrong clock on the watcher's node changes nothing."""

import contextlib
import sys
import time
from collections.abc import Callable
from email.utils import parsedate_to_datetime

from detector.observations.facts import TICK

# A smaller correction is drift, or the difference between two replicas of the API server, and is absorbed.
_SMALLEST_STEP = 5.0
_RESOLUTION = 2e-6
_END_OF_A_TICK = 0.02  # seconds: time to read what has gathered in it


def _since_boot() -> float:
    """Returns the seconds since boot. Unlike `time.monotonic` they count a suspension, which would look like a step."""
    if sys.platform == "linux":
        return time.clock_gettime(time.CLOCK_BOOTTIME)
    return time.clock_gettime(time.CLOCK_MONOTONIC)


class Clock:
    def __init__(self, elapsed: Callable[[], float] = _since_boot) -> None:
        self.elapsed = elapsed
        self._offset = time.time() - elapsed()
        self._last = 0.0
        self._is_set = False
        self._step = 0.0  # noticed, and not yet taken
        self.set_back = 0.0  # by all the steps back so far

    def now(self) -> float:
        """Returns the API server's time.

        It only rises, unless a step is taken: after a small correction back it waits.
        """
        self._last = round(max(self.elapsed() + self._offset, self._last + _RESOLUTION), 6)
        return self._last

    def until_the_tick_is_ending(self) -> float:
        return (self._left_of_the_tick() - _END_OF_A_TICK) % TICK

    @property
    def is_tick_ending(self) -> bool:
        return self._left_of_the_tick() <= _END_OF_A_TICK

    def skip_the_end_of_the_tick(self) -> None:
        """Moves `now` on to the next tick if this one is ending, which spares waking up again for its last moments."""
        next_tick = (self.elapsed() + self._offset + _END_OF_A_TICK) // TICK * TICK
        self._last = max(self._last, next_tick)

    def _left_of_the_tick(self) -> float:
        return TICK - (self.elapsed() + self._offset) % TICK

    def correct(self, date: str, asked: float) -> None:
        """Corrects the clock as little as it can to fit a Date header: a second between request and answer."""
        with contextlib.suppress(ValueError):
            second = parsedate_to_datetime(date).timestamp()
            offset = self._offset + self._step
            correction = min(max(offset, second - self.elapsed()), second + 1 - asked) - offset
            if not self._is_set:
                self._is_set, self._last = True, 0.0
                self._offset += correction
            elif abs(correction) < _SMALLEST_STEP:
                self._offset += correction
            else:
                self._step += correction

    @property
    def has_stepped(self) -> bool:
        return self._step != 0

    def take_step(self) -> float:
        """Applies the server's step and returns it.

        Until this call the old time holds, so no record precedes the news.
        """
        step, self._step = round(self._step, 6), 0.0
        self._offset += step
        self._last += step
        self.set_back += max(0.0, -step)
        return step
