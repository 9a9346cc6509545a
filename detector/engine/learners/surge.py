"""The slower half of a baseline: a rate that is never startling, but stays high for longer than it ever does."""

from msgspec import Struct

from detector.config.values import DAY
from detector.engine.learners.baseline import WINDOW

BUCKETS = 6  # the level is an average over about this many windows
SURGE_FLOOR = 4.0
_RISE = 2
_WEEK, _DAYS, _RANK = 7, 14, 4


class Surge(Struct, gc=False, array_like=True):
    bucket: int
    days: list[float]  # the highest level of each day, today last
    before: float = 0.0  # the level up to this bucket
    count: int = 0  # in this bucket
    since: float | None = None  # when it passed the limit; it is not news again until it is back to usual

    @classmethod
    def quiet(cls, now: float, age: float) -> "Surge":
        return cls(int(now // WINDOW), [0.0] * (1 + min(_DAYS, int(age // DAY))))

    @property
    def level(self) -> float:
        """One window can only add so much, so that it takes several to make a surge, or to mask one."""
        return self.before + (min(self.count, _RISE * max(self.before, SURGE_FLOOR)) - self.before) / BUCKETS

    @property
    def usual_most(self) -> float | None:
        """What one of its busier days reaches. None until a week has been seen: a first Monday is no surge."""
        past = sorted(self.days[:-1], reverse=True)
        return past[_RANK * len(past) // _DAYS - 1] if len(past) >= _WEEK else None

    def learn(self, count: int, now: float) -> None:
        bucket = int(now // WINDOW)
        if bucket > self.bucket:
            self.before, self.count = self.level * (1 - 1 / BUCKETS) ** (bucket - self.bucket - 1), 0
            if days := int(now // DAY - self.bucket * WINDOW // DAY):
                self.days = [*self.days, *[0.0] * min(days, _DAYS)][-_DAYS - 1 :]
        self.bucket, self.count = bucket, max(self.count, count)
        self.days[-1] = max(self.days[-1], self.level)
