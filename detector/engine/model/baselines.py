"""The one store of what has been learned: for each key a bounded history, and live river models of it.

Only the history is saved, as whole numbers. A key's models are built from it when the key is first scored, and from
then on are updated with each value. So nothing is pickled, and a restored store gives the same answers.
"""

import functools
import importlib
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from msgspec import Struct

from detector.config.values import DAY, HOUR
from detector.engine.base.clock import Time
from detector.engine.base.keys import Key, namespace_key, subject_of
from detector.engine.base.tables import Tables
from detector.partial_imports import defer

_CROWDED = 0.9  # of the most keys: from here on, those that have been idle for a day make way for newcomers


class Design(Struct, frozen=True, kw_only=True):
    """What one table of baselines learns. Its keys are "subject" or "subject|detail", with an object's key first."""

    table: str  # the stored name
    length: int  # how many of a key's latest values the models know
    idle: float  # a key that has learned nothing for this long is forgotten
    most_keys: int = 5000
    share: float = 1.0  # the quantile that is the most that is usual
    floor: int = 1  # the most that is usual is never less
    period: float = 0.0  # if set, each period has one value, its highest, which the models learn when it has ended
    holds: bool = False  # a period without a value has the latest one, as a level does; otherwise it has 0
    padded: bool = False  # a short history is filled up with 0, so that `share` always means the same rank
    warm_up: float = 0.0  # a key is not scored until it is this old,
    least_values: int = 1  # and has learned this many values


class History(Struct, gc=False, array_like=True):
    """All that is stored of one key. Its times are on the store's clock."""

    began: float  # since when it has been watched
    first: float  # when it learned its first value; any periods before that are taken to be 0
    last: float  # when it learned `latest`
    values: list[int]  # the oldest first; with a period, the last is of the period that `last` is in
    times: list[float] = []  # of the latest values, without a period
    learned: int = 0  # how many values, ever
    latest: int = 0


class Sample(NamedTuple):
    time: float
    value: int


class Progress(Struct):
    began: float | None = None  # when learning began, on the store's clock
    due: Time = math.inf  # when the learners are next to run, on the cluster's
    stepped: float = 0.0  # the sum of all steps of the cluster's clock


@functools.cache
def _river_stats() -> Any:
    """Imports river's quantiles. Its other statistics need numpy, which takes a quarter of a second and 15 MiB."""
    defer("river.stats")
    return importlib.import_module("river.stats.quantile")


class _Models:
    """One key's live models, by the quantile that each gives."""

    __slots__ = ("position", "quantiles")

    def __init__(self, position: int) -> None:
        self.position = position  # the number of the next value or period that they are to learn
        self.quantiles: dict[float, Any] = {}


class Baselines:
    """What is usual for each of many keys. Values are whole numbers, so choose a unit that is fine enough."""

    def __init__(self, store: "BaselineStore", tables: Tables, design: Design) -> None:
        self._store, self.design = store, design
        self._table = tables.open(design.table, History)
        self.histories = self._table.rows  # for reading only
        self._models: dict[str, _Models] = {}

    def learn_one(self, key: str, value: float, *, at: float | None = None, quiet_for: float = 0.0) -> bool:
        """Learns a value, of now or of the earlier time `at`. Returns False if there is no room for a new key.

        A new key is taken to have been watched, with nothing to learn, for `quiet_for`.
        """
        time, value = self._store.now if at is None else at, round(value)
        history = self.histories.get(key)
        if history is None:
            if len(self.histories) >= self.design.most_keys:
                return False
            began = time - quiet_for
            history = self.histories[key] = History(began, time, began, [0] if self.design.period else [])
        self._table.touch(key)
        if period := self.design.period:
            if time // period > history.last // period:
                history.values = [*self._ended(history, time), value]
            elif value > history.values[-1]:
                history.values[-1] = value
            if at is not None:
                self._forget_models_past(key, int(at // period))
        else:
            history.values.append(value)
            history.times.append(time)
            if len(history.values) > self.design.length:
                del history.values[: -self.design.length], history.times[: -self.design.length]
            if time < history.began:
                history.began = time
        if time > history.last:
            history.last = time
        history.latest = value
        history.learned += 1
        return True

    def learn_peak(self, key: str, value: int) -> None:
        """Learns a value only if it is the highest of its period, which spares a checkpoint the unchanged history."""
        history, period = self.histories.get(key), self.design.period
        if history is None or value > history.values[-1] or self._store.now // period > history.last // period:
            self.learn_one(key, value)

    def score_one(self, key: str, value: float) -> float:
        """Returns the value as a multiple of the most that is usual. Returns 0 while the key is warming up."""
        return value / self.usual_most(key) if self.is_warm(key) else 0.0

    def is_warm(self, key: str) -> bool:
        history = self.histories.get(key)
        if history is None or history.learned < self.design.least_values:
            return False
        return self.age(key) >= self.design.warm_up

    def age(self, key: str) -> float:
        """Returns how long the key has been watched."""
        history = self.histories.get(key)
        return 0.0 if history is None else max(0.0, min(self._store.age, self._store.now - history.began))

    @property
    def warm_up(self) -> float:
        """Returns the progress from 0 to 1: by time if the design waits for any, and otherwise by the best key."""
        if self.design.warm_up:
            return min(1.0, self._store.age / self.design.warm_up)
        needed, most = self.design.least_values, 0
        for history in self.histories.values():
            most = max(most, history.learned)
            if most >= needed:
                return 1.0
        return most / needed

    def usual_most(self, key: str) -> float:
        return max(self.design.floor, self.quantile(key, self.design.share))

    def typical(self, key: str) -> float:
        return self.quantile(key, 0.5)

    def quantile(self, key: str, share: float) -> float:
        """Returns the level that this share of the key's `values` stays under. Returns 0 if there are none."""
        history = self.histories.get(key)
        if history is None:
            return 0.0
        quantiles = self._models_of(key, history).quantiles
        if share not in quantiles:
            quantiles[share] = _river_stats().RollingQuantile(share, self.design.length)
            for value in self.values(key):
                quantiles[share].update(value)
        return quantiles[share].get() or 0.0

    def _models_of(self, key: str, history: History) -> _Models:
        """Returns the key's models, once they have learned what has come since they were last asked."""
        period = self.design.period
        position = int(max(self._store.now, history.last) // period) if period else history.learned
        models = self._models.get(key)
        if models is None or position < models.position:
            models = self._models[key] = _Models(position)
        elif position > models.position:
            for value in self.values(key)[models.position - position :]:
                for model in models.quantiles.values():
                    model.update(value)
            models.position = position
        return models

    def _forget_models_past(self, key: str, position: int) -> None:
        """Drops models that have already learned the period which a late value belongs to."""
        models = self._models.get(key)
        if models is not None and models.position > position:
            del self._models[key]

    def values(self, key: str) -> list[int]:
        """Returns what the models know of the key, the oldest first. The present period is not among it."""
        history = self.histories.get(key)
        values = [] if history is None else self._ended(history, self._store.now)
        return [0] * (self.design.length - len(values)) + values if self.design.padded else values

    def _ended(self, history: History, now: float) -> list[int]:
        design = self.design
        if not design.period:
            return history.values.copy()
        passed = int(now // design.period - history.last // design.period)
        if passed <= 0:
            return history.values[:-1]
        skipped = [history.latest if design.holds else 0] * min(passed - 1, design.length)
        return (history.values + skipped)[-design.length :]

    def samples(self, key: str) -> list[Sample]:
        """Returns the values whose time is known, the oldest first. That of a period is its start."""
        history, period = self.histories.get(key), self.design.period
        if history is None:
            return []
        if not period:
            return sorted(map(Sample, reversed(history.times), reversed(history.values)))
        values = self._ended(history, self._store.now)
        first = max(self._store.now, history.last) // period - len(values)
        return [Sample((first + index) * period, value) for index, value in enumerate(values)]

    def around_this_time(self, key: str) -> list[list[int]]:
        """Returns the three periods around this time of day, for each earlier day that has them, yesterday first.

        A period either way allows for a schedule that drifts, and for summer time.
        """
        values, a_day = self.values(key), int(DAY // self.design.period)
        return [values[max(0, index - 1) : index + 2] for index in range(len(values) - a_day, -1, -a_day)]

    def within(self, scope: Key) -> Iterator[tuple[str, Key, str]]:
        """Yields the key, subject and detail of all that is known of an object, or of what a namespace holds."""
        for key in sorted(self.histories):
            subject, _, detail = key.partition("|")
            if _is_a_key(subject) and scope in (subject, namespace_key(subject_of(subject).namespace)):
                yield key, subject, detail

    def forget(self, key: str) -> None:
        self._table.drop(key)
        self._models.pop(key, None)

    def sweep(self) -> None:
        """Forgets the keys that are idle, or whose subject has gone. In a crowded table the longest idle go too."""
        now, design = self._store.now, self.design
        for last, key in sorted((history.last, key) for key, history in self.histories.items()):
            idle, subject = now - last, key.partition("|")[0]
            if idle <= HOUR:  # what is deleted to be made again keeps its past
                break
            must_make_way = idle > DAY and len(self.histories) > _CROWDED * design.most_keys
            if idle > design.idle or must_make_way or self._store.is_gone(subject):
                self.forget(key)
            elif idle > DAY:  # most keys are seldom scored, and their models are larger than their histories
                self._models.pop(key, None)


class BaselineStore:
    """Opens and sweeps the tables of baselines, and keeps their clock.

    That clock is the cluster's without its steps, so that a step neither makes a gap in a history nor repeats a part.
    """

    def __init__(self, tables: Tables, cluster_time: Callable[[], float], is_missing: Callable[[Key], bool]) -> None:
        self._tables, self._cluster_time, self._is_missing = tables, cluster_time, is_missing
        self.progress = tables.open("learners", Progress).one(Progress())
        self._opened: dict[str, Baselines] = {}

    def open(self, design: Design) -> Baselines:
        """Returns the table of this design. Call it first while the engine is built, or a checkpoint leaves it out."""
        if design.table not in self._opened:
            self._opened[design.table] = Baselines(self, self._tables, design)
        return self._opened[design.table]

    @property
    def now(self) -> float:
        return self._cluster_time() - self.progress.stepped

    @property
    def age(self) -> float:
        """Returns how long learning has gone on."""
        began = self.progress.began
        return 0.0 if began is None else max(0.0, self.now - began)

    def is_gone(self, subject: str) -> bool:
        """Returns whether the text is the key of an object that, or whose namespace, is known not to exist."""
        if not _is_a_key(subject):
            return False
        namespace = subject_of(subject).namespace
        return self._is_missing(subject) or (bool(namespace) and self._is_missing(namespace_key(namespace)))

    def sweep(self) -> None:
        for baselines in self._opened.values():
            baselines.sweep()


def _is_a_key(subject: str) -> bool:
    """Returns whether the subject is an object's key. What is about no one object may have any name."""
    return subject.count("/") >= 2
