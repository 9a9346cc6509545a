"""One cluster's engine: it routes observations, and runs everything that is due as stream time passes."""

import hashlib
import math
from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

from detector import __version__
from detector.config.conversion import as_plain
from detector.config.settings import Settings
from detector.config.values import HOUR
from detector.engine.alerts.store import AlertStore
from detector.engine.cluster.events import EventFolder, key_about
from detector.engine.cluster.model import Cluster
from detector.engine.cluster.states import StateFolder
from detector.engine.cluster.totals import Totals
from detector.engine.evaluation.catalogue import ALERT_TYPES, RULES
from detector.engine.evaluation.custom import custom_rule
from detector.engine.evaluation.evaluator import Evaluator
from detector.engine.evaluation.policy import Policy
from detector.engine.learners import Learners
from detector.engine.output import Alert, Incident, Overview, Transition
from detector.engine.overview import overview
from detector.engine.ripples import ripples
from detector.engine.state.tables import Tables
from detector.engine.watch_status import SILENCE, WatchTracker
from detector.observations.facts import Event, Heartbeat, Listed, Observation, Pod, State

TICK = 0.25  # changes within one are judged together, so that a storm costs one pass and not one for each pod
_WARNING_SERIES = 500
_NOT_FOR_JUDGING = ("alertmanager", "kafka", "kubernetes", "listen", "log", "peers", "stateDir")


class _Agenda(Struct):
    """Work that is waiting for the next tick. It is stored, so that a restored engine goes on exactly."""

    objects: set[str] = set()
    alerts: dict[str, bool] = {}
    tick: float = math.inf
    sweep: float = 0.0
    settings: str = ""


class Engine:
    def __init__(
        self, cluster: str, settings: Settings, chunks: Iterable[bytes] = (), keep_history: bool = False
    ) -> None:
        """`chunks` are those of a checkpoint. With `keep_history`, nothing that is over is forgotten."""
        self.cluster = cluster
        self.tables = tables = Tables(chunks)
        self._sight = WatchTracker(tables)
        self.watch_status = self._sight.record
        self._agenda = tables.open("agenda", _Agenda).one(_Agenda())
        self._model = model = Cluster(cluster, settings, tables, self.watch_status, keep_history)
        rules = (*RULES, *map(custom_rule, settings.custom_rules))
        types = ALERT_TYPES | {rule.type.name: rule.type for rule in rules}
        self._policy = policy = Policy(model, types.values())
        self._evaluator = Evaluator(model, policy, rules, tables, self._alert_changed)
        self._alerts = AlertStore(model, policy, self._evaluator, types, tables, keep_history)
        self._totals = Totals(tables)
        self._states = StateFolder(model, self._look_at)
        self._events = EventFolder(model, self._look_at, self._evaluator.retention)
        self._learners = Learners(tables, model, self._evaluator.report)
        self._warnings: Counter[tuple[str, str]] = Counter()
        self._due = 0.0  # nothing needs doing before this
        judging = {key: value for key, value in as_plain(settings).items() if key not in _NOT_FOR_JUDGING}
        digest = hashlib.blake2s(repr((__version__, judging)).encode(errors="replace")).hexdigest()
        if digest != self._agenda.settings:
            self._agenda.settings = digest
            self._look_at_all()

    @property
    def now(self) -> float:
        return self.watch_status.now

    def observe(self, observation: Observation) -> None:
        sight, fact, time = self.watch_status, observation.fact, observation.time
        if observation.run != sight.run and not self._sight.admits_run(observation):
            return
        if isinstance(fact, Heartbeat):
            self._hear(time, fact)
            return
        if time > sight.now:
            if sight.heard is not None and time > sight.heard + SILENCE:
                time = sight.now  # only a heartbeat may move time this far
            elif time >= self._due:
                self.advance(time)
            else:
                sight.now = time
        if isinstance(fact, Event):
            if not observation.deleted:  # an expiry repeats the last body
                self._on_event(fact)
        elif isinstance(fact, Listed):
            for key, state in self._states.missing(fact):
                self._on_state(key, state, sight.now, True)
        else:
            self._on_state(f"{fact.kind}/{fact.namespace}/{fact.name}", fact, time, observation.deleted)

    def _on_event(self, event: Event) -> None:
        occurrences = self._totals.add(event, self.watch_status.now)
        if occurrences is None:
            return
        key = key_about(event.about, event.namespace)
        owned = self._events.fold(event, key, occurrences)
        self._learners.on_event(event, key, occurrences, owned)
        if event.warning:
            series = event.about.namespace, event.reason[:128]
            known = series in self._warnings or len(self._warnings) < _WARNING_SERIES
            self._warnings[series if known else ("", "other")] += occurrences[0]

    def _on_state(self, key: str, state: State, time: float, deleted: bool) -> None:
        folded = self._states.fold(key, state, time, deleted)
        if folded is None:
            return
        before = folded[1]
        cases = self._evaluator.cases.rows
        self._look_at(key)
        if type(state) is Pod:
            self._learners.on_pod(key, before if type(before) is Pod else None, state, deleted)
            if not cases:
                return
        for other in ripples(self._model, key, before, state, cases, self._policy.reads_labels):
            self._look_at(other)

    def _hear(self, time: float, heartbeat: Heartbeat) -> None:
        sight = self.watch_status
        version, unseen, rewound = sight.server_version, sight.unseen, time < sight.now and self._sight.is_break(time)
        self._sight.hear(time, heartbeat)
        if rewound:
            self._agenda.sweep, self._agenda.tick = 0.0, math.inf
            self._learners.wake()
            self._look_at_all()
        if unseen.keys() - sight.unseen.keys():
            for key in list(self._evaluator.parked.rows):
                self._evaluator.parked.drop(key)
                self._look_at(key)
        if version and version != sight.server_version:
            change = f"The API server went from {version} to {sight.server_version}"
            self._model.edit(self._model.key).note("change", sight.now, change)
            self._look_at(self._model.key)
        self.advance(max(time, sight.now))

    def _look_at(self, key: str) -> None:
        agenda = self._agenda
        if self._evaluator.can_wait(key):
            if self._evaluator.timers.due < self._due:
                self._due = self._evaluator.timers.due
            return
        agenda.objects.add(key)
        if agenda.tick == math.inf:
            agenda.tick = (self.watch_status.now // TICK + 1) * TICK
            self._due = min(self._due, agenda.tick)

    def _look_at_all(self) -> None:
        for key in (*self._evaluator.cases.rows, *self._model.objects.rows):
            self._look_at(key)
        self._agenda.alerts.update(dict.fromkeys(self._alerts.keys(), False))

    def _alert_changed(self, key: str, lapsed: bool) -> None:
        self._agenda.alerts[key] = lapsed and self._agenda.alerts.get(key, True)

    def advance(self, time: float) -> None:
        """Lets time pass, doing each thing at the moment it is due."""
        sight, agenda = self.watch_status, self._agenda
        while not sight.paused:
            # Deadlines are met on ticks, for the same reason as changes are.
            timers = min(self._evaluator.timers.due, self._alerts.timers.due, self._learners.due)
            self._due = min(agenda.tick, timers if timers == math.inf else math.ceil(timers / TICK) * TICK)
            if self._due > time:
                break
            sight.now = max(sight.now, self._due)
            self._settle()
        sight.now = max(sight.now, time)
        if sight.now >= agenda.sweep and not sight.paused:
            agenda.sweep = (sight.now // HOUR + 1) * HOUR
            self._totals.expire(sight.now)
            self._learners.sweep()
            for history in (self._alerts.resolved, self._alerts.closed, self._model.timeline):
                history.trim(sight.now)
        # The learners' next deadline can come forward with any observation.
        self._due = min(self._due, agenda.sweep, (sight.now // Learners.STEP + 1) * Learners.STEP)

    def _settle(self) -> None:
        agenda, now = self._agenda, self.watch_status.now
        if self._learners.due <= now:
            self._learners.advance()
        keys, agenda.objects, agenda.tick = agenda.objects, set(), math.inf
        keys.update(self._evaluator.timers.take(now))
        for key in sorted(keys):
            self._evaluator.evaluate(key)
        for key in self._alerts.timers.take(now):
            agenda.alerts.setdefault(key, False)
        if agenda.alerts:
            changed, agenda.alerts = agenda.alerts, {}
            self._alerts.update(changed)

    def finish(self) -> None:
        """The input has ended: judges what came last, without waiting for a tick."""
        if not self.watch_status.paused:
            self._evaluator.patience = 0.0
            self._agenda.objects.update(self._evaluator.timers.keys())
            self._settle()

    def distrust(self) -> None:
        """Records have been lost. Nothing is judged until the watcher has listed everything again."""
        self.watch_status.distrusted = self.watch_status.paused = self.watch_status.heard is not None

    def checkpoint(self, *, whole: bool) -> Iterable[bytes]:
        """What has changed since the last call, or everything. Observe nothing until the last chunk is taken."""
        return self.tables.chunks(whole=whole)

    def take_changes(self) -> list[Alert]:
        """The alerts that have fired, changed or resolved since the last call."""
        changes, self._alerts.changes = self._alerts.changes, {}
        return list(changes.values())

    def firing(self) -> list[Alert]:
        return self._alerts.firing()

    def pending(self) -> list[Alert]:
        return self._alerts.pending()

    def resolved(self) -> list[Alert]:
        return list(self._alerts.resolved)

    def incidents(self) -> list[Incident]:
        return self._alerts.incidents()

    def timeline(self) -> list[Transition]:
        return list(self._model.timeline)

    def warm_up(self) -> dict[str, float]:
        """For each learned alert, from 0 to 1."""
        return self._learners.warm_up()

    def overview(self) -> Overview:
        counters = dict(self._warnings), dict(self._sight.ignored), dict(self._evaluator.errors)
        return overview(self._model, *counters, self._learners.overview())
