"""Holds a cluster's alerts, and brings them up to date with the cases at each tick."""

from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from detector.config.rules import Severity
from detector.config.values import MINUTE
from detector.engine.alerts import life_cycle
from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.alerts.rollup import rolled_up
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.failures import Failures
from detector.engine.base.findings import AlertType
from detector.engine.base.keys import Key, kind_of
from detector.engine.base.tables import Tables
from detector.engine.base.throttle import Throttle
from detector.engine.base.timers import Timers
from detector.engine.evaluation.cases import Case, Cases, parse_alert_key
from detector.engine.evaluation.policy import Policy
from detector.engine.model.cluster import Cluster
from detector.engine.paging import impact, severity

RETRY = 10.0  # of a step that failed, or of resolving an alert that may not be over
LASTING = MINUTE  # of a loss, before an alert is sent anew for it; a pod that is being replaced is back sooner


class AlertNews:
    """What has happened to the alerts in one tick, for the later stages. The sets hold alerts' keys."""

    def __init__(self) -> None:
        self.updated: set[str] = set()  # they may have something new to say
        self.altered: set[str] = set()  # they are new, or differ in something that a diagnosis depends on
        self.firing: set[str] = set()  # they are about to be sent with new labels
        self.resent: set[str] = set()  # those of `firing` that had been sent before
        self.restarted: set[str] = set()  # they take the place of one that had been sent
        self.ended: list[AlertState] = []
        self.dependencies: set[str] = set()  # the sets of alerts that have changed


class AlertStore:
    def __init__(
        self,
        cluster: Cluster,
        policy: Policy,
        cases: Cases,
        types: Mapping[str, AlertType],
        tables: Tables,
        failures: Failures,
    ) -> None:
        self._cluster, self._policy, self._cases, self._failures = cluster, policy, cases, failures
        self._alerts = alerts = tables.open("alerts", AlertState)
        # An alert of a rule that has been removed since the checkpoint must still resolve.
        removed = {alert.name: AlertType(name=alert.name, fires="") for alert in alerts.rows.values()}
        self.index = AlertIndex(cluster, alerts.rows, removed | dict(types))
        self.timers = Timers(tables, "alert-timers")
        self._throttle = Throttle(tables, "alert", backs_off=False)

    @property
    def due(self) -> float:
        return min(self.timers.due, self._throttle.cooldowns.due)

    def states(self) -> list[AlertState]:
        return [alert for _, alert in sorted(self._alerts.rows.items())]

    def update(self, changed: Mapping[str, bool], cooldown_deadline: float, news: AlertNews) -> None:
        """Moves on each alert that is due or in `changed`, which says of each whether its cases went by lapsing."""
        now = self._cluster.now
        due = {*self.timers.take(now), *self._throttle.take(cooldown_deadline)}
        for key in sorted(due.union(filter(self._must_move, changed))):
            try:
                self._move_on(key, changed.get(key, False), news)
                self._failures.succeeded("alerts")
            except Exception:
                self._failures.note("alerts", key)
                self.timers.set(key, now + RETRY)

    def _must_move(self, key: str) -> bool:
        """Whether the alert is moved on now. A large one is throttled, but neither fires nor ends late."""
        alert = self._alerts.get(key)
        if alert is None or key not in self._cases.members:
            return True
        if alert.fired is None and not alert.is_held and key in self._cases.ready:
            return True
        return self._throttle.admits(key)

    def _move_on(self, key: str, has_lapsed: bool, news: AlertNews) -> None:
        now, before = self._cluster.now, self._alerts.get(key)
        cases = self._cases.of_alert(key)
        alert = self._roll_up(key, before, cases) if cases else before
        if alert is None:
            return
        if before is None or _as_a_cause(before) != _as_a_cause(alert):
            news.dependencies.update(self.index.sets_of(alert), self.index.sets_of(before) if before else ())
            news.altered.add(key)
        # Evidence that has lapsed has been waited for already.
        due = life_cycle.step(alert, bool(cases), now, hold=0.0 if has_lapsed else self._cluster.settings.hold)
        if due is None and alert.is_sent and self._may_not_be_over(alert):
            due = now + RETRY
        if due is None:
            self._end(alert, news)
            return
        self.timers.set(key, due)
        if self._has_critical_case(alert, cases.values()):
            self.send_anew(alert, "critical", news)
        self._alerts.touch(key)
        news.updated.add(key)
        if alert.fired is not None and not alert.is_sent:
            news.firing.add(key)

    def _roll_up(self, key: str, before: AlertState | None, cases: dict[Key, Case]) -> AlertState:
        name, subject, is_hint = parse_alert_key(key)
        now = self._cluster.now
        start = before or AlertState(name, subject, now, next(iter(cases.values())).finding, is_hint)
        alert = rolled_up(start, self.index.types[name], cases, self._cluster, self._policy)
        if before is not None:
            self.index.remove(before)
        self._add(alert)
        self._throttle.done(key, len(cases), now)
        return alert

    def _may_not_be_over(self, alert: AlertState) -> bool:
        """Whether the trouble is between two spells, or its objects cannot be seen for now."""
        status = self._cluster.watch_status
        if alert.key in self._cases.relapses:
            return True
        awaited = status.unseen.keys() - status.given_up
        return any(kind_of(key) in awaited and status.covers_object(key) for key in alert.objects)

    def _add(self, alert: AlertState) -> None:
        self._alerts.put(alert.key, alert)
        self.index.add(alert)

    def _drop(self, alert: AlertState) -> None:
        self.index.remove(alert)
        self._alerts.drop(alert.key)
        self.timers.cancel(alert.key)

    def _end(self, alert: AlertState, news: AlertNews) -> None:
        self._drop(alert)
        news.dependencies.update(self.index.sets_of(alert))
        news.ended.append(alert)
        news.firing.discard(alert.key)

    # An alert that was sent as milder than it has become.

    def _has_critical_case(self, alert: AlertState, cases: Iterable[Case]) -> bool:
        if not alert.may_turn_critical:
            return False
        if self.index.failure_mode(alert) is FailureMode.NODE_DOWN:  # only with other nodes, which page themselves
            return False
        return any(case.finding.critical and case.ready_to_fire for case in cases)

    def check_severity(self, alert: AlertState, news: AlertNews) -> None:
        """Sends the alert anew as critical, once its impact has called for that for long enough."""
        if not alert.may_turn_critical or alert.resolves is not None:
            return
        cluster, row, now = self._cluster, self.index.types[alert.name], self._cluster.now
        is_outage = impact.is_outage(cluster, alert.subject, self.failing_pods(alert))
        is_critical = severity.is_critical_by_impact(row, alert.subject, is_outage, cluster, self._policy)
        since = (alert.critical_since or now) if is_critical else None
        if since != alert.critical_since:
            alert.critical_since = since
            self._alerts.touch(alert.key)
        if since is not None and now - since >= LASTING:
            self.send_anew(alert, "critical", news)

    def failing_pods(self, alert: AlertState) -> list[Key]:
        return [key for key in self._cases.members.of(alert.key) if key.startswith("Pod/")]

    # For the later stages.

    def send_anew(self, alert: AlertState, new_severity: Severity, news: AlertNews) -> None:
        """Has the alert fire again from now, with today's labels, since those that were sent cannot change."""
        alert.severity, alert.fired, alert.is_sent, alert.critical_since = new_severity, self._cluster.now, False, None
        self._alerts.touch(alert.key)
        for keys in (news.updated, news.firing, news.resent):
            keys.add(alert.key)

    def is_only_waiting(self, alert: AlertState) -> bool:
        """Whether nothing but the usual wait keeps a pending alert from firing."""
        if alert.fired is not None or alert.hint or alert.is_held:
            return False
        usual = self.index.types[alert.name].after or 0.0
        for key, case in self._cases.of_alert(alert.key).items():
            wait = self._policy.limits(alert.name, key, case.finding.event_reason).after
            if case.finding.not_before <= self._cluster.now and wait <= usual:
                return True
        return False

    def fire_early(self, alert: AlertState, news: AlertNews) -> None:
        alert.fired = self._cluster.now
        self._alerts.touch(alert.key)
        news.updated.add(alert.key)
        news.firing.add(alert.key)

    def hold(self, alert: AlertState, planned: Key, awaits_cause: bool, news: AlertNews) -> bool:
        """Sets what keeps an unsent alert pending, and fires it if it is ready and nothing does any longer.

        A held alert that is ready comes this far as one that fires, so that its cause is sought with the same care.
        Returns whether what holds it has changed.
        """
        if planned or awaits_cause:
            alert.fired = None
            news.firing.discard(alert.key)
        if (planned, awaits_cause) == (alert.planned, alert.awaits_cause):
            return False
        has_ended = not planned and self._cluster.planned_work.in_force(alert.planned) is None
        alert.outlasted = (alert.planned or alert.outlasted) if has_ended else ""
        alert.planned, alert.awaits_cause = planned, awaits_cause
        self._alerts.touch(alert.key)
        news.updated.add(alert.key)
        if alert.ready_to_fire and not alert.is_held:
            self.fire_early(alert, news)
        return True

    def lead_with_new_cases(self, alert: AlertState, earliest: float, latest: float, news: AlertNews) -> None:
        """Has the alert tell of the cases that began after `earliest`. If none did, it got worse at `latest`."""
        cases = self._cases.of_alert(alert.key)
        onsets = (case.finding.since or 0.0 for case in cases.values())
        alert.worsened = min((onset for onset in onsets if onset > earliest), default=latest)
        news.dependencies.update(self.index.sets_of(self._roll_up(alert.key, alert, cases)))

    def start_anew(self, keys: Iterable[str], news: AlertNews) -> None:
        """Ends each of these alerts that still has cases, and opens a new one from them."""
        for key in sorted(keys):
            if key in self._cases.members:
                self._end(self._alerts.rows[key], news)
                self._move_on(key, False, news)
                news.restarted.add(key)

    def change_subject(self, alert: AlertState, subject: Key) -> AlertState:
        self._drop(alert)
        moved = replace(alert, subject=subject)
        self._add(moved)
        return moved

    def mark_sent(self, alert: AlertState) -> None:
        if not alert.is_sent:
            alert.is_sent = True
            self._alerts.touch(alert.key)


def _as_a_cause(alert: AlertState) -> tuple[object, ...]:
    """Returns all of the alert that a diagnosis, its own or another's, depends on."""
    weight = alert.serious, alert.weak, alert.is_outage, alert.is_excused
    return alert.since, weight, alert.suspects, alert.nodes, alert.images
