"""What is waiting to be done, and when the next thing is due.

Work is done on ticks, so that a storm costs one pass and not one for each pod. An object is evaluated when it changes,
when something that its rules read changes, or when a rule has asked to be run again. There is no other way.
"""

import math

from msgspec import Struct, field

from detector.engine.base.clock import Time
from detector.engine.base.keys import Key
from detector.engine.base.tables import Tables
from detector.engine.base.throttle import Throttle
from detector.engine.evaluation.reads import RuleDependents
from detector.engine.model.watch_status import WatchStatus
from detector.observations.facts import TICK


class Agenda(Struct):
    """The work that is waiting. It is stored, so that a restored engine goes on exactly."""

    objects: set[Key] = set()
    alerts: dict[str, bool] = {}  # with whether their cases went by lapsing
    # What has changed, and whose readers do not know yet.
    dependencies: set[str] = field(default_factory=set, name="topics")
    tick: Time = math.inf
    sweep: Time = 0.0
    settings: str = ""  # a digest of the rules and settings by which everything was last evaluated


def on_a_tick(time: float) -> float:
    return time if time == math.inf else math.ceil(time / TICK) * TICK


class Scheduler:
    def __init__(self, tables: Tables, status: WatchStatus) -> None:
        self.agenda = tables.open("agenda", Agenda).one(Agenda())
        self.throttle = Throttle(tables, "topic", backs_off=False)
        self.due = 0.0  # nothing needs doing before this
        self._status = status

    def add_object(self, key: Key) -> None:
        self.agenda.objects.add(key)
        self._need_tick()

    def add_dependency(self, dependency: str) -> None:
        self.agenda.dependencies.add(dependency)
        self._need_tick()

    def add_alert(self, key: str, lapsed: bool = False) -> None:
        """Schedules an alert's update. Call it while a tick is under way, or together with `add_object`."""
        self.agenda.alerts[key] = lapsed and self.agenda.alerts.get(key, True)

    def note_clock_step(self) -> None:
        """Arranges the next tick anew, so that it falls on a whole tick of the clock as it now is."""
        self.agenda.tick, self.due = math.inf, 0.0
        self._need_tick()

    def no_later_than(self, time: float) -> None:
        if time < self.due:
            self.due = time

    def _need_tick(self) -> None:
        if self.agenda.tick == math.inf:
            self.agenda.tick = (self._status.now // TICK + 1) * TICK
            self.no_later_than(self.agenda.tick)

    def take_objects(self, reads: RuleDependents, until: float) -> set[Key]:
        """Returns the objects that have changed, and the readers of what has.

        Cooldowns that end by `until` are over.
        """
        agenda = self.agenda
        keys, dependencies = agenda.objects, agenda.dependencies
        agenda.objects, agenda.dependencies, agenda.tick = set(), set(), math.inf
        dependencies.update(self.throttle.take(until))
        for dependency in dependencies:
            if self.throttle.admits(dependency):
                readers = reads.readers.of(dependency)
                keys.update(readers)
                self.throttle.done(dependency, len(readers), self._status.now)
        return keys

    def take_alerts(self) -> dict[str, bool]:
        alerts, self.agenda.alerts = self.agenda.alerts, {}
        return alerts
