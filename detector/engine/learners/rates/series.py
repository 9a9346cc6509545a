"""The model of one series of counts. Every count is of events in five minutes, which is called a window.

A *spike* is one window far above what is usual, and a *surge* is an hour's average far above what is usual for
that. Both are evaluated in the same way. The most that is usual is the highest of four quantiles of its own past:

- the three hours up to what is being evaluated, so that a new level is learned;
- this time of day, on two days of the last fourteen, so that a nightly batch is;
- this time a week ago, so that a weekly one is;
- any five hours of the day, so that bursts which come at no fixed time are.

One burst moves none but the third, so it does not teach that bursts are normal.

Until a working day has been seen, a rise of Normal events may be the daily cycle. Then only an abrupt one counts.
"""

import copy
import math
from typing import NamedTuple

from msgspec import Struct

from detector.config.values import DAY, HOUR, MINUTE
from detector.engine.learners.budget import Account
from detector.engine.learners.calendar import has_seen_a_working_day
from detector.engine.learners.models import moved_on, packed, quantile, reached, unpacked

WINDOW = 5 * MINUTE
FLOOR = 6  # as far as alerts go, no series is usually quieter than this
HOURS = 14 * 24
RECENT_WINDOWS = 36
SURGE_WINDOWS = 12
# The lowest factors: in a cluster whose weeks are known, and in one that has only just been met.
LEAST_FACTOR, FIRST_FACTOR = 1.05, 2.25

_RECENT_SHARE = 0.8  # so a level is learned once it has held for a fifth of the three hours
_DAYS_FOR_A_SCHEDULE = 2
_HOURS_FOR_A_HABIT = 5  # two batches that each straddle an hour have four
_NEW_LEVEL = 45 * MINUTE  # by now the last three hours have learned it


class Usual(Struct, gc=False, array_like=True):
    """The hourly peaks of one measure, and what they say about this hour."""

    peaks: bytes = bytes(HOURS)  # packed, of past hours, the oldest first
    peak: int = 0  # of this hour
    most: float = 0.0

    def move_on(self, hours: int, age: float) -> None:
        self.peaks = moved_on(moved_on(self.peaks, 1, self.peak), hours - 1)
        self.peak = 0
        self.rebuild(age)

    def rebuild(self, age: float) -> None:
        peaks = self.peaks
        # An hour either way, since schedules drift and summer time comes and goes.
        by_day = [max(peaks[max(0, start - 1) : start + 2]) for start in range(0, HOURS, 24)]
        by_hour_of_day = [max(peaks[hour::24]) for hour in range(24)]
        a_week_ago = by_day[-7]
        days_seen = max(1, int(age // DAY))
        schedule = reached(by_day, min(days_seen, _DAYS_FOR_A_SCHEDULE))
        self.most = unpacked(max(schedule, a_week_ago, reached(by_hour_of_day, _HOURS_FOR_A_HABIT)))

    def learn(self, value: float) -> None:
        self.peak = max(self.peak, packed(value))


class Burst(Struct, gc=False, array_like=True):
    """A spike or surge that is going on. What was usual when it began holds until it ends."""

    since: float
    is_surge: bool
    typical: float | None
    usual_most: float
    limit: float


class Evaluation(NamedTuple):
    seen: float
    limit: float
    burst: Burst | None = None


class Series(Struct, gc=False, array_like=True):
    began: float  # when the detector began to watch its scope
    window: int  # the number of the window that `count` is of
    recent: bytes  # the packed counts of the windows before it, the oldest first
    spikes: Usual
    surges: Usual
    count: int = 0  # the highest that was read during this window
    assumed: int = 0  # how many of `recent` are from before the series was kept, and were taken to be zero
    recent_most: float = 0.0
    burst: Burst | None = None
    last_burst: float = 0.0
    has_warnings: bool = False

    @classmethod
    def new(cls, now: float, quiet_for: float) -> "Series":
        windows = min(RECENT_WINDOWS, int(quiet_for // WINDOW))
        return cls(now - quiet_for, int(now // WINDOW), bytes(windows), Usual(), Usual(), assumed=windows)

    @property
    def last_active(self) -> float:
        return self.window * WINDOW

    @property
    def typical(self) -> float | None:
        """Returns the median of the last three hours. None while much of that time was not kept."""
        if 2 * self.assumed >= len(self.recent):
            return None
        return unpacked(quantile(self.recent[self.assumed :], 0.5))

    def as_of(self, now: float) -> "Series":
        """Returns a copy that has learned the quiet time since its last event."""
        series = copy.deepcopy(self)
        series._move_to(now)
        return series

    def spike_limit(self, factor: float) -> float:
        return factor * self._usual_spike()

    def evaluate(self, events: int, now: float, account: Account | None, *, harmless: float = 0.0) -> Evaluation:
        """Evaluates the five minutes that end now, then learns them. Without an account it only learns.

        Up to `harmless` events are never remarkable, whatever has been learned.
        """
        self._move_to(now)
        self.count = max(self.count, events)
        level = (sum(map(unpacked, self.recent[1 - SURGE_WINDOWS :])) + self.count) / SURGE_WINDOWS
        self.spikes.learn(events)
        self.surges.learn(level)
        if account is None:
            return Evaluation(events, self.spike_limit(FIRST_FACTOR))
        if self.burst is not None and not self._goes_on(self.burst, events, now, harmless):
            self.burst = None
        if self.burst is None and events > harmless:
            self.burst = self._begins(events, level, now, account, harmless)
        if self.burst is None:
            return Evaluation(events, max(self.spike_limit(account.factor), harmless))
        self.last_burst = now
        seen = level if self.burst.is_surge else events
        account.note(seen / self.burst.usual_most)  # or the budget would take every burst for a near miss
        return Evaluation(seen, self.burst.limit, self.burst)

    def _move_to(self, now: float) -> None:
        """Learns what lies before this window, quiet windows included."""
        window = int(now // WINDOW)
        if window > self.window:
            silent = min(window - self.window - 1, RECENT_WINDOWS)
            recent = self.recent + bytes([packed(self.count)]) + bytes(silent)
            self.assumed = max(0, self.assumed - max(0, len(recent) - RECENT_WINDOWS))
            self.recent, self.count = recent[-RECENT_WINDOWS:], 0
            self.recent_most = unpacked(quantile(self.recent, _RECENT_SHARE))
            if silent:
                self.burst = None
            if hours := int(now // HOUR - self.last_active // HOUR):
                self.spikes.move_on(hours, now - self.began)
                self.surges.move_on(hours, now - self.began)
        self.window = window

    def _usual_spike(self) -> float:
        most = max(self.spikes.most, self.recent_most, FLOOR)
        if not self.has_warnings and not has_seen_a_working_day(self.began, self.last_active):
            most = max(most, self._just_before)
        return _with_chance(most, windows=1)

    @property
    def _just_before(self) -> float:
        """Returns the count of the latest window that has no event in common with the five minutes that end now."""
        return unpacked(self.recent[-2]) if len(self.recent) >= 2 else 0.0

    def _usual_surge(self) -> float:
        before_this_hour = unpacked(quantile(self.recent[: 1 - SURGE_WINDOWS], _RECENT_SHARE))
        return _with_chance(max(self.surges.most, before_this_hour, FLOOR), windows=SURGE_WINDOWS)

    def _begins(self, events: int, level: float, now: float, account: Account, harmless: float) -> Burst | None:
        usual = self._usual_spike()
        account.note(events / usual)
        if events > usual * account.factor:
            return Burst(now, False, self.typical, usual, max(usual * account.factor, harmless))
        if now - self.began < _DAYS_FOR_A_SCHEDULE * DAY or not has_seen_a_working_day(self.began, now):
            return None  # a gentle rise may be its daily cycle, which it has yet to learn
        if level <= max(self.surges.most, FLOOR, harmless):
            return None  # as it mostly is, which saves working out a quantile
        # An average stays high after its cause has gone, and that is no news.
        usual = self._usual_surge()
        if events <= usual or now - self.last_burst < SURGE_WINDOWS * WINDOW:
            return None
        account.note(level / usual)
        if level > usual * account.factor:
            return Burst(now, True, self.typical, usual, max(usual * account.factor, harmless))
        return None

    def _goes_on(self, burst: Burst, events: int, now: float, harmless: float) -> bool:
        """Returns whether the burst goes on.

        It ends well below the limit, so that a burst near the limit is one alert.
        """
        if events <= max(burst.usual_most, burst.limit / 2, harmless):
            return False
        return now - burst.since < _NEW_LEVEL or events > self._usual_spike()


def _with_chance(count: float, windows: int) -> float:
    """Adds the deviation of a Poisson count, by which a small one varies though nothing has changed."""
    return count + math.sqrt(count / windows)
