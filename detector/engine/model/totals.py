"""Events carry running totals. This turns them into what is new, so that a repeated observation is nothing."""

from collections import defaultdict

from msgspec import Struct

from detector.config.values import HOUR
from detector.engine.base.clock import Hour, Time
from detector.engine.base.tables import Tables
from detector.observations.facts import Event

_KEPT_HOURS = 4  # past any event's time to live: one hour, or three on OpenShift
_KEPT_HOURS_IF_REPEATED = 24  # its recorder may bring it back after that time, with its old count


class Occurrences(Struct, frozen=True, gc=False):
    """What is new in an event."""

    number: int
    first: float
    last: float
    previous: float | None  # the time of the occurrence before these, if it is known


class _Total(Struct, frozen=True, gc=False, array_like=True):
    number: int
    last: Time
    expires: Hour  # when to forget it


class Totals:
    def __init__(self, tables: Tables) -> None:
        self._table = tables.open("events", _Total)
        self._table.after_shift.append(self._index)
        self._index()

    def _index(self) -> None:
        self._by_hour: defaultdict[int, list[str]] = defaultdict(list)
        for key, total in self._table.rows.items():
            self._by_hour[total.expires].append(key)

    def add(self, event: Event, now: float) -> Occurrences | None:
        """Stores the event's total, and returns its new occurrences. Returns None if there are none."""
        key = f"{event.namespace}/{event.name}"
        known = self._table.get(key)
        count = event.count if event.count > 1 else 1  # the API server takes any number, but it has happened once
        expires = int(now // HOUR) + 1 + (_KEPT_HOURS if count == 1 else _KEPT_HOURS_IF_REPEATED)
        # The writer's clock may be wrong; the API server's bounds it on both sides.
        written = now if event.last is None else event.last
        if known is None:
            earliest = (event.created or 0.0) if count == 1 else 0.0
            last = earliest if written < earliest else written
            if last > now:
                last = now
            self._table.put(key, _Total(count, last, expires))
            self._by_hour[expires].append(key)
            lasted = written - event.first if event.first and event.first < written else 0.0
            return Occurrences(count, last - lasted, last, None)

        if count <= known.number:
            if expires > known.expires + 1:  # it is still alive, so a later list must not make it new
                self._renew(key, _Total(known.number, known.last, expires), known)
            return None
        last = min(now, max(written, known.last))
        self._renew(key, _Total(count, last, expires), known)
        if written < known.last:  # the writer's clock is behind, so all that is known is that it has just happened
            last = now
        new = count - known.number
        return Occurrences(new, known.last + (last - known.last) / new, last, known.last)

    def _renew(self, key: str, total: _Total, before: _Total) -> None:
        self._table.put(key, total)
        if total.expires != before.expires:
            self._by_hour[total.expires].append(key)

    def expire(self, now: float) -> None:
        for hour in [hour for hour in self._by_hour if hour * HOUR <= now]:
            for key in self._by_hour.pop(hour):
                total = self._table.get(key)
                if total is not None and total.expires == hour:
                    self._table.drop(key)
