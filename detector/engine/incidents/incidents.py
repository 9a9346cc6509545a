"""A cluster's incidents: keeps what is said of each up to date, and closes it when its last alert has ended."""

from collections.abc import Iterator

from msgspec.structs import replace

from detector.config.rules import SEVERITIES
from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base.keys import subject_of
from detector.engine.base.tables import Tables
from detector.engine.incidents import impact, recent_changes
from detector.engine.incidents.closed import ClosedIncidents
from detector.engine.incidents.grouping import Group, Grouping
from detector.engine.incidents.worsening import Worsening
from detector.engine.output import Incident
from detector.engine.paging import severity
from detector.engine.text import annotations
from detector.engine.text import roots as root_text


class Incidents:
    def __init__(self, scene: AlertIndex, grouping: Grouping, tables: Tables, keep_history: bool) -> None:
        self._scene, self._grouping, self._groups = scene, grouping, grouping.groups
        self._at_worst = tables.open("incidents-at-worst", Incident)  # how each will be remembered
        self.closed = ClosedIncidents(tables, keep_history)

    def members(self, id: str) -> list[AlertState]:
        """The most telling first."""
        return root_text.by_relevance(self._scene, self._groups.rows[id], self._grouping.alerts_of(id))

    def describe(self, id: str, members: list[AlertState], has_new_root: bool) -> bool:
        """Brings what is said of the incident up to date. Returns whether its alerts must say something new."""
        scene, group = self._scene, self._groups.rows[id]
        before = group.text, group.changes, group.recurs
        firing = [member for member in members if member.fired is not None]
        alerts = self._weightiest(members)
        group.text = root_text.for_group(scene, group, members)
        group.speaker = next((alert.key for alert in firing if alert.resolves is None), group.speaker)
        if not group.fired:
            group.impact = None  # what was only pending is no part of its worst
        worst_before = group.impact
        if group.impact is None or self._is_by_rule(alerts[0]):
            group.impact = impact.at_worst(group.impact, alerts, scene.cluster)
        if has_new_root or not group.fired:
            group.since, group.changes = (
                min((each.since for each in alerts if each.since is not None), default=None),
                (),
            )
        if not group.changes:  # once found they are kept, as the evidence for them expires
            group.changes = recent_changes.changes_before(scene, group.root, members, group.since)
        if firing and (has_new_root or not group.fired):
            group.recurs, group.last_time = self.closed.like(subject_of(group.root), group.text.alertname)
            group.fired = True
        if group.fired:
            self._remember(id, group, members, is_at_its_worst=group.impact is not worst_before)
        return before != (group.text, group.changes, group.recurs)

    def _weightiest(self, members: list[AlertState]) -> list[AlertState]:
        """Those that show whom it affects and since when. A learned alert is on a wide scope and a whole window."""
        alerts = [member for member in members if not member.hint]
        return list(filter(self._is_by_rule, alerts)) or alerts or members

    def _is_by_rule(self, alert: AlertState) -> bool:
        return not alert.hint and not self._scene.is_learned(alert)

    def _remember(self, id: str, group: Group, members: list[AlertState], is_at_its_worst: bool) -> None:
        """It is remembered with the most alerts that it had, and the deepest root."""
        known, now = self._at_worst.get(id), annotations.as_incident(self._scene, id, group, members, is_over=True)
        if known is None:
            self._at_worst.put(id, now)
            return
        if now.root == known.root:
            is_as_bad = is_at_its_worst and _size(now) == _size(known)
            telling = now if is_as_bad or _size(now) > _size(known) else known
        else:  # a deeper root is the better one; that of what was left once the root had mended is not
            telling = now if len(group.causes) > 1 else known
        firing, pending = max(_size(now), _size(known))
        worst = severity.highest((now.severity, known.severity))
        self._at_worst.put(
            id, replace(telling, severity=worst, firing=firing, pending=pending, merged=now.merged, impact=now.impact)
        )

    def renew(self, worsening: Worsening) -> str:
        """Goes on with the incident under a new id, which it returns. A change just before the worsening now leads."""
        old, new = worsening.earlier_id, self._grouping.renew(worsening)
        if (known := self._at_worst.get(old)) is not None:
            self._at_worst.drop(old)
            self._at_worst.put(new, replace(known, id=new))
        group = self._groups.rows[new]
        latest = recent_changes.changes_before(self._scene, group.root, self.members(new), worsening.time)
        group.changes = latest or group.changes
        return new

    def is_over(self, id: str) -> bool:
        """A hint that outlasts the alerts does not keep their incident open."""
        keys = self._grouping.members.of(id)
        return not keys or (self._groups.rows[id].fired and all(self._scene.alerts[key].hint for key in keys))

    def close(self, id: str) -> None:
        now, known = self._scene.cluster.now, self._at_worst.get(id)
        if known is not None and not self._groups.rows[id].merged_away:
            self.closed.add(now, replace(known, closed=now, firing=0, pending=0, hints=0))
        self._at_worst.drop(id)
        self._grouping.close(id)

    def all(self) -> list[Incident]:
        """Those that fire, the most urgent first; those that are pending; the closed ones; those of hints alone."""
        ranked = sorted(self._open(), key=lambda each: each[0])
        with_alerts = [incident for _, incident in ranked if incident.firing or incident.pending]
        hints_alone = [incident for _, incident in ranked if not (incident.firing or incident.pending)]
        return with_alerts + self.closed.latest_first() + hints_alone

    def _open(self) -> Iterator[tuple[tuple[float, ...], Incident]]:
        for id, group in sorted(self._groups.rows.items()):
            members = self.members(id)
            incident = annotations.as_incident(self._scene, id, group, members)
            if incident.firing or incident.pending:
                weight = sum(1 + member.serious for member in members if not member.hint)
                yield (not incident.firing, -SEVERITIES.index(incident.severity), -weight, group.opened), incident
            else:
                is_weak = all(member.weak for member in members) and not any(member.chain for member in members)
                yield (2, is_weak, -self._last_changed(group, members), -len(members)), incident

    def _last_changed(self, group: Group, hints: list[AlertState]) -> float:
        times = [change.time for change in group.changes]
        for known in map(self._scene.cluster.objects.get, {group.root, *(hint.subject for hint in hints)}):
            if known is not None and known.state is not None:
                write = known.state.writer
                times += (known.state.created or 0.0, write.time or 0.0 if write else 0.0)
        return max(times, default=0.0)


def _size(incident: Incident) -> tuple[int, int]:
    return incident.firing, incident.pending
