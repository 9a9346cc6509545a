"""All alerts and incidents of a cluster, brought up to date with the cases."""

import math
from collections.abc import Mapping

from msgspec import structs

from detector.config.rules import SEVERITIES
from detector.engine.alerts.life_cycle import AlertState, step
from detector.engine.alerts.rollup import roll_up
from detector.engine.cluster.model import Cluster
from detector.engine.evaluation.cases import Cases, parse_alert_key
from detector.engine.evaluation.findings import AlertType, Suspect
from detector.engine.evaluation.policy import Policy
from detector.engine.failures import Failures
from detector.engine.incidents.annotations import Annotator
from detector.engine.incidents.causes import Causes
from detector.engine.incidents.grouping import Group, Grouping
from detector.engine.keys import kind_of, subject_of
from detector.engine.output import Alert, Incident
from detector.engine.state.history import History
from detector.engine.state.tables import Tables
from detector.engine.state.timers import Timers

_BLIND_RECHECK = 10.0


class AlertStore:
    def __init__(
        self,
        cluster: Cluster,
        policy: Policy,
        cases: Cases,
        types: Mapping[str, AlertType],
        tables: Tables,
        failures: Failures,
        keep_history: bool,
    ) -> None:
        self._cluster, self._policy, self._cases = cluster, policy, cases
        self._records = tables.open("alerts", AlertState)
        # An alert of a rule that has been removed since the checkpoint must still resolve.
        self._types = {r.name: AlertType(name=r.name, fires="") for r in self._records.rows.values()} | dict(types)
        self.timers = Timers(tables.open("alert-timers", float))
        self._causes = Causes(self._records.rows, self._types, cluster)
        self._grouping = Grouping(cluster.name, self._records, self._causes, tables)
        self._annotator = Annotator(cluster, self._types, self._causes)
        self._at_worst = tables.open("incidents-at-worst", Incident)  # how each will be remembered
        self.resolved = History(tables, "resolved", Alert, keep_history)
        self.closed = History(tables, "closed", Incident, keep_history)
        self.changes: dict[tuple[object, ...], Alert] = {}

    @property
    def due(self) -> float:
        return self.timers.due

    def sweep(self) -> None:
        self.resolved.trim(self._cluster.now)
        self.closed.trim(self._cluster.now)

    def shift(self, seconds: float) -> None:
        self.timers.shift(seconds)

    def take_announced(self) -> list[Alert]:
        changes, self.changes = self.changes, {}
        return list(changes.values())

    def hints(self) -> list[Alert]:
        groups = self._grouping.groups.rows
        records = (record for _, record in sorted(self._records.rows.items()) if record.hint)
        return [self._annotator.alert(record, groups[record.incident]) for record in records]

    def update(self, changed: Mapping[str, bool], rested_until: float) -> None:
        """`changed` has the alerts whose cases have changed, and whether those went by lapsing."""
        changed = dict.fromkeys(self.timers.take(self._cluster.now), False) | dict(changed)
        if not changed:
            return
        now, records = self._cluster.now, self._records.rows
        moved: list[tuple[str, tuple[Suspect, ...]]] = []
        over, touched = [], set[str]()
        for key in sorted(changed):
            record = records.get(key)
            before = record and (record.suspects, record.since, record.serious)
            if (record := self._refresh(key, record)) is None:
                continue
            if before != (record.suspects, record.since, record.serious):
                moved.append((record.subject, record.suspects + (before[0] if before else ())))
            # Evidence that has lapsed has been waited for already.
            if not self._step(key, record, hold=0.0 if changed[key] else self._cluster.settings.hold):
                over.append(key)
            touched.add(record.incident)
        for id in {records[key].incident for key in over if records[key].last_sent}:
            self._remember(id)
        for key in over:
            moved.append((records[key].subject, records[key].suspects))
            self._end(key, records[key])
        firing_now = {key for key in changed if key in records and records[key].fired and not records[key].last_sent}
        regrouped = self._grouping.assign(self._causes.affected_by(moved) | firing_now, now)
        touched.update(regrouped.values(), (records[key].incident for key in regrouped))
        self._tell(sorted(touched - {""}), changed.keys() | regrouped.keys())

    def _refresh(self, key: str, record: AlertState | None) -> AlertState | None:
        name, subject, is_hint = parse_alert_key(key)
        if key in self._cases.members:
            if record is None:
                record = self._records.rows[key] = AlertState(name, subject, self._cluster.now, is_hint)
            self._causes.remove(key, record)
            cases = self._cases.of_alert(key)
            roll_up(record, self._types[name], cases, self._cluster, self._policy)
            self._causes.add(key, record)
        if record is not None:
            self._records.touch(key)
        return record

    def _step(self, key: str, record: AlertState, hold: float) -> bool:
        now, unseen = self._cluster.now, self._cluster.watch_status.unseen
        due = step(record, key in self._cases.members, now, hold)
        if due is None and record.last_sent and any(kind_of(each) in unseen for each in record.objects):
            due = now + _BLIND_RECHECK
        self.timers.set(key, math.inf if due is None else due)
        return due is not None

    def _remember(self, id: str) -> None:
        members, known = self._members(id), self._at_worst.get(id)
        if known is None or known.firing + known.pending < len(members):
            self._at_worst.put(id, self._annotator.incident(id, self._grouping.groups.rows[id], members))

    def _end(self, key: str, record: AlertState) -> None:
        self._causes.remove(key, record)
        self._grouping.members.remove(record.incident, key)
        self._records.drop(key)
        if record.last_sent is not None:
            self._announce(alert := structs.replace(record.last_sent, ends_at=self._cluster.now))
            self.resolved.add(self._cluster.now, alert)

    def _tell(self, incidents: list[str], changed: set[str]) -> None:
        records, now = self._records.rows, self._cluster.now
        for id in incidents:
            group, keys = self._grouping.groups.rows[id], self._grouping.members.of(id)
            if not keys:
                if known := self._at_worst.get(id):
                    root = subject_of(group.root)
                    self.closed.add(now, structs.replace(known, root=root, closed=now, firing=0, pending=0))
                self._at_worst.drop(id)
                self._grouping.close(id)
                continue
            for key in sorted(key for key in keys if records[key].fired is not None):
                record = records[key]
                if not group.fired:
                    self._first_fires(id, group)
                is_root = record.subject == group.root
                if record.resolves is None and (key in changed or is_root):
                    alert = self._annotator.alert(record, group, self._members(id) if is_root else ())
                    if alert != record.last_sent:
                        record.last_sent = alert
                        self._records.touch(key)
                        self._announce(alert)

    def _first_fires(self, id: str, group: Group) -> None:
        root = subject_of(group.root)
        earlier = [incident.closed for incident in self.closed if incident.root == root]
        group.fired, group.recurs, group.last_time = True, len(earlier), earlier[-1] if earlier else None
        self._grouping.groups.touch(id)

    def _announce(self, alert: Alert) -> None:
        self.changes[(*alert.key, alert.starts_at)] = alert

    def _members(self, id: str) -> list[AlertState]:
        return [self._records.rows[key] for key in sorted(self._grouping.members.of(id))]

    def keys(self) -> list[str]:
        return list(self._records.rows)

    def firing(self) -> list[Alert]:
        return [record.last_sent for _, record in sorted(self._records.rows.items()) if record.last_sent]

    def pending(self) -> list[Alert]:
        groups = self._grouping.groups.rows
        records = (record for _, record in sorted(self._records.rows.items()) if not (record.last_sent or record.hint))
        return [self._annotator.alert(record, groups[record.incident]) for record in records]

    def incidents(self) -> list[Incident]:
        """The open ones, the most urgent first, and then the closed ones, the latest first."""
        ranked = []
        for id, group in self._grouping.groups.rows.items():
            members = self._members(id)
            incident = self._annotator.incident(id, group, members)
            weight = sum(1 + record.serious for record in members)
            ranked.append(
                ((not incident.firing, -SEVERITIES.index(incident.severity), -weight, group.opened, id), incident)
            )
        return [incident for _, incident in sorted(ranked, key=lambda item: item[0])] + list(self.closed)[::-1]
