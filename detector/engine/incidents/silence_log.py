"""The silences that have covered a cluster's incidents. Delivery learns of them from Alertmanager.

They are kept here only so that they are saved, moved and shown with the incidents. No decision reads them.
"""

from collections import deque
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from detector.config.values import DAY
from detector.engine.base.tables import Table, Tables
from detector.engine.output import Incident, Silence

KEPT_FOR = 90 * DAY  # as long as the incidents themselves
KEPT_IDS = 5000  # at most; a silence of a whole cluster covers every incident in it
_KEPT_FOR_AN_ID = 10  # more than a card can show

_Row = tuple[Silence, ...]


class Coverage(NamedTuple):
    """What Alertmanager does with the alerts that are sent under one incident id."""

    silences: _Row
    is_whole: bool  # none of the alerts notifies anyone


class SilenceLog:
    """Takes notes from any thread, and writes them to its table only on `store`, when no checkpoint is being cut."""

    def __init__(self, tables: Tables) -> None:
        self._table: Table[_Row] = tables.open("silences", _Row)
        self._rows = dict(sorted(self._table.rows.items(), key=lambda item: _last_end(item[1])))
        self._in_force = {id for id, row in self._rows.items() if any(each.ended is None for each in row)}
        self._unstored: deque[str] = deque()
        self._coverage: Mapping[str, Coverage] = {id: _presumed(self._rows[id]) for id in self._in_force}

    def note(self, coverage: Mapping[str, Coverage], now: float) -> None:
        """Records what covers each id that has alerts now. Any other silence has ended. `now` is the wall clock's."""
        self._coverage = coverage
        covered = {id for id, each in coverage.items() if each.silences}
        for id in sorted(covered | self._in_force):
            present = coverage[id].silences if id in covered else ()
            self._update(id, present, now)
        self._in_force = covered
        self._trim(now)

    def _update(self, id: str, present: _Row, now: float) -> None:
        before, present_ids = self._rows.get(id, ()), {silence.id for silence in present}
        over = [replace(each, ended=each.ended or now) for each in before if each.id not in present_ids]
        row = (*over, *present)[-_KEPT_FOR_AN_ID:]
        if row != before:
            self._rows[id] = row
            self._unstored.append(id)

    def _trim(self, now: float) -> None:
        """Drops the oldest ids, whose silences have all ended."""
        excess, dropped = len(self._rows) - KEPT_IDS, list[str]()
        for id, row in self._rows.items():
            if id in self._in_force:
                continue
            if len(dropped) >= excess and _last_end(row) >= now - KEPT_FOR:
                break
            dropped.append(id)
        for id in dropped:
            del self._rows[id]
        self._unstored.extend(dropped)

    def store(self) -> None:
        """Makes the notes part of the next checkpoint."""
        while self._unstored:
            id = self._unstored.popleft()
            if row := self._rows.get(id):
                self._table.put(id, row)
            else:
                self._table.drop(id)

    def attached(self, incident: Incident) -> Incident:
        """Returns the incident with the silences that have covered any of its ids."""
        found = [silence for id in (*incident.merged, incident.id) for silence in self._rows.get(id, ())]
        if not found:
            return incident
        return replace(incident, silences=_distinct(found), silenced=self._is_wholly_covered(incident))

    def _is_wholly_covered(self, incident: Incident) -> bool:
        coverage = self._coverage
        if incident.id not in coverage:  # it is over, or has just taken a new id, and notifies under that
            return False
        return all(coverage[id].is_whole for id in (incident.id, *incident.merged) if id in coverage)


def _presumed(row: _Row) -> Coverage:
    """Returns what a restored row shows of its id's coverage, which serves until Alertmanager has been asked."""
    in_force = tuple(each for each in row if each.ended is None)
    return Coverage(in_force, is_whole=any(each.acknowledgement and not each.scope for each in in_force))


def _last_end(row: _Row) -> float:
    return max(silence.ended or silence.starts for silence in row)


def _distinct(silences: Iterable[Silence]) -> _Row:
    """Returns them oldest first, without the copies that one has for each id and for each Alertmanager."""
    first: dict[Silence, Silence] = {}
    for silence in sorted(silences, key=lambda each: each.starts):
        first.setdefault(replace(silence, id="", starts=0.0), silence)
    return tuple(first.values())
