"""Keeps closed incidents for 90 days, each whole and compressed, and unpacks one only when it is asked for."""

import math
import zlib
from collections.abc import Iterable

import msgspec
from msgspec import Struct

from detector.config.values import DAY
from detector.engine.base.keys import subject_key
from detector.engine.base.tables import Tables
from detector.engine.incidents.ended_alerts import Ended
from detector.engine.incidents.register import Entry, Register
from detector.engine.model.change_log import ChangeRow, in_order
from detector.engine.model.cluster import Cluster
from detector.engine.output import Alert, Change, Incident, PossibleCause, Step

KEPT_FOR = 90 * DAY
# For each cluster. They bound its memory and its checkpoint however bad a quarter is; the oldest incidents go first.
MOST_INCIDENTS = 10_000
MOST_BYTES = 16 << 20
_MOST_LATER_CHANGES = 50  # the last ones, among which is any that mended it


class LaterChanges(Struct, frozen=True):
    """What was done to an incident's objects while it was open."""

    rows: tuple[ChangeRow, ...] = ()
    left_out: int = 0


class Record(Struct, frozen=True):
    """All that is kept of a closed incident. It is stored, so it may only gain fields with defaults."""

    incident: Incident
    alerts: tuple[Alert, ...]
    alerts_left_out: int
    later_changes: LaterChanges


class _Row(Struct, frozen=True, gc=False):
    entry: Entry
    packed: bytes  # its Record, as MessagePack in zlib


class Reach(Struct, frozen=True):
    """How far back the archive is complete."""

    since: float
    is_cut: bool = False  # incidents until then were dropped for lack of room, not for their age


_decoder = msgspec.msgpack.Decoder(Record)


class Archive:
    def __init__(self, cluster: Cluster, register: Register, tables: Tables, whole: bool) -> None:
        """Opens the tables, and enters each incident in the register. With `whole`, none is ever dropped."""
        self._cluster, self._register, self._whole = cluster, register, whole
        self._rows = tables.open("archive", _Row)  # by "#number", in the order of closing
        self._reach = tables.open("archive-reach", Reach)
        numbers = sorted(int(key[1:]) for key in self._rows.rows)
        self._first = numbers[0] if numbers else 0
        self.bytes = 0
        for number in numbers:
            self._enter(number)

    @property
    def has_begun(self) -> bool:
        return bool(self._reach.rows)

    @property
    def reach(self) -> Reach:
        return self._reach.get("reach") or Reach(self._cluster.now)

    def add(self, incident: Incident, ended: Ended) -> None:
        later = later_changes(self._cluster, incident, ended.alerts)
        packed = zlib.compress(msgspec.msgpack.encode(Record(incident, ended.alerts, ended.left_out, later)))
        number = self._first + len(self._rows.rows)
        self._rows.put(f"#{number}", _Row(_entry(incident, ended), packed))
        self._enter(number)
        self._begin(incident.opened)
        self._drop_oldest(closed_before=-math.inf)

    def _enter(self, number: int) -> None:
        row = self._rows.rows[key := f"#{number}"]
        self._register.put(key, row.entry, (-(row.entry.closed or 0.0), -number))
        self.bytes += len(row.packed)

    def _begin(self, time: float) -> None:
        if not self.has_begun:
            self._reach.put("reach", Reach(time))

    def record(self, key: str) -> Record:
        return _decoder.decode(zlib.decompress(self._rows.rows[key].packed))

    def trim(self, now: float) -> None:
        self._begin(now)
        self._drop_oldest(closed_before=now - KEPT_FOR)

    def _drop_oldest(self, closed_before: float) -> None:
        while self._rows.rows and not self._whole:
            row = self._rows.rows[key := f"#{self._first}"]
            closed = row.entry.closed or 0.0
            is_full = len(self._rows.rows) > MOST_INCIDENTS or self.bytes > MOST_BYTES
            if closed >= closed_before and not is_full:
                return
            self._rows.drop(key)
            self._register.drop(key)
            self._first += 1
            self.bytes -= len(row.packed)
            self._reach.put("reach", Reach(closed, is_cut=is_full))


def _entry(incident: Incident, ended: Ended) -> Entry:
    of_alerts = (alert.subject.namespace for alert in ended.alerts)
    namespaces = {*incident.namespaces, incident.root.namespace, *of_alerts, *ended.namespaces} - {""}
    suspected = [cause.change for cause in incident.causes if cause.change]
    blamed = [change for change in incident.changes if change.blamed]
    return Entry(
        ids=(incident.id, *incident.merged),
        state="resolved",
        severity=incident.severity,
        namespaces=tuple(sorted(namespaces)),
        writes=tuple(sorted({(subject_key(change.subject), change.time) for change in (*blamed, *suspected)})),
        opened=incident.opened,
        closed=incident.closed,
        began=incident.began,
        fleet_cause=incident.fleet_cause.id if incident.fleet_cause else "",
    )


def later_changes(cluster: Cluster, incident: Incident, alerts: Iterable[Alert]) -> LaterChanges:
    """Returns the changes to any object that the incident names, made while it was open, that it does not list."""
    named: tuple[Step | Change | PossibleCause | Alert, ...]
    named = (*incident.chain, *incident.changes, *incident.causes, *alerts)
    keys = {subject_key(subject) for subject in (incident.root, *(each.subject for each in named))}
    listed = {(subject_key(change.subject), change.time) for change in incident.changes}
    until = incident.closed or math.inf
    rows = [
        row
        for key in keys
        for row in cluster.change_log.of(key)
        if incident.opened < row.time <= until and (key, row.time) not in listed
    ]
    rows.sort(key=in_order)
    return LaterChanges(tuple(rows[-_MOST_LATER_CHANGES:]), max(0, len(rows) - _MOST_LATER_CHANGES))
