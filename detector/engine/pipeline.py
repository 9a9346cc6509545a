"""Takes the changed cases of one tick through the stages that follow the rules: alerts, causes, incidents and text."""

import math
from collections.abc import Mapping

from detector.engine import migrations
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.alerts.store import RETRY, AlertNews, AlertStore
from detector.engine.base.failures import Failures
from detector.engine.base.findings import AlertType
from detector.engine.base.tables import Tables
from detector.engine.causes.diagnoses import Diagnoses
from detector.engine.causes.joint_failures import JointFailures
from detector.engine.evaluation.cases import Cases
from detector.engine.evaluation.policy import Policy
from detector.engine.incidents.escalation import Escalation
from detector.engine.incidents.grouping import Grouping
from detector.engine.incidents.holding import Holding
from detector.engine.incidents.incidents import Closed, Incidents
from detector.engine.model.cluster import Cluster
from detector.engine.publisher import Publisher


class Pipeline:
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
        self._cluster, self._cases, self._failures = cluster, cases, failures
        self.alerts = alerts = AlertStore(cluster, policy, cases, types, tables, failures)
        self.diagnoses = diagnoses = Diagnoses(alerts.index, tables, failures)
        self._joint_failures = JointFailures(diagnoses, tables)
        self._grouping = grouping = Grouping(diagnoses, tables)
        self._holding = Holding(alerts, cases, diagnoses, grouping, failures)
        self._incidents = incidents = Incidents(diagnoses, grouping, tables, failures, keep_history)
        self._escalation = Escalation(alerts, cases, diagnoses, grouping, incidents, tables, failures)
        self.publisher = Publisher(alerts, diagnoses, grouping, incidents, tables, failures, keep_history)
        self._failed: float | None = None  # when the last run did, if it did

    @property
    def incidents(self) -> Incidents:
        return self._incidents

    @property
    def due(self) -> float:
        cooldowns = self.diagnoses.throttle.cooldowns, self._incidents.throttle.cooldowns
        due = min(
            self.alerts.due, self._escalation.timers.due, self._incidents.timers.due, *(each.due for each in cooldowns)
        )
        due = min(due, self._cluster.planned_work.due)
        # What a failed run left due would else be tried again and again at one moment, and time would stand still.
        return due if self._failed is None or self._failed > self._cluster.now else max(due, self._failed + RETRY)

    def run(self, changed: Mapping[str, bool], cooldown_deadline: float) -> None:
        """Runs the stages. `changed` has the alerts whose cases have changed, and whether those went by lapsing."""
        has_news = bool(changed) or self._cluster.planned_work.has_changed
        if not has_news and self.due > cooldown_deadline:
            return
        news = AlertNews()
        try:
            self._adopt_api_groups(changed)
            self.alerts.update(changed, cooldown_deadline, news)
            self._group(news, cooldown_deadline)
            if outlasting := self._grouping.take_outlasting():  # their trouble is not the one that people know of
                self.alerts.start_anew(outlasting, news)
                self._group(news, cooldown_deadline)
            if self._fire_waiting_roots(news):
                self._group(news, cooldown_deadline)
            self._escalation.update(news)
            if news.resent:  # what has got worse may explain more than it did
                self._group(news, cooldown_deadline)
            self._publish(news, cooldown_deadline)
            self.diagnoses.note_harm(news.firing)
            self._failures.succeeded("grouping")
            self._failed = None
        except Exception:
            self._failed = self._cluster.now
            self._failures.note("grouping")
            for key in {*changed, *news.updated}:
                self.alerts.timers.no_later_than(key, self._cluster.now + RETRY)

    def _group(self, news: AlertNews, cooldown_deadline: float) -> None:
        """Finds the cause and the incident of each alert that the news bears on, and holds back what is planned."""
        ended, news.ended = news.ended, []
        for alert in ended:
            self.publisher.end(alert)
            self._joint_failures.note_end(alert)
            self.diagnoses.forget(alert)
            self._grouping.remove(alert)
            self._holding.forget(alert)
        revised, deadlines = self.diagnoses.update(news, cooldown_deadline)
        for key, deadline in deadlines.items():
            self.alerts.timers.no_later_than(key, deadline)
        self._grouping.update(news, revised)
        reassessed, self.diagnoses.reassessed = self.diagnoses.reassessed, set()
        for key in reassessed:
            self._grouping.touch(self.alerts.index.alerts[key])
        news.updated |= {*revised, *reassessed}
        if self._holding.update(news, is_last=cooldown_deadline == math.inf):
            self._grouping.update(news, {})

    def _fire_waiting_roots(self, news: AlertNews) -> bool:
        """Has a root's alert sent with its first symptom, which proves that it matters. Returns whether any is."""
        roots = {root.key: root for key in news.firing for root in self._untold_root_of(key)}
        waiting = [root for root in roots.values() if self.alerts.is_only_waiting(root)]
        for root in waiting:
            self.alerts.fire_early(root, news)
        return bool(waiting)

    def _untold_root_of(self, key: str) -> list[AlertState]:
        """Returns the alerts on the last object of a symptom's chain, unless that object's owner has been told."""
        index = self.alerts.index
        symptom = index.alerts[key]
        if symptom.shadow or index.is_learned(symptom):  # neither pages anyone
            return []
        way = [index.alerts[each] for each in self.diagnoses.of(symptom).cause.path if each in index.alerts]
        on_root = [alert for alert in way if alert.subject == way[-1].subject]
        if any(alert.subject == symptom.subject or alert.fired is not None for alert in on_root):
            return []
        return [alert for alert in on_root if alert.serious and not alert.hint][-1:]

    def _publish(self, news: AlertNews, cooldown_deadline: float) -> None:
        to_publish = set(news.updated)
        for outcome in self._incidents.update(news.firing, cooldown_deadline):
            if isinstance(outcome, Closed):
                self._escalation.forget(outcome.key)
                self.publisher.forget(outcome.key)
                continue
            try:
                to_publish.update(self.publisher.describe(outcome))
            except Exception:
                self._failures.note("incidents", outcome.incident.key)
        self.publisher.publish(to_publish)

    def _adopt_api_groups(self, changed: Mapping[str, bool]) -> None:
        for alert, subject in migrations.alerts_gaining_a_group(changed, self.alerts.index.alerts, self._cases):
            successor = self.alerts.change_subject(alert, subject)
            self.diagnoses.forget(alert)
            self._grouping.replace(alert, successor)
            self.publisher.replace(alert, successor)

    def sweep(self) -> None:
        self.alerts.index.kept_subjects.clear()  # or it would hold on to objects that are long gone
        self._joint_failures.sweep()
        self.publisher.resolved.trim(self._cluster.now)
        self._incidents.sweep()
