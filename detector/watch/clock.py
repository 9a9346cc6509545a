"""The API server's time, so that a wrong clock on the watcher's node changes nothing."""

import contextlib
import time
from collections.abc import Callable
from email.utils import parsedate_to_datetime

from detector.config.values import MINUTE

_SET_BACK = 5 * MINUTE


class Clock:
    def __init__(self, monotonic: Callable[[], float] = time.monotonic) -> None:
        self._monotonic = monotonic
        self._offset = time.time() - monotonic()
        self._last = 0.0

    def now(self) -> float:
        """Later at each call. After a small correction it waits; a clock that was set back is followed."""
        now = self._monotonic() + self._offset
        self._last = round(now if now < self._last - _SET_BACK else max(now, self._last + 2e-6), 6)
        return self._last

    def correct(self, date: str, asked: float) -> None:
        """A Date header names a whole second between the question and the answer. Moves as little as that allows."""
        with contextlib.suppress(ValueError):
            second = parsedate_to_datetime(date).timestamp()
            self._offset = min(max(self._offset, second - self._monotonic()), second + 1 - asked)
