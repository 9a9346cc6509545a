"""Keeps each alert's diagnosis up to date, as alerts come and go."""

import math
from collections.abc import Iterable

from msgspec import Struct

from detector.config.values import MINUTE
from detector.engine.alerts.alert_index import AlertIndex, on_subject
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.alerts.store import AlertNews
from detector.engine.base.clock import Time
from detector.engine.base.dependencies import Dependents, Reads
from detector.engine.base.failure_modes import FailureMode as Mode
from detector.engine.base.failures import Failures
from detector.engine.base.keys import Key
from detector.engine.base.tables import Tables
from detector.engine.base.throttle import Throttle
from detector.engine.causes.answers import Answers
from detector.engine.causes.assessment import Assessment
from detector.engine.causes.diagnosis import Cause, Diagnosis
from detector.engine.causes.ranking import Verdict, judge

_LONGEST_PATH = 12  # alerts; real ones have five at most
_MOST_ROUNDS = _LONGEST_PATH  # each carries a change one alert further out
# How long a symptom may outlast its cause and still be its doing.
_RECOVERY = 5 * MINUTE
_RECOVERY_OF = {
    Mode.CRASHING: 11 * MINUTE,  # a back-off of 5 minutes, and then 4 or more of running to be believed
    Mode.KILLED: 11 * MINUTE,
    Mode.PODS_REFUSED: 18 * MINUTE,  # a controller's longest back-off
    Mode.RUN_FAILED: math.inf,  # that run will never recover
    Mode.OTHER: math.inf,  # likewise the events that were counted
}

Revised = dict[str, Diagnosis | None]  # the alerts that have a new diagnosis, each with the one before


class _Row(Struct, gc=False, omit_defaults=True):
    diagnosis: Diagnosis
    orphaned: Time | None = None  # since when its cause no longer shows, though the alert goes on


class _Search(Struct, frozen=True):
    verdict: Verdict
    reads: Reads
    answers: Answers


class Diagnoses:
    def __init__(self, index: AlertIndex, tables: Tables, failures: Failures) -> None:
        self.index, self._alerts, self._failures = index, index.alerts, failures
        self._rows = tables.open("diagnoses", _Row)  # by alert
        self._assessments = tables.open("assessments", Assessment)  # likewise
        self.reassessed: set[str] = set()  # since the caller last emptied it
        self.dependents = Dependents(tables, "diagnosis-reads")
        self.throttle = Throttle(tables, "cause")
        # Within one update:
        self._waiting: set[str] = set()
        self._orphaned: set[str] = set()
        self._passed: set[str] = set()  # alerts that have ended without firing
        self._under_way: list[str] = []
        self._before: Revised = {}
        self._searches: dict[str, _Search] = {}  # each alert's latest

    def of(self, alert: AlertState) -> Diagnosis:
        """Returns the alert's diagnosis. Until it has one, the alert is its own cause."""
        return self._stored(alert.key) or Diagnosis((), Cause(alert.key, alert.began))

    def assessment_of(self, alert: AlertState) -> Assessment | None:
        """Returns the reasons for the alert's diagnosis. One that an earlier release stored has none."""
        return self._assessments.get(alert.key)

    def root_of(self, alert: AlertState) -> Key:
        return self.of(alert).root(alert.subject)

    def is_recovering(self, alert: AlertState) -> bool:
        """Whether the alert's cause no longer shows, and it is being given time to follow."""
        row = self._rows.get(alert.key)
        return row is not None and row.orphaned is not None

    def _stored(self, key: str) -> Diagnosis | None:
        row = self._rows.get(key)
        return row.diagnosis if row else None

    def forget(self, alert: AlertState) -> None:
        self._rows.drop(alert.key)
        self._assessments.drop(alert.key)
        self.dependents.replace(alert.key, frozenset())
        if alert.fired is None:
            self._passed.add(alert.key)

    def update(self, news: AlertNews, cooldown_deadline: float) -> tuple[Revised, dict[str, float]]:
        """Diagnoses the alerts that the news bears on. Also returns when each must be looked at again."""
        unsettled = filter(self._is_unsettled, news.updated & self._alerts.keys())
        keys = {*news.altered, *unsettled, *self._possible_signs_of(news.firing), *self._unsent_causes_of(news.firing)}
        keys &= self._alerts.keys()
        revised = self.diagnose(keys, news.dependencies, cooldown_deadline)
        orphaned, self._orphaned = self._orphaned, set()
        return revised, {key: self._gives_up_cause_at(self._alerts[key]) for key in sorted(keys | orphaned)}

    def note_harm(self, firing: Iterable[str]) -> None:
        """Has the writes that are blamed for these alerts no longer count as harmless."""
        cluster = self.index.cluster
        blamed = {write for key in firing if (assessment := self._assessments.get(key)) for write in assessment.blamed}
        for write in blamed:
            for row in cluster.change_log.of(write.key):
                if row.time == write.time:
                    cluster.habits.routines.note_harm(row)

    def _is_unsettled(self, key: str) -> bool:
        """Whether any change to the alert may change its diagnosis. That of an alert which was sent is steadier."""
        if not self._alerts[key].is_sent or key not in self.dependents:
            return True
        return self._rows.rows[key].orphaned is not None

    def _possible_signs_of(self, firing: Iterable[str]) -> set[str]:
        """Returns the learned alerts that may have been early signs of these, which is only asked once they fire."""
        subjects = {self._alerts[key].subject for key in firing}
        return {key for key in self._readers_of(subjects) if self.index.is_learned(self._alerts[key])}

    def _unsent_causes_of(self, firing: Iterable[str]) -> set[str]:
        """Returns the hints and pending alerts that explain these. Each may have been diagnosed too soon."""
        on_the_way = {key for symptom in firing for key in self.of(self._alerts[symptom]).cause.path}
        return {key for key in on_the_way if key in self._alerts and not self._alerts[key].is_sent}

    def _readers_of(self, subjects: Iterable[Key]) -> set[str]:
        return {key for subject in subjects for key in self.dependents.readers.of(on_subject(subject))}

    def diagnose(self, keys: Iterable[str], changed: Iterable[str], cooldown_deadline: float) -> Revised:
        """Diagnoses these alerts, and those that have one of the dependencies that have `changed`."""
        self._waiting, self._before = set(keys), {}
        for dependency in {*changed, *self.throttle.take(cooldown_deadline)}:
            if self._is_due(dependency):
                readers = self.dependents.readers.of(dependency)
                self._waiting |= readers
                self.throttle.done(dependency, len(readers), self.index.cluster.now)
        try:
            for _ in range(_MOST_ROUNDS):
                if not self._waiting:
                    break
                self._waiting = self._readers_of({self._alerts[key].subject for key in self._round()})
        finally:
            self.index.forget_answers()
            self._searches.clear()
        self._passed.clear()
        return {key: old for key, old in self._before.items() if old != self._stored(key)}

    def _is_due(self, dependency: str) -> bool:
        """Whether its readers are diagnosed now. Those of a root's own alert never wait, however many they are."""
        return dependency.startswith(on_subject("")) or self.throttle.admits(dependency)

    def _round(self) -> list[str]:
        """Diagnoses the waiting alerts, the oldest first, and returns those whose diagnosis has changed."""
        order = sorted(self._waiting, key=lambda key: (self._alerts[key].began, key))
        before = {key: self._stored(key) for key in order}
        for key in order:
            self._settle(self._alerts[key])
        return [key for key in order if before[key] != self._stored(key)]

    def _settle(self, alert: AlertState) -> None:
        """Diagnoses the alert if it is waiting to be, and before it any alert on its way that is."""
        key = alert.key
        if key not in self._waiting:
            return
        self._waiting.remove(key)
        self._before.setdefault(key, self._stored(key))
        self._under_way.append(key)
        verdict, reads = self._search(alert)
        self._under_way.pop()
        earlier = self.of(alert)
        self._adopt(alert, verdict)
        if self.of(alert) == verdict.diagnosis:
            self._assess(alert, verdict.assessment, has_new_cause=earlier.cause.id != verdict.diagnosis.cause.id)
        self.dependents.replace(key, reads.dependencies)

    def _search(self, alert: AlertState) -> tuple[Verdict, Reads]:
        """Searches for the alert's cause, unless that has been done in this update and would go the same way."""
        known = self._stored(alert.key) if alert.is_sent else None
        earlier = self._searches.pop(alert.key, None)
        with self.index.tracker.recording() as reads:
            try:
                if earlier is not None and earlier.answers.are_unchanged(known):
                    search = earlier
                else:
                    answers = Answers(self._of_next_alert, self.root_of, known)
                    verdict = judge(self.index, alert, answers.diagnosis_of, answers.root_of, known)
                    search = _Search(verdict, reads, answers)
            except Exception:
                self._failures.note("causes", alert.key)
                return Verdict(Diagnosis((), Cause(alert.key, alert.began)), Assessment()), reads
        self._searches[alert.key] = search
        return search.verdict, search.reads

    def _assess(self, alert: AlertState, assessment: Assessment, has_new_cause: bool) -> None:
        """Stores the reasons. Those of a clear cause stand as they were sent, for the evidence goes as time passes."""
        earlier = self.assessment_of(alert)
        has_been_told = earlier is not None and earlier.is_clear and alert.is_sent and not has_new_cause
        if has_been_told or assessment == earlier:
            return
        self._assessments.put(alert.key, assessment)
        self.reassessed.add(alert.key)

    def _of_next_alert(self, other: AlertState) -> Diagnosis | None:
        """Returns the diagnosis of an alert on the way, or None if the way would lead in a circle or without end."""
        if len(self._under_way) >= _LONGEST_PATH:
            return None
        self._settle(other)
        diagnosis = self.of(other)
        if other.key in self._under_way and not diagnosis.cause.path and not diagnosis.chain:
            return None  # it may yet choose the alert that is asking
        return None if self._under_way[-1] in (other.key, *diagnosis.cause.path) else diagnosis

    def _adopt(self, alert: AlertState, verdict: Verdict) -> None:
        """Stores the diagnosis, unless the symptom may still be recovering from a cause that is over."""
        now, row, found = self.index.cluster.now, self._rows.get(alert.key), verdict.diagnosis
        may_be_recovering = alert.keeps_its_cause and not self._is_held_and_has_a_cause(alert, verdict)
        if row is not None and may_be_recovering and self._has_lost_its_cause(alert, found, row.diagnosis):
            if row.orphaned is None:
                row.orphaned = now
                self._rows.touch(alert.key)
                self._orphaned.add(alert.key)
            if now < self._gives_up_cause_at(alert):
                return
        if row != _Row(found):
            self._rows.put(alert.key, _Row(found))

    def _is_held_and_has_a_cause(self, alert: AlertState, verdict: Verdict) -> bool:
        """Whether a held alert's root still explains it, or something new may, which its old cause must not hide."""
        if not alert.planned:
            return False
        if verdict.diagnosis.chain and verdict.diagnosis.root(alert.subject) == self.root_of(alert):
            return True
        weighed = (self.assessment_of(alert) or Assessment()).ranked
        known = {alert.subject, *(step.key for each in weighed for step in each.diagnosis.chain)}
        return any(each.diagnosis.root(alert.subject) not in known for each in verdict.assessment.ranked)

    def _has_lost_its_cause(self, alert: AlertState, found: Diagnosis, old: Diagnosis) -> bool:
        if found.reaches_root_of(old, alert.key):
            return False
        if self.index.is_learned(alert) and not old.chain and old.cause.id in self._passed:
            return False  # it has outlasted a passing trouble of its own subject, and may yet be the sign of another
        if found.cause.path and found.cause.path[:1] == old.cause.path[:1]:
            # The next alert on its way has a new diagnosis. If it keeps its causes, it has done the waiting.
            return not self._alerts[found.cause.path[0]].keeps_its_cause
        return True

    def _gives_up_cause_at(self, alert: AlertState) -> float:
        """Returns when the alert lets go of a cause that no longer shows. What has happened once never does."""
        orphaned = self._rows.rows[alert.key].orphaned
        if orphaned is None or alert.happened is not None:
            return math.inf
        return orphaned + _RECOVERY_OF.get(self.index.failure_mode(alert), _RECOVERY)
