"""All alerts of a cluster, brought up to date with the cases at each tick."""

from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from detector.config.rules import Severity
from detector.engine.alerts import life_cycle
from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.alerts.rollup import rolled_up
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.failures import Failures
from detector.engine.base.findings import AlertType
from detector.engine.base.history import History
from detector.engine.base.keys import key_of, kind_of, subject_of
from detector.engine.base.tables import Tables
from detector.engine.base.throttle import Throttle
from detector.engine.base.timers import Timers
from detector.engine.causes.diagnoses import Causes
from detector.engine.evaluation.cases import Case, Cases, alert_key, parse_alert_key
from detector.engine.evaluation.policy import Policy
from detector.engine.incidents import impact
from detector.engine.incidents.grouping import Grouping
from detector.engine.incidents.incidents import Incidents
from detector.engine.incidents.worsening import LASTING, SETTLING, Baselines, Verdict
from detector.engine.model.cluster import Cluster
from detector.engine.output import Alert, Incident
from detector.engine.paging import severity
from detector.engine.text import annotations

_RETRY = 10.0  # of a step that failed, or of resolving an alert whose objects are out of sight


class _Tick:
    """What the steps of one update hand on to the next."""

    def __init__(self) -> None:
        self.changed: set[str] = set()  # alerts that may have something new to say
        self.to_trace: set[str] = set()
        self.topics: set[str] = set()  # of the alerts that have come, gone or become something else
        self.firing_now: set[str] = set()
        self.superseded: dict[str, tuple[Alert, AlertState]] = {}  # by key: as it was sent, and as it goes on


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
        self._cluster, self._policy, self._cases, self._failures = cluster, policy, cases, failures
        self._alerts = alerts = tables.open("alerts", AlertState)
        # An alert of a rule that has been removed since the checkpoint must still resolve.
        removed = {alert.name: AlertType(name=alert.name, fires="") for alert in alerts.rows.values()}
        self._scene = scene = AlertIndex(cluster, alerts.rows, removed | dict(types))
        self._causes = Causes(scene, alerts, tables, failures)
        self._baselines = Baselines(scene, cases, tables)
        self._grouping = Grouping(scene, alerts, self._baselines, tables)
        self._incidents = Incidents(scene, self._grouping, tables, keep_history)
        self.timers = Timers(tables, "alert-timers")
        self._alert_throttle, self._incident_throttle = Throttle(tables, "alert"), Throttle(tables, "incident")
        self._throttles = (self._alert_throttle, self._incident_throttle, self._causes.throttle)
        self.resolved = History(tables, "resolved", Alert, keep_history)
        self._announced: dict[tuple[object, ...], Alert] = {}
        for id, group in self._grouping.groups.rows.items():
            if group.fired and id not in self._baselines:  # it was stored by a release that kept none
                self._baselines.timers.no_later_than(id, cluster.now)

    @property
    def due(self) -> float:
        return min(
            self.timers.due, self._baselines.timers.due, *(throttle.cooldowns.due for throttle in self._throttles)
        )

    def update(self, changed: Mapping[str, bool], cooldown_deadline: float) -> None:
        """`changed` has the alerts whose cases have changed, and whether those went by lapsing."""
        if not changed and self.due > cooldown_deadline:
            return
        tick, now = _Tick(), self._cluster.now
        due = {*self.timers.take(now), *self._alert_throttle.take(cooldown_deadline)}
        for key in sorted(due.union(filter(self._must_move, changed))):
            try:
                self._move_on(key, changed.get(key, False), tick)
                self._failures.succeeded("alerts")
            except Exception:
                self._failures.note("alerts", key)
                self.timers.set(key, now + _RETRY)
        try:
            self._group(tick, cooldown_deadline)
            if self._start_anew_what_outlasts_its_cause(tick):
                self._group(tick, cooldown_deadline)
            self._check_for_worsening(tick)
            if tick.superseded:  # what has got worse may explain more than it did
                self._group(tick, cooldown_deadline)
            self._tell(tick, cooldown_deadline)
            self._failures.succeeded("grouping")
        except Exception:
            self._failures.note("grouping")
            for key in tick.changed:
                self.timers.no_later_than(key, now + _RETRY)
        for sent, successor in tick.superseded.values():
            self._resolve(annotations.superseded(sent, successor))

    # From cases to the life cycle.

    def _must_move(self, key: str) -> bool:
        """A large alert rests between two changes of its figures, but neither fires nor ends late."""
        alert = self._alerts.get(key)
        if alert is None or key not in self._cases.members:
            return True
        if alert.fired is None and key in self._cases.ready:
            return True
        return self._alert_throttle.admits(key)

    def _move_on(self, key: str, has_lapsed: bool, tick: _Tick) -> None:
        now, before = self._cluster.now, self._alerts.get(key)
        cases = self._cases.of_alert(key)
        alert = self._roll_up(key, before, cases) if cases else before
        if alert is None:
            return
        if before is None or _as_a_cause(before) != _as_a_cause(alert):
            tick.topics.update(self._scene.topics(alert), self._scene.topics(before) if before else ())
            tick.to_trace.add(key)
        # Evidence that has lapsed has been waited for already.
        due = life_cycle.step(alert, bool(cases), now, hold=0.0 if has_lapsed else self._cluster.settings.hold)
        if due is None and alert.last_sent is not None and self._is_out_of_sight(alert):
            due = now + _RETRY
        if due is None:
            tick.topics.update(self._scene.topics(alert))
            self._end(alert)
            return
        self.timers.set(key, due)
        if self._has_turned_critical(alert, cases.values()):
            self._send_anew(alert, tick, "critical")
        self._alerts.touch(key)
        tick.changed.add(key)
        self._grouping.touched.add(alert.incident)
        if alert.fired is not None and alert.last_sent is None:
            tick.firing_now.add(key)
        if alert.last_sent is None or alert.cause is None or alert.orphaned is not None:
            tick.to_trace.add(key)

    def _has_turned_critical(self, alert: AlertState, cases: Iterable[Case]) -> bool:
        """Whether a rule now says that the trouble is critical, of an alert that was sent as milder."""
        if not alert.may_turn_critical:
            return False
        if self._scene.trouble(alert) is FailureMode.NODE_DOWN:  # it is so only with other nodes, which page themselves
            return False
        return any(case.finding.critical and case.ready_to_fire for case in cases)

    def _roll_up(self, key: str, before: AlertState | None, cases: dict[str, Case]) -> AlertState:
        name, subject, is_hint = parse_alert_key(key)
        now = self._cluster.now
        start = before or self._take_over_ungrouped(name, subject) or AlertState(name, subject, now, is_hint)
        alert = rolled_up(start, self._scene.types[name], cases, self._cluster, self._policy)
        alert.impact = impact.at_worst(alert.impact, [alert], self._cluster)
        if before is not None:
            self._scene.remove(before)
        self._alerts.put(key, alert)
        self._scene.add(alert)
        self._alert_throttle.done(key, len(cases), now)
        return alert

    def _take_over_ungrouped(self, name: str, subject: str) -> AlertState | None:
        """The first release knew no API groups. Its alert on a custom resource goes on here, and does not page anew."""
        named = subject_of(subject)
        old_key = alert_key(name, key_of(named.kind, named.namespace, named.name))
        old = self._alerts.get(old_key) if named.group else None
        if old is None or old.last_sent is None or old_key in self._cases.members:
            return None
        self._drop(old)
        self._grouping.members.add(old.incident, alert_key(name, subject))
        return replace(old, subject=subject, cause=None, reads=())

    def _is_out_of_sight(self, alert: AlertState) -> bool:
        """Whether the trouble may not be over: it is between two spells, or its objects cannot be seen for now."""
        status = self._cluster.watch_status
        if alert.key in self._cases.relapses:
            return True
        awaited = status.unseen.keys() - status.given_up
        return any(kind_of(key) in awaited and status.covers_object(key) for key in alert.objects)

    def _end(self, alert: AlertState) -> None:
        self._drop(alert)
        if alert.last_sent is not None:
            self._resolve(alert.last_sent)

    def _resolve(self, sent: Alert) -> None:
        resolved = replace(sent, ends_at=self._cluster.now)
        self._announce(resolved)
        self.resolved.add(self._cluster.now, resolved)

    def _send_anew(self, alert: AlertState, tick: _Tick, new_severity: Severity) -> None:
        """A label cannot change, so the alert that was sent ends, and one with today's labels takes its place."""
        if alert.last_sent is not None:
            tick.superseded[alert.key] = alert.last_sent, alert
        alert.severity, alert.fired, alert.last_sent, alert.critical_since = new_severity, self._cluster.now, None, None
        self._alerts.touch(alert.key)
        self._grouping.touched.add(alert.incident)
        tick.changed.add(alert.key)
        tick.firing_now.add(alert.key)

    def _drop(self, alert: AlertState) -> None:
        self._scene.remove(alert)
        self._causes.forget(alert)
        self._grouping.remove(alert)
        self._alerts.drop(alert.key)
        self.timers.cancel(alert.key)

    # From alerts to incidents.

    def _group(self, tick: _Tick, cooldown_deadline: float) -> None:
        alerts = self._alerts.rows
        tick.to_trace |= self._causes.possible_signs_of(tick.firing_now)
        retraced = self._causes.retrace(tick.to_trace & alerts.keys(), tick.topics, cooldown_deadline)
        for key in (tick.to_trace | self._causes.take_orphaned()) & alerts.keys():
            self.timers.no_later_than(key, self._causes.gives_up_cause_at(alerts[key]))
        unplaced = (key for key in tick.changed & alerts.keys() if not alerts[key].incident)
        self._grouping.assign(retraced, {*tick.firing_now, *unplaced})
        tick.changed |= retraced.keys()

    def _start_anew_what_outlasts_its_cause(self, tick: _Tick) -> bool:
        """Ends and reopens those alerts, whose trouble is not the one that people know of. True if there were any."""
        keys, self._grouping.outlasting = sorted(self._grouping.outlasting), set()
        for key in keys:
            if key in self._cases.members:
                self._end(self._alerts.rows[key])
                self._move_on(key, False, tick)
        return bool(keys)

    # When things get worse.

    def _check_for_worsening(self, tick: _Tick) -> None:
        baselines, alerts = self._baselines, self._alerts.rows
        ids = {alerts[key].incident for key in tick.firing_now}
        ids = {id for id in ids if id not in baselines or id not in self._incident_throttle.cooldowns}
        ids.update(baselines.timers.take(self._cluster.now))
        for id in sorted(ids & self._grouping.members.keys()):
            try:
                self._check_incident(id, tick)
            except Exception:
                self._failures.note("worsening", id)
                baselines.timers.no_later_than(id, self._cluster.now + _RETRY)

    def _check_incident(self, id: str, tick: _Tick) -> None:
        members = self._grouping.alerts_of(id)
        for alert in members:
            if self._has_lost_something_vital(alert):
                self._send_anew(alert, tick, "critical")
        if verdict := self._baselines.check(id, members):
            self._escalate(verdict, members, tick)

    def _has_lost_something_vital(self, alert: AlertState) -> bool:
        """Whether an alert that was sent as milder has been critical by its impact for long enough to say so."""
        if not alert.may_turn_critical or alert.resolves is not None:
            return False
        now, pods = self._cluster.now, [key for key in self._cases.members.of(alert.key) if key.startswith("Pod/")]
        as_it_is = replace(alert, is_outage=severity.is_outage(self._cluster, alert.subject, pods))
        by_impact = severity.by_impact(as_it_is, self._scene.types[alert.name], False, self._cluster, self._policy)
        since = (alert.critical_since or now) if by_impact == "critical" else None
        if since != alert.critical_since:
            alert.critical_since = since
            self._alerts.touch(alert.key)
        return since is not None and now - since >= LASTING

    def _escalate(self, verdict: Verdict, members: list[AlertState], tick: _Tick) -> None:
        """Sends what is worse off, and the alert that speaks for the incident, under a new id."""
        speaker = self._grouping.groups.rows[verdict.worsening.earlier_id].speaker
        self._incidents.renew(verdict.worsening)
        for alert in members:
            is_news = alert.key == speaker or alert.subject in verdict.subjects
            if is_news and alert.last_sent is not None and alert.resolves is None:
                self._send_anew(alert, tick, alert.severity)
            if alert.key in tick.superseded and alert.subject in verdict.subjects:
                cases = self._cases.of_alert(alert.key)
                onsets = (case.finding.since or 0.0 for case in cases.values())
                time = verdict.worsening.time
                alert.worsened = min((onset for onset in onsets if onset > time - SETTLING), default=time)
                tick.topics.update(self._scene.topics(self._roll_up(alert.key, alert, cases)))

    # From incidents to what is said.

    def _tell(self, tick: _Tick, cooldown_deadline: float) -> None:
        grouping, alerts = self._grouping, self._alerts.rows
        to_tell = {key for key in tick.changed if key in alerts}
        urgent = {alerts[key].incident for key in tick.firing_now if not alerts[key].chain}
        grouping.touched.update(self._incident_throttle.take(cooldown_deadline))
        while grouping.touched:  # closing one can open another, for the hints that are left
            touched, grouping.touched = sorted(grouping.touched & grouping.groups.rows.keys()), set()
            for id in touched:
                grouping.groups.touch(id)
                try:
                    to_tell.update(self._review(id, tick, is_urgent=id in urgent))
                except Exception:
                    self._failures.note("incidents", id)
        grouping.rerooted.clear()
        for key in sorted(to_tell):
            if alerts[key].fired is not None and alerts[key].resolves is None:
                self._send(alerts[key])

    def _review(self, id: str, tick: _Tick, is_urgent: bool) -> Iterable[str]:
        """Returns the alerts that have something new to say because of it."""
        incidents, group = self._incidents, self._grouping.groups.rows[id]
        if incidents.is_over(id):
            incidents.close(id)
            return ()
        has_new_root = id in self._grouping.rerooted or not group.text.title
        if not (is_urgent or has_new_root or self._incident_throttle.admits(id)):
            return ()
        members, speaker = incidents.members(id), group.speaker
        _raise_root_to_its_symptoms(members, tick.firing_now)
        has_news = incidents.describe(id, members, has_new_root)
        self._incident_throttle.done(id, len(members), self._cluster.now)
        if has_news:
            return [member.key for member in members]
        return [key for key in (speaker, group.speaker) if key in self._alerts.rows]

    def _send(self, state: AlertState) -> None:
        alert = self._as_alert(state)
        if alert != state.last_sent:
            state.last_sent = alert
            self._alerts.touch(state.key)
            self._announce(alert)

    def _as_alert(self, state: AlertState) -> Alert:
        try:
            return annotations.as_alert(self._scene, state, self._grouping.groups.rows[state.incident])
        except Exception:
            self._failures.note("annotations", state.key)
            return annotations.bare_alert(self._scene, state)

    def _announce(self, alert: Alert) -> None:
        self._announced[(*alert.key, alert.starts_at)] = alert

    # For the engine.

    def take_announced(self) -> list[Alert]:
        announced, self._announced = self._announced, {}
        return list(announced.values())

    def sweep(self) -> None:
        self.resolved.trim(self._cluster.now)
        self._incidents.closed.trim(self._cluster.now)

    def shift(self, seconds: float) -> None:
        """After a step of the cluster's clock."""
        self._grouping.shift(seconds)
        self._baselines.shift(seconds)
        for key, alert in self._alerts.rows.items():
            life_cycle.shift(alert, seconds)
            self._alerts.touch(key)
            if alert.last_sent is not None:
                self._announce(alert.last_sent)

    def keys(self) -> list[str]:
        return list(self._alerts.rows)

    def states(self) -> list[AlertState]:
        return [alert for _, alert in sorted(self._alerts.rows.items())]

    def firing(self) -> list[Alert]:
        return [alert.last_sent for alert in self.states() if alert.last_sent is not None]

    def pending(self) -> list[Alert]:
        return [self._as_alert(alert) for alert in self.states() if alert.last_sent is None and not alert.hint]

    def hints(self) -> list[Alert]:
        return [self._as_alert(alert) for alert in self.states() if alert.hint]

    def incidents(self) -> list[Incident]:
        return self._incidents.all()


def _as_a_cause(alert: AlertState) -> tuple[object, ...]:
    """All of it that a trace, its own or another's, depends on."""
    return alert.since, alert.serious, alert.is_outage, alert.suspects, alert.nodes, alert.images, alert.weak


def _raise_root_to_its_symptoms(members: list[AlertState], firing_now: set[str]) -> None:
    """So that no inhibit rule hides a root behind one of its own symptoms. A label that was sent cannot change."""
    for root in members:
        if root.key in firing_now and not root.severity_is_set and not root.chain:
            symptoms = [each for each in members if each.serious and not each.hint and each.cause is not None]
            caused = (each.severity for each in symptoms if each.cause and root.key in each.cause.path)
            root.severity = severity.highest((root.severity, *caused))
