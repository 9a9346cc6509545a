"""What is usual for one series of counts. All counts are of events in five minutes.

Three memories each say how high the count goes when all is well, and the highest is believed:
the last hours, this time on other days, and bursts that keep coming at no fixed time.
"""

import math

from msgspec import Struct, field

from detector.config.values import DAY, HOUR, MINUTE
from detector.engine.learners.moments import Moments

WINDOW = 5 * MINUTE
NEW_LEVEL = 30 * MINUTE  # a burst that has lasted this long starts to be learned

_MEMORY = 3 * HOUR / WINDOW
_DEVIATIONS = 3.0
_SURPRISE = 1.2
_HOURS = 8 * 24
_HABIT, _HABIT_MEMORY, _ONE_BURST = 4, 14 * DAY, 2 * HOUR
_STEPS_PER_DOUBLING = 10  # a peak fits a byte, to within 4%


def _packed(count: float) -> int:
    return min(255, round(_STEPS_PER_DOUBLING * math.log2(1 + count)))


def _unpacked(byte: int) -> float:
    return float(2 ** (byte / _STEPS_PER_DOUBLING) - 1)


class Baseline(Struct, gc=False, array_like=True):
    bucket: int  # the five minutes that `sample` is of; all before them are learned
    recent: Moments  # of the count's square root, whose spread hardly depends on its level
    sample: float = 0.0
    hour: int = 0
    peaks: bytearray = field(default_factory=lambda: bytearray(_HOURS))  # each hour's highest count, as a ring
    seasonal: float = 0.0  # what `peaks` say about this hour
    bursts: list[tuple[float, int]] = []  # (when, how high), of those that neither of the others foresaw
    high_since: float | None = None

    @classmethod
    def quiet(cls, now: float, age: float) -> "Baseline":
        """For a series that has had next to nothing for `age`."""
        return cls(int(now // WINDOW), Moments(min(age / WINDOW, _MEMORY)), hour=int(now // HOUR))

    @property
    def last_active(self) -> float:
        return self.bucket * WINDOW

    @property
    def expected(self) -> float:
        return self.recent.mean**2 + self.recent.deviation**2

    @property
    def _foreseen(self) -> float:
        return max((self.recent.mean + _DEVIATIONS * max(self.recent.deviation, 0.5)) ** 2, self.seasonal)

    @property
    def usual_most(self) -> float:
        habit = sorted(height for _, height in self.bursts)[-_HABIT] if len(self.bursts) >= _HABIT else 0
        return max(self._foreseen, habit)

    def move_to(self, now: float) -> None:
        """Learns what lies before this moment, silence included."""
        bucket, hour = int(now // WINDOW), int(now // HOUR)
        if bucket > self.bucket:
            self.recent.learn(math.sqrt(self.sample), memory=_MEMORY)
            if bucket > self.bucket + 1:
                self.recent.learn(0, weight=bucket - self.bucket - 1, memory=_MEMORY)
                self.high_since = None
            self.sample = 0.0
        self.bucket = bucket
        if hour != self.hour:
            for passed in range(max(self.hour, hour - _HOURS) + 1, hour + 1):
                self.peaks[passed % _HOURS] = 0
            self.hour, self.seasonal = hour, self._at_this_hour(hour)
            self.bursts = [burst for burst in self.bursts if burst[0] > now - _HABIT_MEMORY]

    def _at_this_hour(self, hour: int) -> float:
        """What it has reached on two days of the last week, or on this weekday. One burst on one day proves nothing."""
        days = [max(self.peaks[(hour - 24 * back + near) % _HOURS] for near in (-1, 0, 1)) for back in range(1, 8)]
        return _unpacked(max(sorted(days)[-2], days[-1]))

    def learn(self, count: int, now: float, *, is_high: bool, floor: float) -> None:
        """`floor` is a count that is unremarkable whatever has been learned."""
        slot = self.hour % _HOURS
        self.peaks[slot] = max(self.peaks[slot], _packed(count))
        if count > _SURPRISE * max(self._foreseen, floor):
            self._note_burst(count, now)
        self.high_since = (self.high_since or now) if is_high else None
        is_new_level = self.high_since is not None and now - self.high_since >= NEW_LEVEL
        # Clipped, so that a burst that builds up slowly cannot carry the limit ahead of itself.
        most = math.inf if is_new_level else self.expected if is_high else max(self.usual_most, floor)
        self.sample = max(self.sample, min(count, most))

    def _note_burst(self, count: int, now: float) -> None:
        if self.bursts and now - self.bursts[-1][0] < _ONE_BURST:
            self.bursts[-1] = self.bursts[-1][0], max(self.bursts[-1][1], count)
            return
        if len(self.bursts) >= 3 * _HABIT:
            self.bursts.remove(min(self.bursts, key=lambda burst: burst[1]))
        self.bursts.append((now, count))
