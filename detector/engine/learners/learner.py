"""What every learner is, and what it is given to work with."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

from msgspec import Struct

from detector.engine.cluster.events import Occurrences
from detector.engine.cluster.model import Cluster
from detector.engine.evaluation.findings import AlertType, Finding
from detector.engine.state.tables import Tables
from detector.observations.facts import Event, State

Report = Callable[[str, str, Finding], None]  # the alert's name, the key of its subject, and what was found


class Progress(Struct):
    began: float | None = None  # on the learners' clock
    due: float = math.inf  # on the cluster's
    stepped: float = 0.0  # the sum of all steps of the cluster's clock


class LearnerContext:
    """The cluster, the tables to keep what is learned in, and the learners' clock.

    That clock is the cluster's without its steps, so a step needs no learner's help. Every time that a learner stores,
    is given with an event, or puts in a finding is on it. The times in an object's state are on the cluster's.
    """

    def __init__(self, tables: Tables, cluster: Cluster, report: Report) -> None:
        self.tables, self.cluster, self._report = tables, cluster, report
        self.progress = tables.open("learners", Progress).one(Progress())

    @property
    def now(self) -> float:
        return self.cluster.watch_status.now - self.progress.stepped

    @property
    def age(self) -> float:
        """For how long the learners have been learning."""
        began = self.progress.began
        return 0.0 if began is None else max(0.0, self.now - began)

    def report(self, alert: AlertType, subject: str, finding: Finding) -> None:
        if finding.since is not None:
            finding.since += self.progress.stepped
        if finding.until is not None:
            finding.until += self.progress.stepped
        self._report(alert.name, subject, finding)


class Learner(ABC):
    """It takes note as things happen, which must be cheap, and judges once a minute."""

    alert: ClassVar[AlertType]
    reads_events: ClassVar[bool] = False

    def __init__(self, context: LearnerContext) -> None:
        self._context, self._cluster = context, context.cluster

    def reads(self, fact: type[State]) -> bool:
        """Whether `on_state` is to be told of objects that are this type of fact."""
        return False

    def on_event(self, event: Event, key: str, occurrences: Occurrences, owned: bool) -> None:  # noqa: B027
        """`key` is of the object that the event is about. `owned` says that a rule reads such events."""

    def on_state(self, key: str, before: State | None, after: State, deleted: bool) -> None:  # noqa: B027
        """`before` is the same object's previous state, and None if the object is new."""

    @abstractmethod
    def judge(self) -> bool:
        """Learns from the last minute and reports what it finds. Returns whether it needs the next minute too."""

    @abstractmethod
    def sweep(self) -> None:
        """Once an hour: forgets what is of no more use."""

    @property
    @abstractmethod
    def warm_up(self) -> float:
        """From 0, when it starts, to 1, when its alert can fire."""
