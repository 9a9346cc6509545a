"""Holds back the changes of an object that a program keeps rewriting, such as a ConfigMap that serves as a lock.

Nothing is lost but the states in between: the last one is sent once the object is left alone, and now and then before.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

from detector.observations.facts import Object
from detector.watch.decoding import Seen
from detector.watch.tuning import Tuning

_FREE_WRITES = 5  # of each writer: more than a person or a release makes in a row, and enough to show two that fight
_MOST_WRITERS = 16  # to tell apart. Each holder of a lock may write under a name of its own


@dataclass
class _Streak:
    """The writes to one object since it was last left alone."""

    last_write: float = 0.0
    last_sent: float = 0.0
    writes: dict[str, int] = field(default_factory=dict)  # by field manager
    held: Object | None = None

    def count(self, manager: str) -> int:
        """Counts a write, and returns how many its writer has made."""
        if manager not in self.writes and len(self.writes) >= _MOST_WRITERS:
            manager = ""
        self.writes[manager] = self.writes.get(manager, 0) + 1
        return self.writes[manager]


class Rewrites:
    def __init__(self, tuning: Tuning, clock: Callable[[], float] = time.monotonic) -> None:
        self._tuning, self._clock = tuning, clock
        self._streaks: dict[tuple[str, str], _Streak] = {}

    def forget(self) -> None:
        self._streaks.clear()

    def passing(self, changes: list[Seen]) -> list[Seen]:
        """Returns the changes to send at once. Those include a deletion, and an edit by someone else."""
        return [
            (fact, deleted) for fact, deleted in changes if not isinstance(fact, Object) or self._passes(fact, deleted)
        ]

    def due(self) -> list[Seen]:
        """Returns the held states that must now be sent, and forgets the objects that are left alone."""
        now = self._clock()
        due: list[Seen] = []
        for key, streak in list(self._streaks.items()):
            has_ended = now - streak.last_write >= self._tuning.rewrite_pause
            is_overdue = now - streak.last_sent >= self._tuning.longest_hold
            if streak.held and (has_ended or is_overdue):
                due.append((streak.held, False))
                streak.held, streak.last_sent = None, now
            if has_ended:
                del self._streaks[key]
        return due

    def _passes(self, fact: Object, deleted: bool) -> bool:
        key = fact.namespace, fact.name
        if deleted:
            self._streaks.pop(key, None)
            return True
        streak = self._streaks.setdefault(key, _Streak())
        streak.last_write = self._clock()
        if streak.count(fact.writer.manager if fact.writer else "") > _FREE_WRITES:
            streak.held = fact
            return False
        streak.held, streak.last_sent = None, streak.last_write
        return True
