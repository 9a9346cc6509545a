"""What every learner is, and what it is given to work with."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import ClassVar

from msgspec import structs

from detector.engine.base.findings import AlertType, Finding
from detector.engine.base.keys import namespace_key, subject_of
from detector.engine.base.tables import Tables
from detector.engine.learned import BaselineSummary, Plot
from detector.engine.learners.budget import FalseAlertBudget
from detector.engine.learners.calendar import has_seen_a_working_day
from detector.engine.learners.feedback import Feedback
from detector.engine.learners.plots import Plots
from detector.engine.model.cluster import Cluster
from detector.engine.model.totals import Occurrences
from detector.observations.facts import Event, State

LONGEST_REASON = 128  # of an event, as the newer Events API has it; the older sets no limit

Report = Callable[[str, str, Finding], None]  # the alert's name, the key of its subject, and what was found


class LearnerContext:
    """The cluster, the tables to keep what is learned in, the budget, and the learners' clock.

    That clock is the cluster's without its steps, so a step needs no learner's help. Every time that a learner stores,
    is given with an event, or puts in a finding is on it. The times in an object's state are on the cluster's.
    """

    def __init__(self, tables: Tables, cluster: Cluster, report: Report) -> None:
        self.tables, self.cluster, self._report = tables, cluster, report
        self.progress = cluster.baselines.progress
        self.budget = FalseAlertBudget(tables, cluster.settings.learning.false_alerts_per_week)
        self.plots = Plots(tables)

    @property
    def now(self) -> float:
        return self.cluster.watch_status.now - self.progress.stepped

    @property
    def age(self) -> float:
        """Returns how long the learners have been learning."""
        began = self.progress.began
        return 0.0 if began is None else max(0.0, self.now - began)

    @property
    def has_seen_a_working_day(self) -> bool:
        return has_seen_a_working_day(self.now - self.age, self.now)

    def watches(self, kind: str) -> bool:
        """Returns whether changes to objects of this kind are known as they happen."""
        status = self.cluster.watch_status
        return not status.paused and kind not in status.unseen and kind not in status.unseen_optional

    def is_gone(self, key: str) -> bool:
        """Returns whether the object, or its namespace, is known not to exist."""
        namespace = subject_of(key).namespace
        return self.cluster.is_missing(key) or (bool(namespace) and self.cluster.is_missing(namespace_key(namespace)))

    def on_cluster_clock(self, plot: Plot) -> Plot:
        stepped = self.progress.stepped
        return Plot(plot.title, tuple(structs.replace(point, time=point.time + stepped) for point in plot.points))

    def report(self, alert: AlertType, subject: str, finding: Finding, plot: Plot) -> None:
        """Reports a finding, which stands until its `until` unless it is reported again."""
        self.plots.keep(alert.name, subject, self.on_cluster_clock(plot), self.now, self.progress.stepped)
        if finding.since is not None:
            finding.since += self.progress.stepped
        if finding.until is not None:
            finding.until += self.progress.stepped
        self._report(alert.name, subject, finding)


class Learner(ABC):
    """The base of all learners.

    A learner takes note as things happen, which must be cheap, and evaluates once a minute.
    """

    alert: ClassVar[AlertType]
    reads_events: ClassVar[bool] = False

    def __init__(self, context: LearnerContext) -> None:
        self._context, self._cluster = context, context.cluster
        self._feedback = Feedback(context.cluster, self.alert)

    def reads(self, fact: type[State]) -> bool:
        """Returns whether `on_state` is to be told of objects that are this type of fact."""
        return False

    def on_event(self, event: Event, key: str, occurrences: Occurrences, owned: bool) -> None:  # noqa: B027
        """Takes note of an event.

        `key` is of the object that the event is about. `owned` says that a rule reads such events.
        """

    def on_state(self, key: str, before: State | None, after: State, deleted: bool) -> None:  # noqa: B027
        """Takes note of a change of state.

        `before` is the same object's previous state, and None if the object is new.
        """

    def on_forgotten(self, key: str, last: State) -> None:  # noqa: B027
        """Lets go of an object that is no longer watched. It may still exist, so this teaches nothing."""

    @abstractmethod
    def evaluate(self) -> bool:
        """Learns from the last minute and reports what it finds. Returns whether it needs the next minute too."""

    @abstractmethod
    def summaries(self, key: str) -> Iterator[BaselineSummary]:
        """Yields what has been learned about an object, or about what a namespace holds, the most relevant first."""

    @abstractmethod
    def sweep(self) -> None:
        """Forgets what is of no more use. It is called once an hour."""

    @property
    @abstractmethod
    def warm_up(self) -> float:
        """Returns the learner's progress, from 0 when it starts to 1 when its alert can fire."""

    def _summary(self, key: str, text: str, plot: Plot | None = None) -> BaselineSummary:
        return BaselineSummary(self.alert.name, subject_of(key), text, plot and self._context.on_cluster_clock(plot))


def is_within(key: str, scope: str) -> bool:
    """Returns whether the object is the scope, or is in the namespace that the scope is."""
    return scope in (key, namespace_key(subject_of(key).namespace))
