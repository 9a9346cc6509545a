"""The model of one count of objects: how it has moved, and whether that is growth which goes on.

A leak grows in each quarter of a span of time, and a step does not. A leak that comes in batches, as a CronJob's does,
shows that only over a span whose quarters are longer than its pauses. So several spans are tried.
"""

from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct, structs

from detector.config.values import DAY, HOUR, MINUTE
from detector.engine.learners.models import quantile

STEP = 15 * MINUTE
# Spans are in hours.
USUAL_SPAN = 4  # a scale-up or a batch has levelled off sooner
LONG_SPANS = (8, 24, 96)  # for pauses of up to two hours, six hours and a day

_STEPS_AN_HOUR = int(HOUR // STEP)
_SAMPLES = max(LONG_SPANS) * _STEPS_AN_HOUR + 1
_FAIR_SHARE = 0.4  # each quarter must have this much of its even share of the growth
_LEVELLED_OFF = 0.1  # growth has ended once its later half has added no more than this share of it
_DAYS = 14
_SHARE_OF_DAYS = 0.92  # the second highest of fourteen: a weekly peak is learned, and one leak is not


class Growth(NamedTuple):
    hours: int
    usual_most: float  # before it began


class CountHistory(Struct, gc=False, array_like=True):
    """One kind's objects in one namespace."""

    counts: list[int]  # at each step, the latest last; the first stands for all before it
    day: int
    peaks: list[int]  # each day's highest count, `day` last
    usual_most: float  # as it was before the present growth, so that a slow leak cannot carry its limit along
    reported: float | None = None  # since when it had grown
    ratio: float = 0.0  # the highest that the present growth has reached
    span: int = USUAL_SPAN  # over which the growth that was reported showed
    step: int | None = None  # the number of the step of the latest count

    @classmethod
    def new(cls, count: int, now: float) -> "CountHistory":
        return cls([count], int(now // DAY), [count], count)

    @property
    def count(self) -> int:
        return self.counts[-1]

    def learn(self, count: int, now: float) -> None:
        """Adds the present count. Any steps that were skipped are taken to have changed nothing."""
        today, step = int(now // DAY), int(now // STEP)
        days_passed = min(max(0, today - self.day), _DAYS)
        self.day, self.peaks = today, (self.peaks + [self.count] * days_passed)[-_DAYS:]
        self.peaks[-1] = max(self.peaks[-1], count)
        steps_skipped = 0 if self.step is None else min(step - self.step - 1, _SAMPLES)
        self.step, self.counts = step, [*self.counts, *[self.count] * steps_skipped, count][-_SAMPLES:]

    def as_of(self, now: float) -> "CountHistory":
        """Returns a copy that has learned the time for which the count has not changed."""
        history = structs.replace(self)
        if self.step is not None and self.step < now // STEP:
            history.learn(self.count, now)
        return history

    def over(self, hours: int) -> list[int]:
        """Returns the counts from so long ago until now."""
        samples = hours * _STEPS_AN_HOUR + 1
        return [self.counts[0]] * (samples - len(self.counts)) + self.counts[-samples:]

    def growth(self, hours: int) -> int:
        return self.count - self.over(hours)[0]

    @property
    def is_at_rest(self) -> bool:
        """Returns whether there is nothing to learn or to report until the count changes."""
        return self.reported is None and len(set(self.over(USUAL_SPAN))) == 1

    @property
    def has_levelled_off(self) -> bool:
        return self.growth(self.span // 2) <= _LEVELLED_OFF * max(0, self.growth(self.span))

    def report(self, growth: Growth, now: float) -> None:
        self.reported, self.usual_most = now - growth.hours * HOUR, growth.usual_most
        self.span = max(USUAL_SPAN, growth.hours)

    def settle(self) -> None:
        """Takes the level at which the count has come to rest as usual from now on."""
        self.usual_most = max(self.count, quantile(self.peaks, _SHARE_OF_DAYS))
        self.reported, self.ratio, self.span = None, 0.0, USUAL_SPAN

    def has_kept_growing(self, hours: int) -> bool:
        """Returns whether the count has grown in each quarter of that time."""
        counts = self.over(hours)
        quarters = [later - earlier for earlier, later in pairwise(counts[:: len(counts) // 4])]
        return sum(quarters) > 0 and min(quarters) >= _FAIR_SHARE * sum(quarters) / 4

    def is_still_growing(self, hours: int) -> bool:
        """Returns whether the count has kept growing up to the latest step.

        A step can fill most of a short time, so the latest count must show its share too.
        """
        *_, before, latest = self.over(hours)
        share = self.growth(hours) / (hours * _STEPS_AN_HOUR)
        return self.has_kept_growing(hours) and latest - before >= _FAIR_SHARE * share

    def has_climbed(self, hours: int) -> bool:
        """Returns whether the count has kept growing, perhaps with pauses, and is at a new high.

        Only that shows that the growth has not ended.
        """
        *earlier, latest = self.over(hours)
        return latest > max(earlier) and self.has_kept_growing(hours)

    def usual_most_before(self, hours: int, now: float) -> float:
        """Returns the most that was usual so many hours ago, without the levels at which the count has paused since."""
        day_before = self.over(hours + 24)[: 24 * _STEPS_AN_HOUR + 1]
        first_day = int((now - hours * HOUR) // DAY)
        earlier_peaks = self.peaks[: -1 - (self.day - first_day)]
        return max(*day_before, quantile(earlier_peaks, _SHARE_OF_DAYS))
