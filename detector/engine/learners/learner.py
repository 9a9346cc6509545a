"""What every learner is, and what it is given to work with."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import ClassVar

from msgspec import structs

from detector.engine.base.findings import AlertType, Finding
from detector.engine.base.keys import subject_of
from detector.engine.base.tables import Tables
from detector.engine.learned import BaselineSummary, Plot
from detector.engine.learners.budget import FalseAlertBudget
from detector.engine.learners.calendar import has_seen_a_working_day
from detector.engine.learners.feedback import Feedback
from detector.engine.learners.stories import News, Stories, moved
from detector.engine.model.baselines import Design
from detector.engine.model.cluster import Cluster
from detector.engine.model.totals import Occurrences
from detector.observations.facts import Event, State

LONGEST_REASON = 128  # of an event, as the newer Events API has it; the older sets no limit
CLOCK_GROWTH = 1.25  # an alert on something that lasts is retold when it has lasted this many times as long

Report = Callable[[str, str, Finding], None]  # the alert's name, the key of its subject, and what was found


class LearnerContext:
    """The cluster, its store of baselines, the budget, and the learners' clock, which is the store's.

    Every time that a learner stores, is given with an event, or puts in a finding is on that clock. The times in an
    object's state are on the cluster's.
    """

    def __init__(self, tables: Tables, cluster: Cluster, report: Report) -> None:
        self.tables, self.cluster, self.store, self.report = tables, cluster, cluster.baselines, report
        self._status, self._progress = cluster.watch_status, cluster.baselines.progress
        self.budget = FalseAlertBudget(self.store, cluster.settings.learning.false_alerts_per_week)
        self.stories = Stories(tables)

    @property
    def now(self) -> float:
        return self._status.now - self._progress.stepped

    @property
    def stepped(self) -> float:
        """Returns how far the cluster's clock is ahead of the learners'."""
        return self._progress.stepped

    @property
    def has_seen_a_working_day(self) -> bool:
        return has_seen_a_working_day(self.now - self.store.age, self.now)

    def watches(self, kind: str) -> bool:
        """Returns whether changes to objects of this kind are known as they happen."""
        status = self._status
        return not status.paused and kind not in status.unseen and kind not in status.unseen_optional


class Learner(ABC):
    """The base of all learners.

    A learner takes note as things happen, which must be cheap, and evaluates once a minute.
    """

    alert: ClassVar[AlertType]
    design: ClassVar[Design]  # of its main baselines
    account: ClassVar[tuple[str, float]]  # its stored name in the budget, and its least factor
    reads_normal_events: ClassVar[bool] = False
    reads_warnings: ClassVar[bool] = False

    def __init__(self, context: LearnerContext) -> None:
        self._context, self._cluster = context, context.cluster
        self._baselines = context.store.open(self.design)
        self._account = context.budget.open(self.account[0], least=self.account[1])
        self._feedback = Feedback(context.cluster, self.alert)

    @property
    def warm_up(self) -> float:
        """Returns the learner's progress, from 0 when it starts to 1 when its alert can fire."""
        return self._baselines.warm_up

    def reads(self, fact: type[State], deleted: bool) -> bool:
        """Returns whether `on_state` is to be told of the deletions, or of the other changes, of this type of fact."""
        return False

    def on_event(self, event: Event, key: str, occurrences: Occurrences, owned: bool) -> None:  # noqa: B027
        """Takes note of an event about the object `key`. `owned` says that a rule reads such events."""

    def on_state(self, key: str, before: State | None, after: State, deleted: bool) -> None:  # noqa: B027
        """Takes note of a change of state. `before` is None if the object is new."""

    def on_forgotten(self, key: str, last: State) -> None:  # noqa: B027
        """Lets go of an object that is no longer watched. It may still exist, so this teaches nothing."""

    def sweep(self) -> None:  # noqa: B027
        """Forgets what it keeps beside baselines that have gone. It is called once an hour, after the store's sweep."""

    @abstractmethod
    def evaluate(self) -> bool:
        """Learns from the last minute and reports what it finds. Returns whether it needs the next minute too."""

    @abstractmethod
    def summaries(self, key: str) -> Iterator[BaselineSummary]:
        """Yields what has been learned about an object, or about what a namespace holds, the most relevant first."""

    def _report(self, subject: str, news: News) -> None:
        context, stepped = self._context, self._context.stepped
        advised = news._replace(tell=lambda: self._feedback.with_advice(news.tell()))
        finding = context.stories.renew(self.alert.name, subject, advised, context.now, stepped).finding
        since = None if finding.since is None else finding.since + stepped
        context.report(self.alert.name, subject, structs.replace(finding, since=since, until=news.until + stepped))

    def _summary(self, key: str, text: str, plot: Plot | None = None) -> BaselineSummary:
        return BaselineSummary(self.alert.name, subject_of(key), text, plot and moved(plot, self._context.stepped))
