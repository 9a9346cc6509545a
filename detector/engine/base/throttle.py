"""Keeps the cost of a large thing from growing with the square of its size.

A DaemonSet that fails on 5,000 nodes changes several times a second, and each change would mean another pass over
5,000 pods. So a pass is followed by a cooldown in proportion to its size, and all changes during that share the next.
Work that only refines what is known backs off further while the changes keep coming, as when nodes fail one by one.
"""

from detector.engine.base.tables import Tables
from detector.engine.base.timers import Timers

SMALL = 100  # a pass over this many takes about a millisecond, and needs no cooldown
_PER_SECOND = 200  # so a pass takes under 1% of the time
_LONGEST_COOLDOWN = 30.0  # figures in an alert are never older than this
_PER_SECOND_FOR_LONG = 10  # of work that backs off
_CREDIT = 120.0  # seconds' worth of that work, which may be done at the full rate


class Throttle:
    def __init__(self, tables: Tables, name: str, backs_off: bool = True) -> None:
        self.cooldowns = Timers(tables, f"{name}-rests")
        self._held = tables.open(f"{name}-held", bool)
        self._paid_off = Timers(tables, f"{name}-debts") if backs_off else None

    def admits(self, key: str) -> bool:
        """Returns whether the work may be done now. If not, `take` will give its key."""
        if key in self.cooldowns:
            self._held.put(key, True)
            return False
        return True

    def done(self, key: str, size: int, now: float) -> None:
        if self._held.rows:
            self._held.drop(key)
        if size > SMALL:
            cooldown = max(size / _PER_SECOND, self._back_off(key, size, now))
            self.cooldowns.set(key, now + min(cooldown, _LONGEST_COOLDOWN))

    def _back_off(self, key: str, size: int, now: float) -> float:
        """Counts a pass, and returns by how many seconds the earlier ones have overdrawn their credit."""
        if self._paid_off is None:
            return 0.0
        self._paid_off.take(now)
        debt = (self._paid_off.deadline(key) or now) - now
        self._paid_off.set(key, now + min(debt + size / _PER_SECOND_FOR_LONG, _CREDIT + 2 * _LONGEST_COOLDOWN))
        return debt - _CREDIT

    def take(self, now: float) -> list[str]:
        """Returns the work that was held back, and whose cooldown is over."""
        keys = [key for key in self.cooldowns.take(now) if key in self._held.rows]
        for key in keys:
            self._held.drop(key)
        return keys
