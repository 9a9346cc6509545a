"""Keeps the alerts that planned work causes from firing, and fires them when it no longer excuses them.

A held alert stays pending. So no one is told of it, it leaves no history if it passes, and its labels are still open.
"""

from detector.config.values import MINUTE
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.alerts.store import AlertNews, AlertStore
from detector.engine.base.failures import Failures
from detector.engine.base.index import Index
from detector.engine.causes.diagnoses import Diagnoses
from detector.engine.causes.planned_causes import PlannedCauses
from detector.engine.evaluation.cases import Cases
from detector.engine.incidents.grouping import Grouping
from detector.engine.model.planned_work import Work

# A client can crash within seconds, while a node's grace period or a readiness probe takes a minute to show why.
CAUSE_SHOWS_WITHIN = 2 * MINUTE


class Holding:
    def __init__(
        self, alerts: AlertStore, cases: Cases, diagnoses: Diagnoses, grouping: Grouping, failures: Failures
    ) -> None:
        self._alerts, self._index, self._cluster, self._cases = alerts, alerts.index, alerts.index.cluster, cases
        self._diagnoses, self._grouping, self._failures = diagnoses, grouping, failures
        # These two are filled by the first update, which looks at every alert.
        self._paths: dict[str, tuple[str, ...]] = {}  # of the held alerts
        self._followers = Index()  # held alerts, by each alert on their path
        self._oldest_sent: dict[str, float] = {}  # by incident, within one update

    def update(self, news: AlertNews, is_last: bool) -> bool:
        """Holds or releases each alert that the news bears on, and returns whether any has fired for that.

        With `is_last` the input has ended, so no cause is waited for.
        """
        announcements = self._cluster.planned_work
        announcements.expire(self._cluster.now)
        if announcements.has_changed or is_last:
            keys = set(self._index.alerts)
        elif announcements:
            keys = news.updated.union(*map(self._followers.of, news.updated)) & self._index.alerts.keys()
        else:
            return False
        causes, fired_before = PlannedCauses(self._diagnoses, self._cases), set(news.firing)
        for alert in map(self._index.alerts.__getitem__, sorted(keys)):
            if _can_be_held(alert, news):
                self._review(alert, causes, news, is_last)
        announcements.has_changed = False
        self._oldest_sent.clear()
        return not news.firing <= fired_before

    def forget(self, alert: AlertState) -> None:
        for key in self._paths.pop(alert.key, ()):
            self._followers.remove(key, alert.key)

    def _review(self, alert: AlertState, causes: PlannedCauses, news: AlertNews, is_last: bool) -> None:
        work, awaits_cause = None, False
        try:
            if self._cluster.planned_work:
                work = causes.work_behind(alert)
                if work is not None and self._was_paging_before(alert, work):
                    work = None
                awaits_cause = work is None and not is_last and self._is_worth_waiting(alert, causes)
        except Exception:  # in doubt it pages
            work = None
            self._failures.note("planned work", alert.key)
        if self._alerts.hold(alert, work.key if work else "", awaits_cause, news):
            self._grouping.touch(alert)
        if awaits_cause:
            self._alerts.timers.no_later_than(alert.key, alert.opened + CAUSE_SHOWS_WITHIN)
        self.forget(alert)
        if alert.is_held:
            self._paths[alert.key] = self._diagnoses.of(alert).cause.path
            for key in self._paths[alert.key]:
                self._followers.add(key, alert.key)

    def _is_worth_waiting(self, alert: AlertState, causes: PlannedCauses) -> bool:
        return self._cluster.now < alert.opened + CAUSE_SHOWS_WITHIN and causes.may_yet_be_explained(alert)

    def _was_paging_before(self, alert: AlertState, work: Work) -> bool:
        """Whether people have been told of the alert's incident, for a trouble that is older than the work."""
        incident = self._grouping.incident_of(alert)
        if incident is None or not incident.fired:
            return False
        if incident.key not in self._oldest_sent:
            members = self._grouping.alerts_of(incident)
            told = (each for each in members if each.is_sent and not self._index.is_learned(each))
            self._oldest_sent[incident.key] = min((each.opened for each in told), default=float("inf"))
        return self._oldest_sent[incident.key] <= work.began


def _can_be_held(alert: AlertState, news: AlertNews) -> bool:
    """Whether no one has been told of the alert's trouble."""
    if alert.hint or alert.key in news.resent or alert.key in news.restarted:
        return False
    return alert.fired is None or alert.key in news.firing
