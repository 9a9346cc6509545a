"""Gives each alert its incident. Once an alert has fired, that never changes."""

import hashlib
from collections.abc import Iterable

from msgspec import Struct

from detector.config.values import DAY
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.incidents.causes import Causes
from detector.engine.state.index import Index
from detector.engine.state.tables import Table, Tables


class Group(Struct, gc=False, omit_defaults=True):
    """An open incident."""

    root: str
    opened: float
    began: float  # when its trouble did
    fired: bool = False
    recurs: int = 0  # earlier incidents with this root
    last_time: float | None = None  # and when the latest of them closed


class Grouping:
    def __init__(self, cluster: str, records: Table[AlertState], causes: Causes, tables: Tables) -> None:
        self._cluster, self._records, self._causes = cluster, records, causes
        self.groups = tables.open("incidents", Group)
        self.members = Index()  # alerts, by incident
        self._by_root = Index()
        for id, group in self.groups.rows.items():
            self._by_root.add(group.root, id)
        for key, record in records.rows.items():
            self.members.add(record.incident, key)

    def assign(self, keys: Iterable[str], now: float) -> dict[str, str]:
        """Traces these alerts again. Returns those whose cause has changed, each with the incident that it had."""
        records, touched = self._records.rows, {}
        # Those that have been notified go first, so that a late root finds their incident and joins it.
        for key in sorted(keys, key=lambda key: (records[key].last_sent is None, records[key].opened, key)):
            record = records[key]
            before = record.incident, record.chain
            if record.last_sent is None:
                self._place(key, record, now)
            else:
                self._deepen(record)
            if before != (record.incident, record.chain):
                self._records.touch(key)
                touched[key] = before[0]
        return touched

    def _deepen(self, record: AlertState) -> None:
        """A cause that has been mended stays the cause; one that turns out to have a cause of its own gives way."""
        chain = self._causes.trace(record)
        if record.root in (record.subject, *(link.key for link in chain)) and chain:
            record.chain = chain
            group = self.groups.rows[record.incident]
            if group.root != record.root and group.root in (record.subject, *(link.key for link in chain)):
                self._by_root.remove(group.root, record.incident)
                group.root = record.root
                self._by_root.add(group.root, record.incident)
                self.groups.touch(record.incident)

    def _place(self, key: str, record: AlertState, now: float) -> None:
        record.chain = self._causes.trace(record)
        incident = self._join_notified(record) or self._oldest_for(record) or self._open(record, now)
        if incident != record.incident:
            self.members.remove(record.incident, key)
            self.members.add(incident, key)
            record.incident = incident

    def _join_notified(self, record: AlertState) -> str | None:
        """The incident in which its root has been notified, with any cause that has since been mended."""
        known = self._causes.alerts_on(record.root) if record.chain else self._causes.siblings(record)
        for other in sorted((other for other in known if other.last_sent), key=lambda other: other.opened):
            if record.since is None or record.began - other.began <= DAY:
                if all(link.key != record.subject for link in other.chain):
                    record.chain += other.chain
                return other.incident
        return None

    def _oldest_for(self, record: AlertState) -> str | None:
        groups = self.groups.rows
        recent = [
            id for id in self._by_root.of(record.root) if record.since is None or record.since - groups[id].began <= DAY
        ]
        return min(recent, key=lambda id: (not groups[id].fired, groups[id].opened, id), default=None)

    def _open(self, record: AlertState, now: float) -> str:
        seed = f"{self._cluster}|{record.root}|{record.name}|{now}"
        id = hashlib.blake2s(seed.encode(errors="replace"), digest_size=5).hexdigest()
        began = min((cause.began for cause in self._causes.alerts_on(record.root)), default=record.began)
        self.groups.put(id, Group(record.root, now, max(began, record.began - DAY)))
        self._by_root.add(record.root, id)
        return id

    def close(self, id: str) -> None:
        self._by_root.remove(self.groups.rows[id].root, id)
        self.groups.drop(id)
