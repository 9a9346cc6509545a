"""Keeps each alert traced to its root, as alerts come and go."""

import math
from collections.abc import Iterable

from detector.config.values import MINUTE
from detector.engine.alerts.alert_index import AlertIndex, subject_topic
from detector.engine.alerts.life_cycle import AlertState, Cause
from detector.engine.base.failure_modes import FailureMode as Mode
from detector.engine.base.failures import Failures
from detector.engine.base.index import Index
from detector.engine.base.tables import Table, Tables
from detector.engine.base.throttle import Throttle
from detector.engine.causes.common_factors import common_factor
from detector.engine.causes.diagnosis import Trace
from detector.engine.causes.walk import Walk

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


class Causes:
    def __init__(self, scene: AlertIndex, alerts: Table[AlertState], tables: Tables, failures: Failures) -> None:
        self._scene, self._alerts, self._failures = scene, alerts, failures
        self.throttle = Throttle(tables, "cause")
        self._readers = Index()  # alerts, by what their traces read
        self._waiting: set[str] = set()
        self._orphaned: set[str] = set()
        self._passed: set[str] = set()  # alerts that have ended without firing, since the last retrace
        self._under_way: list[str] = []
        self._before: dict[str, Trace | None] = {}
        for key, alert in alerts.rows.items():
            for topic in alert.reads:
                self._readers.add(topic, key)

    def forget(self, alert: AlertState) -> None:
        self._forget_reads(alert)
        if alert.fired is None:
            self._passed.add(alert.key)

    def _forget_reads(self, alert: AlertState) -> None:
        for topic in alert.reads:
            self._readers.remove(topic, alert.key)

    def possible_signs_of(self, firing_now: Iterable[str]) -> set[str]:
        """The learned alerts that may have been early signs of these, which is only asked once they fire."""
        alerts = self._alerts.rows
        subjects = {alerts[key].subject for key in firing_now}
        readers = (key for subject in subjects for key in self._readers.of(subject_topic(subject)))
        return {key for key in readers if self._scene.is_learned(alerts[key])}

    def retrace(self, keys: Iterable[str], topics: Iterable[str], cooldown_deadline: float) -> dict[str, Trace | None]:
        """Traces these alerts, and those that read these topics. Returns the old trace of each that has a new one."""
        now = self._scene.cluster.now
        self._waiting, self._before = set(keys), {}
        for topic in {*topics, *self.throttle.take(cooldown_deadline)}:
            if self._is_due(topic):
                readers = self._readers.of(topic)
                self._waiting |= readers
                self.throttle.done(topic, len(readers), now)
        for _ in range(_MOST_ROUNDS):
            subjects = {self._alerts.rows[key].subject for key in self._round()}
            self._waiting = {key for subject in subjects for key in self._readers.of(subject_topic(subject))}
        self._scene.forget_answers()
        self._passed.clear()
        return {key: old for key, old in self._before.items() if old != _trace_of(self._alerts.rows[key])}

    def _is_due(self, topic: str) -> bool:
        """A root's own alert never waits, however many symptoms it has."""
        return topic.startswith(subject_topic("")) or self.throttle.admits(topic)

    def _round(self) -> list[str]:
        """Returns the alerts whose trace has changed."""
        alerts = self._alerts.rows
        order = sorted(self._waiting, key=lambda key: (alerts[key].began, key))
        before = {key: _trace_of(alerts[key]) for key in order}
        for key in order:
            self._settle(alerts[key])
        return [key for key in order if before[key] != _trace_of(alerts[key])]

    def _settle(self, alert: AlertState) -> None:
        """Traces the alert if it is waiting to be, and before it any alert on its way that is."""
        key, scene = alert.key, self._scene
        if key not in self._waiting:
            return
        self._waiting.remove(key)
        self._before.setdefault(key, _trace_of(alert))
        self._under_way.append(key)
        outer, scene.reading = scene.reading, set()
        try:
            found = Walk(scene, alert, self._trace_for_walk).find() or common_factor(scene, alert)
        except Exception:
            self._failures.note("causes", key)
            found = None
        self._note_reads(alert, scene.reading)
        scene.reading = outer
        self._under_way.pop()
        self._adopt(alert, found or Trace((), Cause(key, alert.began)))
        self._alerts.touch(key)

    def _trace_for_walk(self, other: AlertState) -> Trace | None:
        """None where the way would lead in a circle, or on without end."""
        if len(self._under_way) >= _LONGEST_PATH:
            return None
        self._settle(other)
        way = (other.key, *other.known_cause.path)
        if any(key in self._under_way for key in way):
            return None
        return Trace(other.chain, other.known_cause)

    def _note_reads(self, alert: AlertState, topics: set[str]) -> None:
        self._forget_reads(alert)
        alert.reads = tuple(sorted(topics))
        for topic in alert.reads:
            self._readers.add(topic, alert.key)

    def _adopt(self, alert: AlertState, found: Trace) -> None:
        """A cause that has been mended stays the cause while its symptom recovers. If that goes on, it was not."""
        now = self._scene.cluster.now
        if alert.last_sent is not None and self._has_lost_its_cause(alert, found):
            if alert.orphaned is None:
                alert.orphaned = now
                self._orphaned.add(alert.key)
            if now < self.gives_up_cause_at(alert):
                return
        alert.chain, alert.cause, alert.orphaned = found.chain, found.cause, None

    def _has_lost_its_cause(self, alert: AlertState, found: Trace) -> bool:
        old = Trace(alert.chain, alert.known_cause)
        if is_as_deep(alert, found, old):
            return False
        if self._scene.is_learned(alert) and not old.chain and old.cause.id in self._passed:
            return False  # it has outlasted a passing trouble of its own subject, and may yet be the sign of another
        if found.cause.path and found.cause.path[:1] == old.cause.path[:1]:
            # The next alert on its way has been traced again. If that has been sent, it has done the waiting.
            return self._alerts.rows[found.cause.path[0]].last_sent is None
        return True

    def take_orphaned(self) -> set[str]:
        """The alerts whose cause has stopped showing since the last call."""
        keys, self._orphaned = self._orphaned, set()
        return keys

    def gives_up_cause_at(self, alert: AlertState) -> float:
        """What has happened once keeps its cause for good."""
        if alert.orphaned is None or alert.happened is not None:
            return math.inf
        return alert.orphaned + _RECOVERY_OF.get(self._scene.trouble(alert), _RECOVERY)


def _trace_of(alert: AlertState) -> Trace | None:
    return None if alert.cause is None else Trace(alert.chain, alert.cause)


def is_as_deep(alert: AlertState, found: Trace, old: Trace) -> bool:
    """Whether the alert's new trace reaches its old root, and perhaps goes on from there."""
    if old.cause.id in (alert.key, found.cause.id, *found.cause.path):
        return True
    if not old.chain:  # the first release had it for its own root
        return old.cause.id == alert.subject
    return any(step.key == old.cause.id for step in found.chain)  # a root that had no alert is known by its own key
