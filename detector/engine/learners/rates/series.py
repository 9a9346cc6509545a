"""The model of series of counts. Every count is of events in five minutes, which is called a window.

It starts from one rule, "alert on each new 14-day maximum, then rest an hour". `Form` lists what has been added to
that, and `load-tests/nab.py` measures what each addition is worth.
"""

import math
from typing import NamedTuple

from msgspec import Struct, structs

from detector.config.values import DAY, HOUR, MINUTE
from detector.engine.base.tables import Tables
from detector.engine.learned import Plot
from detector.engine.learners.budget import Account
from detector.engine.learners.calendar import has_seen_a_working_day
from detector.engine.learners.stories import plot_of
from detector.engine.model.baselines import Baselines, BaselineStore, Design, Sample

WINDOW = 5 * MINUTE
FLOOR = 6  # as far as alerts go, no series is usually quieter than this
# Each is by "scope|reason". A new namespace or node is watched for four windows first.
# A level is learned once it has held for a fifth of three hours.
WINDOWS = Design(table="windows", length=36, period=WINDOW, idle=15 * DAY, share=0.8, floor=FLOOR, warm_up=4 * WINDOW)
SPIKES = Design(table="spikes", length=14 * 24, period=HOUR, idle=15 * DAY, padded=True)
SURGES = structs.replace(SPIKES, table="surges")  # of the sum of a surge's windows

_REST = HOUR  # after a burst, only one of twice its size is news
_NEW_LEVEL = 45 * MINUTE  # by now the last three hours have learned it
_NOTABLE = 1.5  # times the typical count: a steady series that grows slowly sets a record each day
_HOURS_FOR_A_HABIT = 5  # two batches that each straddle an hour have four
# A short history is soon passed, so the factor is this until a working day has been seen, and then comes down.
_FIRST_FACTOR, _FIRST_DAYS = 2.2, 3 * DAY
_CYCLE_SEEN = 2 * DAY  # until then, a surge may be the daily cycle


class Form(NamedTuple):
    """The additions to the 14-day maximum. Each can be turned off, to measure it."""

    rank: int = 2  # the hour with this rank sets the record, so that one burst does not teach that bursts are usual
    surge: int = 24  # the sum of this many windows has a record of its own, for a rise that is low but lasts
    schedule: bool = True  # what came at this time yesterday, a week ago or on any two days is usual at this time
    habit: float = 4  # at other times, no record counts for more than this many times what five hours of the day reach
    chance: bool = True  # a Poisson count's deviation is added, by which a small one varies though nothing has changed


class Burst(Struct, gc=False, array_like=True):
    """A spike or surge. What was usual when it began holds until it ends."""

    since: float
    is_surge: bool
    typical: float | None
    usual_most: float
    limit: float
    last: float = 0.0  # when it was last seen to go on
    peak: float = 0.0  # of its windows

    def stands(self, now: float) -> bool:
        """Returns whether it may go on. A throttled recorder writes only once in a window."""
        return now - self.last <= WINDOW


class Series:
    def __init__(self, store: BaselineStore, tables: Tables, account: Account, form: Form = Form()) -> None:  # noqa: B008
        self._store, self._account, self.form = store, account, form
        self.windows, self._spikes, self._surges = store.open(WINDOWS), store.open(SPIKES), store.open(SURGES)
        self.bursts = tables.open("bursts", Burst)  # each series' latest, for a day
        self._records: dict[tuple[str, str], float] = {}  # by table and key; they change only with the hour
        self._hour = 0.0

    def learn_one(self, key: str, events: int, *, discount: int = 1) -> None:
        """Learns the count of the window that ends now. Its record is set by the count divided by `discount`."""
        self.windows.learn_one(key, events)
        self._spikes.learn_peak(key, events // discount)
        self._surges.learn_peak(key, self._sum(key, events))

    def score_one(self, key: str, events: float, *, may_be_a_cycle: bool = False) -> float:
        """Returns a window's count as a multiple of the most that is usual."""
        return events / self.usual_spike(key, may_be_a_cycle=may_be_a_cycle)

    @property
    def factor(self) -> float:
        """Returns the score from which a count is an anomaly.

        A few series cannot make many false alerts, and have too few near misses to fit a tail to. So the budget can
        raise the factor only to the fourth root of their number. Events count in their scope and in the cluster.
        """
        series = max(1, len(self.windows.histories) / 2)
        at_most = (series / self._account.budget.per_week) ** 0.25
        now, age = self._store.now, self._store.age
        at_least = _FIRST_FACTOR ** (max(0.0, 1 - age / _FIRST_DAYS) if has_seen_a_working_day(now - age, now) else 1)
        return float(max(at_least, min(self._account.factor, at_most)))

    def usual_spike(self, key: str, *, may_be_a_cycle: bool = False) -> float:
        """Returns the most that is usual in a window. With `may_be_a_cycle`, only an abrupt rise passes it."""
        most = max(self._record(self._spikes, key), self.windows.usual_most(key))
        if may_be_a_cycle and not self._has_seen_a_working_day(key):
            most = max([most, *self.windows.values(key)[-2:-1]])  # the latest that shares no event with this one
        return most + self.form.chance * math.sqrt(most)

    def _usual_surge(self, key: str) -> float:
        most = max(self._record(self._surges, key), FLOOR * self.form.surge)
        return (most + self.form.chance * math.sqrt(most)) / self.form.surge

    def _record(self, hours: Baselines, key: str) -> float:
        """Returns the most that the last 14 days make usual in this hour."""
        if (hour := self._store.now // HOUR) != self._hour:
            self._hour, self._records = hour, {}
        record = self._records.get((hours.design.table, key))
        if record is None:
            record = hours.quantile(key, 1 - (self.form.rank - 1) / (hours.design.length - 1))
            if self.form.habit and hours is self._spikes:
                peaks = hours.values(key)
                habit = sorted(max(peaks[hour::24]) for hour in range(24))[-_HOURS_FOR_A_HABIT]
                record = min(record, self.form.habit * max(habit, FLOOR))
            if self.form.schedule:
                days = list(map(max, hours.around_this_time(key)))
                record = max(record, days[0], days[6], sorted(days)[-2])
            self._records[hours.design.table, key] = record
        return record

    def _sum(self, key: str, events: int) -> int:
        return sum(self.windows.values(key)[: -self.form.surge : -1]) + events if self.form.surge else 0

    def _has_seen_a_working_day(self, key: str) -> bool:
        return has_seen_a_working_day(self._store.now - self.windows.age(key), self._store.now)

    def typical(self, key: str) -> float | None:
        """Returns the median of the last three hours. None while much of that time was not recorded."""
        return self.windows.typical(key) if 2 * self._unrecorded(key) < len(self.windows.values(key)) else None

    def _unrecorded(self, key: str) -> int:
        first = self.windows.histories[key].first
        return sum(time + WINDOW <= first for time, _ in self.windows.samples(key))

    def seen(self, key: str, burst: Burst, events: int) -> int:
        """Returns a burst's present size, in events in a window."""
        return round(self._sum(key, events) / self.form.surge) if burst.is_surge else events

    def burst(self, key: str, events: int, *, harmless: float = 0.0, may_be_a_cycle: bool = False) -> Burst | None:
        """Returns the burst that begins or goes on with this count. Up to `harmless` events are never one."""
        now, burst = self._store.now, self.bursts.get(key)
        if events <= max(harmless, FLOOR):
            return None
        if burst is not None and burst.stands(now):
            if not self._goes_on(key, burst, events):
                return None
        else:
            quiet_for = math.inf if burst is None else now - burst.last
            if burst is not None and quiet_for < _REST:
                harmless = max(harmless, 2 * burst.peak)
            burst = self._spike(key, events, harmless, may_be_a_cycle) or self._surge(key, events, harmless, quiet_for)
            if burst is None:
                return None
        burst.last, burst.peak = now, max(burst.peak, events)
        self.bursts.put(key, burst)
        self._account.note(self.seen(key, burst, events) / burst.usual_most)
        return burst

    def _spike(self, key: str, events: int, harmless: float, may_be_a_cycle: bool) -> Burst | None:
        score = self.score_one(key, events, may_be_a_cycle=may_be_a_cycle)
        return self._begins(key, events, score, harmless, is_surge=False)

    def _surge(self, key: str, events: int, harmless: float, quiet_for: float) -> Burst | None:
        # A sum stays high after its cause has gone, until it has left the sum and set the record.
        if not self.form.surge or quiet_for < self.form.surge * WINDOW + self.form.rank * HOUR:
            return None
        if self.windows.age(key) < _CYCLE_SEEN or not self._has_seen_a_working_day(key):
            return None
        level, usual = self._sum(key, events) / self.form.surge, self._usual_surge(key)
        return self._begins(key, level, level / usual, harmless, is_surge=True) if events > usual else None

    def _begins(self, key: str, seen: float, score: float, harmless: float, *, is_surge: bool) -> Burst | None:
        if score <= 1 or seen <= harmless:
            return None
        typical = self.typical(key)
        if seen < _NOTABLE * (typical or 0):
            return None
        self._account.note(score)
        usual, factor = seen / score, self.factor
        if round(seen) <= usual * factor:
            return None
        return Burst(self._store.now, is_surge, typical, usual, max(usual * factor, harmless))

    def _goes_on(self, key: str, burst: Burst, events: int) -> bool:
        """Returns whether the burst goes on. It ends well below the limit, so that one near the limit is one alert."""
        if events <= max(burst.usual_most, burst.limit / 2):
            return False
        return self._store.now - burst.since < _NEW_LEVEL or self.score_one(key, events) > 1

    def plot(self, key: str, seen: int, limit: float, *, is_surge: bool = False) -> Plot:
        """Plots the last three hours, or for a surge the last two days, up to the present figure."""
        heading, now = f"{key.partition('|')[2]} events in 5 minutes", self._store.now
        if is_surge:
            unit = self.form.surge
            samples = [*self._surges.samples(key)[-48:], Sample(now, seen * unit)]
            return plot_of(f"{heading}, averaged over two hours", samples, limit * unit, unit=unit)
        plot = plot_of(heading, [*self.windows.samples(key), Sample(now, seen)], limit)
        return structs.replace(plot, unrecorded=self._unrecorded(key))

    def sweep(self) -> None:
        for key, burst in list(self.bursts.rows.items()):
            if self._store.now - burst.last > DAY:
                self.bursts.drop(key)
