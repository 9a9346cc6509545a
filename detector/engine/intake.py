"""Takes one fact into what is known of the cluster, and tells the scheduler whom it concerns."""

from detector.engine.base.failures import Failures
from detector.engine.base.keys import Key, key_of, kind_of
from detector.engine.base.tables import Tables
from detector.engine.evaluation.evaluator import Evaluator
from detector.engine.evaluation.reads import settings_of
from detector.engine.learners.dispatch import Learners
from detector.engine.model import forgetting
from detector.engine.model.change_log import ChangeRow, ChangeType, circle_entry
from detector.engine.model.changes import MADE_BY_CONTROLLERS, changes_in, note_change_cause
from detector.engine.model.cluster import Cluster, change_entry, listed_entry
from detector.engine.model.events import EventFolder, kind_and_key_about
from detector.engine.model.object_state import ObjectState
from detector.engine.model.signal_names import SignalName
from detector.engine.model.states import StateFolder
from detector.engine.model.totals import Totals
from detector.engine.model.transitions.dispatch import TRANSITIONS
from detector.engine.model.transitions.update import Update
from detector.engine.model.unwatched import Pruner
from detector.engine.model.warning_counts import WarningCounts
from detector.engine.scheduler import Scheduler
from detector.observations.facts import CustomResource, Event, Listed, LogTail, Pod, State, Tracked
from detector.observations.kinds import kind_part

_OF_MANY_KINDS = frozenset({CustomResource, Tracked})  # any other type of fact is named for its one kind


class Intake:
    def __init__(
        self,
        cluster: Cluster,
        scheduler: Scheduler,
        evaluator: Evaluator,
        learners: Learners,
        tables: Tables,
        failures: Failures,
    ) -> None:
        self._cluster, self._scheduler, self._evaluator = cluster, scheduler, evaluator
        self._learners, self._failures = learners, failures
        self._status, self._reads, self._readers = cluster.watch_status, evaluator.reads, evaluator.reads.readers
        self._timers = evaluator.timers
        self._states = StateFolder(cluster)
        self._events = EventFolder(cluster, self.changed, evaluator.retention)
        self._totals = Totals(tables)
        self._pruner = Pruner(cluster, tables, self._forget, self.watched_kind_changed)
        self.pattern_timeouts = self._events.matcher.timeouts
        self.warnings = WarningCounts()

    def changed(self, key: Key) -> None:
        """Schedules the object and its readers, since something that is known of it has changed."""
        self._schedule(key, self._cluster.objects.get(key))

    def _schedule(self, key: Key, known: ObjectState | None) -> None:
        scheduler = self._scheduler
        if key in self._readers:
            scheduler.add_dependency(key)
        if known is None or not self._evaluator.can_wait(key, known):
            scheduler.add_object(key)
        elif self._timers.due < scheduler.due:
            scheduler.no_later_than(self._timers.due)

    def _publish(self, dependency: str) -> None:
        if dependency in self._readers:
            self._scheduler.add_dependency(dependency)

    def take_event(self, event: Event) -> None:
        now = self._status.now
        occurrences = self._totals.add(event, now)
        if occurrences is None:
            return
        kind, key = kind_and_key_about(event.about, event.namespace)
        is_owned = self._events.fold(event, kind, key, occurrences)
        self._learners.on_event(event, key, occurrences, is_owned)
        if event.warning:
            self.warnings.add(event.about.namespace, event.reason, occurrences.number, now)

    def take_state(self, state: State, time: float, deleted: bool) -> None:
        cluster, fact = self._cluster, type(state)
        kind = kind_part(state) if fact in _OF_MANY_KINDS else fact.kind
        key = f"{kind}/{state.namespace}/{state.name}"
        folded = self._states.fold(key, kind, state, time, deleted)
        if folded is None:
            return
        known, before, replaced = folded
        if state.annotations:
            cluster.is_annotated = True
        if cluster.is_annotated and cluster.planned_work.take_state(key, state, deleted, self._status.now):
            self._scheduler.add_object(key)  # for a tick, which an object that looks well would not get
        try:
            if note_transition := TRANSITIONS.get(fact):
                note_transition(Update(cluster, key, known, self.changed), before, known.state)
            if fact not in MADE_BY_CONTROLLERS:
                for row in changes_in(cluster, key, before, state, deleted):
                    self._log(row)
            if state.change_cause and fact is not Pod and not deleted:
                note_change_cause(cluster, key, before, state)
        except Exception:  # its state is known, and the rules must still evaluate that
            self._failures.note("changes", key)
        self._schedule(key, known)
        if fact.kind in self._reads.kinds or kind in self._reads.kinds:
            for entry in self._reads.sets_read(kind, replaced, state):
                self._scheduler.add_dependency(entry)
        if fact is not Pod and _has_other_settings(replaced, state):
            self._publish(settings_of(key))
        self._learners.on_state(key, before, state, deleted)

    def take_log_tail(self, tail: LogTail) -> None:
        """Keeps a log's tail on the workload, where each of its pods can read it.

        Only one is fetched for a workload.
        """
        pod = key_of(Pod.kind, tail.namespace, tail.name)
        workload = self._cluster.top_owner(pod)
        self._cluster.edit(workload).note(SignalName.LOG_TAIL.of(tail.container), self._cluster.now, tail.text, pod)
        self.changed(workload)
        self.changed(pod)

    def take_list(self, listed: Listed) -> None:
        if self._pruner.apply_scope():  # first, or what the list leaves out would be taken for deleted
            self._evaluate_troubled_objects_again()
        is_first = f"{listed.of}/{listed.namespace}" not in self._cluster.listed.rows
        for _, state in self._states.missing(listed):
            self.take_state(state, self._cluster.now, deleted=True)
        if is_first:
            self.watched_kind_changed(listed.of)

    def watched_kind_changed(self, kind: str) -> None:
        self._publish(listed_entry(kind))

    def take_upgrade(self, old: str, new: str) -> None:
        """Logs an upgrade of the API server."""
        cluster = self._cluster
        self._log(ChangeRow(cluster.now, cluster.key, ChangeType.UPGRADED, "API server", old, new))

    def _log(self, row: ChangeRow) -> None:
        self._cluster.habits.routines.learn(row, self._cluster.change_log.of(row.key))
        self._cluster.change_log.add(row)
        self._publish(row.key)
        self._publish(change_entry(row.type))
        for audience in row.applied_to:
            self._publish(circle_entry(audience.circle, audience.name))

    def sweep(self) -> None:
        now = self._cluster.now
        self._totals.expire(now)
        self.warnings.sweep(now)
        self._cluster.timeline.trim(now)
        for key in self._cluster.change_log.trim(now):
            self._publish(key)
        forgetting.expire_deletions(self._cluster)
        self._evaluator.recurrence.expire(now)
        has_less_scope = self._pruner.apply_scope()
        if self._pruner.give_up_lost_kinds() or has_less_scope:
            self._evaluate_troubled_objects_again()

    def _forget(self, key: Key) -> None:
        state = self._states.forget(key)
        self.changed(key)
        if state is not None:
            self._learners.on_forgotten(key, state)
            for entry in self._reads.sets_read(kind_of(key), None, state):
                self._scheduler.add_dependency(entry)

    def _evaluate_troubled_objects_again(self) -> None:
        for key in self._evaluator.troubled():
            self.changed(key)

    def resume_paused_rules(self) -> None:
        self._pruner.note_watched_kinds()
        for key in self._evaluator.take_parked():
            self.changed(key)


def _has_other_settings(before: State | None, after: State) -> bool:
    if before is None:
        return bool(after.annotations or after.labels)
    return before.annotations != after.annotations or before.labels != after.labels
