"""One cluster's engine: it routes observations, and runs everything that is due as stream time passes."""

import hashlib
import math
from collections.abc import Iterable, Iterator

from detector import __version__
from detector.config.conversion import as_plain
from detector.config.settings import Settings
from detector.config.values import HOUR
from detector.engine import migrations
from detector.engine.base.failures import Failures
from detector.engine.base.tables import Tables
from detector.engine.catalogue import ALERT_TYPES, rules_with
from detector.engine.evaluation.cases import Cases
from detector.engine.evaluation.evaluator import Evaluator
from detector.engine.evaluation.policy import Policy
from detector.engine.incidents.silence_log import SilenceLog
from detector.engine.intake import Intake
from detector.engine.learners.dispatch import Learners
from detector.engine.model.change_log import in_order
from detector.engine.model.cluster import Cluster
from detector.engine.model.watch_status import SILENCE, WatchTracker
from detector.engine.output import Alert, Change, Incident, Overview, PlannedWork, Transition
from detector.engine.overview import overview
from detector.engine.paging.recurrence import Recurrence
from detector.engine.paging.waiting import case_of
from detector.engine.pipeline import Pipeline
from detector.engine.scheduler import Scheduler, on_a_tick
from detector.engine.text.changes import as_change
from detector.engine.text.planned_work import as_planned_work
from detector.observations.facts import Event, Heartbeat, Listed, LogTail, Object, Observation

# Settings that no alert depends on. A change to any other has everything evaluated again.
_OF_THE_SERVICE = ("alertmanager", "kafka", "kubernetes", "listen", "log", "peers", "stateDir", "view")


class Engine:
    """Turns one cluster's observations into alerts and incidents. Others may read its parts, but not write to them."""

    def __init__(
        self, cluster: str, settings: Settings, chunks: Iterable[bytes] = (), keep_history: bool = False
    ) -> None:
        """Starts from a checkpoint's `chunks`, or from nothing. With `keep_history`, nothing that is over expires."""
        rules = rules_with(settings)
        self.cluster = cluster
        self.types = ALERT_TYPES | {rule.type.name: rule.type for rule in rules}
        self.tables = tables = Tables(migrations.upgraded(chunks))
        self._failures = failures = Failures()
        self._watch = WatchTracker(tables)
        self.watch_status = self._watch.status
        self._scheduler = scheduler = Scheduler(tables, self.watch_status)
        self.model = model = Cluster(cluster, settings, tables, self.watch_status, keep_history)
        self.policy = policy = Policy(model, self.types.values())
        self.cases = Cases(tables, scheduler.add_alert)
        self.recurrence = Recurrence(tables, self.cases)
        self.evaluator = Evaluator(model, policy, rules, self.cases, tables, failures, case_of, self.recurrence)
        self.pipeline = Pipeline(model, policy, self.cases, self.types, tables, failures, keep_history)
        self._publisher = self.pipeline.publisher
        self._learners = Learners(tables, model, self.evaluator.report)
        self._intake = Intake(model, scheduler, self.evaluator, self._learners, tables, failures)
        self.silences = SilenceLog(tables)
        digest = _digest(settings, self.types)
        if digest != scheduler.agenda.settings:
            scheduler.agenda.settings = digest
            self._evaluate_everything_again()

    @property
    def now(self) -> float:
        return self.watch_status.now

    @property
    def learners(self) -> Learners:
        return self._learners

    def observe(self, observation: Observation) -> None:
        """Takes in one observation. It never raises: a fact that cannot be taken in is counted and skipped."""
        status, fact, time = self.watch_status, observation.fact, observation.time
        opens_run = observation.run != status.run
        if opens_run and not self._watch.admits_run(observation):
            return
        if type(fact) is Heartbeat:
            self._hear(time, fact, opens_run and bool(observation.run))
            return
        if time > status.now:
            if status.heard is not None and time > status.heard + SILENCE:
                time = status.now  # only a heartbeat may move time this far
            elif time >= self._scheduler.due:
                self.advance(time)
            else:
                status.now = time
        try:
            if type(fact) is Event:
                if not observation.deleted:  # an expiry repeats the last body
                    self._intake.take_event(fact)
            elif isinstance(fact, Object):
                self._intake.take_state(fact, time, observation.deleted)
            elif isinstance(fact, Listed):
                self._intake.take_list(fact)
            elif isinstance(fact, LogTail):
                self._intake.take_log_tail(fact)
        except Exception:
            self._failures.note("intake", fact.kind)
        else:
            if self._failures.streaks:
                self._failures.succeeded("intake")

    def _hear(self, time: float, heartbeat: Heartbeat, opens_run: bool) -> None:
        status = self.watch_status
        if step := self._watch.clock_step(time, heartbeat, opens_run):
            self._shift(step)
        version, unseen, unseen_optional = status.server_version, status.unseen, status.unseen_optional
        self._watch.hear(time, heartbeat, opens_run)
        if unseen != status.unseen or unseen_optional != status.unseen_optional:
            self._intake.resume_paused_rules()
            for kind in unseen_optional.keys() ^ status.unseen_optional.keys():
                self._intake.watched_kind_changed(kind)
        if version and version != status.server_version:
            self._intake.take_upgrade(version, status.server_version)
        self.advance(max(time, status.now))

    def _shift(self, seconds: float) -> None:
        """Follows a step of the cluster's clock. No time has passed, so every wait goes on from where it was."""
        self.tables.shift(seconds)
        self._watch.note_clock_step(seconds)
        self._scheduler.note_clock_step()
        self._learners.note_clock_step(seconds)
        self._publisher.follow_the_clock()
        self._evaluate_everything_again()

    def _evaluate_everything_again(self) -> None:
        self.model.edit(self.model.key)  # the cluster has no state, but is the subject of some rules
        for key in (*self.cases.table.rows, *self.model.objects.rows):
            self._intake.changed(key)
        for key in self.pipeline.alerts.index.alerts:
            self._scheduler.add_alert(key)

    def advance(self, time: float) -> None:
        """Lets time pass, doing each thing at the moment it is due."""
        status, scheduler = self.watch_status, self._scheduler
        while not status.paused:
            scheduler.due = min(scheduler.agenda.tick, on_a_tick(self._next_deadline()))
            if scheduler.due > time:
                break
            status.now = max(status.now, scheduler.due)
            self._tick(status.now)
        status.now = max(status.now, time)
        if status.now >= scheduler.agenda.sweep and not status.paused:
            scheduler.agenda.sweep = (status.now // HOUR + 1) * HOUR
            self._sweep()
        # The learners' next deadline can come forward with any observation.
        scheduler.no_later_than(min(scheduler.agenda.sweep, (status.now // Learners.STEP + 1) * Learners.STEP))

    def _next_deadline(self) -> float:
        return min(self._scheduler.throttle.cooldowns.due, self.evaluator.due, self.pipeline.due, self._learners.due)

    def _tick(self, cooldown_deadline: float) -> None:
        """Runs the stages in turn. Throttled work is done too, if its cooldown ends by `cooldown_deadline`."""
        if self._learners.due <= self.now:
            self._learners.advance()
        stale_kinds = len(self.cases.stale_kinds)
        changed = self._scheduler.take_objects(self.evaluator.reads, cooldown_deadline)
        self.evaluator.evaluate(changed, cooldown_deadline)
        if len(self.cases.stale_kinds) < stale_kinds:
            self._intake.resume_paused_rules()
        self.pipeline.run(self._scheduler.take_alerts(), cooldown_deadline)

    def _sweep(self) -> None:
        for sweep in (self._intake.sweep, self.model.baselines.sweep, self._learners.sweep, self.pipeline.sweep):
            try:
                sweep()
            except Exception:
                self._failures.note("sweep")

    def finish(self) -> None:
        """Evaluates what came last, without waiting for a tick. Call it when the input has ended."""
        if not self.watch_status.paused:
            self.evaluator.fast_path.patience = 0.0
            self._scheduler.agenda.objects.update(self.evaluator.timers.keys())
            self._tick(math.inf)

    def distrust(self) -> None:
        """Pauses evaluation until the watcher has listed everything again, because records have been lost."""
        status = self.watch_status
        status.distrusted = status.paused = status.heard is not None

    def checkpoint(self, *, whole: bool) -> Iterable[bytes]:
        """Yields what has changed since the last call, or everything. Observe nothing until all is taken."""
        return self.tables.chunks(whole=whole)

    def copy(self) -> Iterator[list[bytes]]:
        """Yields everything, in pieces that can be spread over several checkpoints."""
        return self.tables.copy()

    def take_changes(self) -> list[Alert]:
        """Returns the alerts that have fired, changed or resolved since the last call."""
        return self._publisher.take_announced()

    def firing(self) -> list[Alert]:
        return self._publisher.firing()

    def pending(self) -> list[Alert]:
        return self._publisher.pending()

    def hints(self) -> list[Alert]:
        """Returns what is suspicious but may be meant. It is evidence for a cause, and is never sent."""
        return self._publisher.hints()

    def resolved(self) -> list[Alert]:
        return list(self._publisher.resolved)

    def incidents(self) -> list[Incident]:
        return list(map(self.silences.attached, self._publisher.incidents()))

    def planned_work(self) -> list[PlannedWork]:
        """Returns the work that is announced, with the annotations that are refused."""
        return [as_planned_work(work) for work in self.model.planned_work]

    def timeline(self) -> list[Transition]:
        return list(self.model.timeline)

    def changes(self) -> list[Change]:
        """Returns what was done to objects, the oldest first."""
        return [as_change(row) for row in sorted(self.model.change_log, key=in_order)]

    def warm_up(self) -> dict[str, float]:
        """Returns how far each learned alert has warmed up, from 0 to 1."""
        return self._learners.warm_up()

    @property
    def failure(self) -> str:
        """Says why no alert could go out at present. It is empty while one could."""
        return self._failures.broken

    def errors(self) -> dict[str, int]:
        """Returns how often each rule, learner or step of the engine has failed in this process."""
        return dict(self._failures.counts + self._learners.errors + self._intake.pattern_timeouts)

    def overview(self) -> Overview:
        warnings, ignored = dict(self._intake.warnings.counts), dict(self._watch.ignored)
        return overview(self.model, warnings, ignored, self.errors(), self._learners.overview())


def _digest(settings: Settings, alert_names: Iterable[str]) -> str:
    relevant = {key: value for key, value in as_plain(settings).items() if key not in _OF_THE_SERVICE}
    return hashlib.blake2s(repr((__version__, sorted(alert_names), relevant)).encode(errors="replace")).hexdigest()
