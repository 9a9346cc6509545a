"""Keeps the work that people have announced with an annotation, until its end.

An announcement outlives its object, since deleting and replacing that may be the very work.
"""

import logging
import math
from collections.abc import Iterator
from datetime import datetime
from enum import Enum, auto

from msgspec import Struct

from detector.config.values import DAY, HOUR
from detector.engine.base.clock import Time
from detector.engine.base.keys import Key
from detector.engine.base.tables import Tables
from detector.observations.facts import ANNOTATION_PREFIX, ControllerRevision, Job, Object, Pod, ReplicaSet

log = logging.getLogger(__name__)

PLANNED_UNTIL = f"{ANNOTATION_PREFIX}planned-until"
LONGEST = 7 * DAY  # room for a long weekend, but not for a mistyped month or year
_CLOCKS_DIFFER = HOUR  # that of whoever worked the time out, and the cluster's
_LONGEST_VALUE = 80
# Their controllers copy annotations to these, and do not take them away again.
_GIVEN_COPIES = (Pod, ReplicaSet, ControllerRevision, Job)


class Refusal(Enum):
    UNREADABLE = auto()
    TOO_DISTANT = auto()


class Work(Struct, frozen=True, gc=False):
    key: Key  # of the object that has the annotation
    uid: str
    written: str  # the annotation's value, which is untrusted
    until: float | None  # None if that is no time
    written_at: Time  # when this value was first seen
    began: Time  # earlier than that, if the work has been extended

    @property
    def refusal(self) -> Refusal | None:
        """Returns why it has no effect. An end that was too distant stays so, or it would begin to mute unannounced."""
        if self.until is None:
            return Refusal.UNREADABLE
        return Refusal.TOO_DISTANT if self.until - self.written_at > LONGEST + _CLOCKS_DIFFER else None

    @property
    def ends(self) -> float:
        """Returns when it is forgotten. A refused one is reported for as long as the annotation is there."""
        return math.inf if self.until is None or self.refusal else self.until


def end_in(value: str) -> float | None:
    """Returns the time that an annotation's value gives. One without a zone is none: it could be hours off."""
    try:
        moment = datetime.fromisoformat(value.strip().upper())
    except ValueError:
        return None
    return moment.timestamp() if moment.tzinfo else None


class Announcements:
    def __init__(self, cluster_name: str, tables: Tables) -> None:
        self._cluster_name = cluster_name
        self._table = tables.open("planned-work", Work)  # by object
        self._table.after_shift.append(self._note_change)
        self._note_change()

    def _note_change(self) -> None:
        self.has_changed = True  # since its reader last cleared this
        self._due: float | None = None

    def __bool__(self) -> bool:
        return bool(self._table.rows)

    def __iter__(self) -> Iterator[Work]:
        return (work for _, work in sorted(self._table.rows.items()))

    def on(self, key: Key) -> Work | None:
        """Returns the object's own announcement, whether it is in force or refused."""
        return self._table.get(key)

    def in_force(self, key: Key) -> Work | None:
        work = self._table.get(key)
        return work if work is not None and work.refusal is None else None

    @property
    def due(self) -> float:
        if self._due is None:
            self._due = min((work.ends for work in self._table.rows.values()), default=math.inf)
        return self._due

    def expire(self, now: float) -> None:
        if self.due <= now:
            for work in [work for work in self._table.rows.values() if work.ends <= now]:
                self._table.drop(work.key)
            self._note_change()

    def take_state(self, key: Key, state: Object, is_deleted: bool, now: float) -> bool:
        """Notes what the object's annotation says, and returns whether that is news."""
        before = self._table.get(key)
        if before is None and not state.annotations:
            return False
        after = self.in_force(key) if is_deleted else self._announced_by(key, state, now)
        if after == before:
            return False
        if after is None:
            self._table.drop(key)
        else:
            self._table.put(key, after)
            self._log(after)
        self._note_change()
        return True

    def _announced_by(self, key: Key, state: Object, now: float) -> Work | None:
        if isinstance(state, _GIVEN_COPIES) and state.owner is not None:
            return None
        before, under_way = self._table.get(key), self.in_force(key)
        value = (state.annotations or {}).get(PLANNED_UNTIL)
        if value is None:
            was_removed = under_way is None or (under_way.uid == state.uid and not state.partial)
            return None if was_removed else under_way
        value = value[:_LONGEST_VALUE]
        written_at = before.written_at if before is not None and before.written == value else now
        work = Work(key, state.uid, value, end_in(value), written_at, under_way.began if under_way else written_at)
        return work if work.ends > now else None

    def _log(self, work: Work) -> None:
        about = {"cluster": self._cluster_name, "object": work.key, "until": work.written}
        if work.refusal is None:
            log.info("planned work is announced", extra=about)
        else:
            log.warning("planned work is refused", extra={**about, "reason": work.refusal.name.lower()})
