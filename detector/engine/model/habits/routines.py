"""The writes that are routine here: edits that have often done no harm, and scalings to zero that were meant."""

from collections.abc import Iterator, Sequence

from detector.config.values import DAY, HOUR, MINUTE
from detector.engine.base.keys import Key
from detector.engine.model.baselines import BaselineStore, Design
from detector.engine.model.change_log import ChangeRow, ChangeType

# By "object|writer|field". The values are all 1: it is their times that tell.
_EDITS = Design(table="harmless-edits", length=48, idle=15 * DAY)
# By "workload|writer", in seconds at zero. Long holidays are not to undo it.
_RESTS = Design(table="rests", length=10, idle=30 * DAY)

TIMES_FOR_A_HABIT = 3
_HARMLESS_AFTER = 15 * MINUTE  # a write that is older than this has shown what it does
_ONE_OCCASION = MINUTE  # so a ConfigMap that serves as a lock costs one value a minute
_REST = HOUR  # a mistake is put right sooner, so a longer time at zero was meant
_ANY_WRITER = ""  # of a workload that was found at zero


class Routines:
    def __init__(self, store: BaselineStore) -> None:
        self._store = store
        self._edits, self._rests = store.open(_EDITS), store.open(_RESTS)

    def learn(self, row: ChangeRow, earlier: Sequence[ChangeRow]) -> None:
        """Learns from a write. `earlier` are the object's other changes. No release is routine, as each is new."""
        if row.type not in (ChangeType.EDITED, ChangeType.SCALED):
            return
        history = self._edits.histories.get(_edit(row))
        if history is None or self._store.now - history.last >= _ONE_OCCASION:
            self._edits.learn_one(_edit(row), 1)
        if row.type == ChangeType.SCALED and row.old == "0":
            self._learn_rest(row, earlier)

    def _learn_rest(self, waking: ChangeRow, earlier: Sequence[ChangeRow]) -> None:
        stop = next((each for each in reversed(earlier) if each.type == ChangeType.SCALED), None)
        if stop is None:
            self._rests.learn_one(f"{waking.key}|{_ANY_WRITER}", _REST)
        elif waking.time - stop.time >= _REST:
            self._rests.learn_one(f"{waking.key}|{stop.writer}", waking.time - stop.time)

    def note_harm(self, row: ChangeRow) -> None:
        """Starts the count anew for a write that was the clear cause of a page."""
        self._edits.forget(_edit(row))

    def harmless_times(self, row: ChangeRow) -> int:
        """Returns how often this writer has changed this field before, with no harm."""
        return self._harmless_before(_edit(row), row.time - self._store.progress.stepped)

    def _harmless_before(self, key: str, time: float) -> int:
        return sum(sample.time < time - _HARMLESS_AFTER for sample in self._edits.samples(key))

    def is_a_rest(self, scaling: ChangeRow) -> bool:
        """Whether this writer has put the workload to sleep before, or it was asleep when it was first seen."""
        return any(self._rests.is_warm(f"{scaling.key}|{writer}") for writer in (scaling.writer, _ANY_WRITER))

    def edits_of(self, scope: Key) -> Iterator[tuple[Key, str, str, int]]:
        """Yields the object, writer, field and count of each habit of editing."""
        for key, subject, detail in self._edits.within(scope):
            writer, _, field = detail.partition("|")
            if (times := self._harmless_before(key, self._store.now)) >= TIMES_FOR_A_HABIT:
                yield subject, writer, field, times

    def rests_of(self, scope: Key) -> Iterator[tuple[Key, str]]:
        """Yields each workload that sleeps, with the writer that stops it."""
        return ((subject, writer) for _, subject, writer in self._rests.within(scope))


def _edit(row: ChangeRow) -> str:
    return f"{row.key}|{row.writer}|{row.field}"
