"""Passes what happens to each learner, and keeps one's failure from the rest."""

import logging
import math
from collections import Counter
from collections.abc import Callable
from itertools import islice

from msgspec import structs

from detector.config.values import MINUTE
from detector.engine.base.keys import subject_of
from detector.engine.base.tables import Tables
from detector.engine.learned import BaselineSummary, Plot
from detector.engine.learners.feedback import Feedback, said_of
from detector.engine.learners.job_runs import JobRuns
from detector.engine.learners.learner import Learner, LearnerContext, Report
from detector.engine.learners.lifecycles import Lifecycles
from detector.engine.learners.missing_events import MissingEvents
from detector.engine.learners.novelty import Novelty
from detector.engine.learners.object_growth import ObjectGrowth
from detector.engine.learners.rates.anomalies import Rates
from detector.engine.learners.stories import moved
from detector.engine.model.cluster import Cluster
from detector.engine.model.totals import Occurrences
from detector.engine.output import Alert, Learning
from detector.observations.facts import Event, State

log = logging.getLogger(__name__)

LEARNED = (Rates.alert, Novelty.alert, Lifecycles.alert, MissingEvents.alert, ObjectGrowth.alert, JobRuns.alert)
_TYPES = {alert.name: alert for alert in LEARNED}

_SUMMARIES_EACH = 5

# The API server admits any count. No recorder folds this many into one write, so more is taken as one.
_MOST_OCCURRENCES = 1_000_000


class Learners:
    STEP = MINUTE

    def __init__(self, tables: Tables, cluster: Cluster, report: Report) -> None:
        self._context = context = LearnerContext(tables, cluster, report)
        self._cluster, self._progress = cluster, cluster.baselines.progress
        self._rates, self._novelty = Rates(context), Novelty(context)
        self._all: tuple[Learner, ...] = (
            self._rates,
            self._novelty,
            Lifecycles(context),
            MissingEvents(context),
            ObjectGrowth(context),
            JobRuns(context),
        )
        self._normal_event_readers = [learner for learner in self._all if learner.reads_normal_events]
        self._warning_readers = [learner for learner in self._all if learner.reads_warnings]
        # By the type of fact, and filled as each is first seen.
        self._change_readers: dict[type, list[Learner]] = {}
        self._deletion_readers: dict[type, list[Learner]] = {}
        self.errors: Counter[str] = Counter()  # by alert name, in this process

    @property
    def due(self) -> float:
        """Returns when `advance` is next to be called."""
        return self._progress.due

    def wake(self) -> None:
        progress, now = self._progress, self._context.now
        progress.due = self._next_step()
        if progress.began is None or progress.began > now:
            progress.began = now

    def note_clock_step(self, seconds: float) -> None:
        """Keeps the learners' own clock where it was, though the cluster's has stepped by this much."""
        self._progress.stepped += seconds
        if self._progress.due != math.inf:
            self._progress.due = math.ceil(self._progress.due)  # so that it is never a hair early

    def on_event(self, event: Event, key: str, occurrences: Occurrences, owned: bool) -> None:
        if not 1 <= occurrences.number <= _MOST_OCCURRENCES:
            occurrences = structs.replace(occurrences, number=1, first=occurrences.last)
        if stepped := self._progress.stepped:
            number, first, last, previous = structs.astuple(occurrences)
            occurrences = Occurrences(number, first - stepped, last - stepped, previous and previous - stepped)
        if self._progress.due == math.inf:
            self.wake()
        for learner in self._warning_readers if event.warning else self._normal_event_readers:
            try:
                learner.on_event(event, key, occurrences, owned)
            except Exception:
                self._note_failure(learner)

    def on_state(self, key: str, before: State | None, after: State, deleted: bool) -> None:
        """Passes a change of state to the learners that read it. `before` is None if the object is new.

        A change of any kind wakes the learners, since one of them counts the cluster's objects.
        """
        by_type = self._deletion_readers if deleted else self._change_readers
        readers = by_type.get(type(after))
        if readers is None:
            readers = by_type[type(after)] = [each for each in self._all if each.reads(type(after), deleted)]
        if self._progress.due == math.inf:
            self.wake()
        for learner in readers:
            try:
                learner.on_state(key, before, after, deleted)
            except Exception:
                self._note_failure(learner)

    def on_forgotten(self, key: str, last: State) -> None:
        """Tells the learners that an object is no longer watched."""
        self._for_each(lambda learner: learner.on_forgotten(key, last))

    def advance(self) -> None:
        is_busy = any(self._for_each(lambda learner: learner.evaluate()))
        self._progress.due = self._next_step() if is_busy else math.inf

    def sweep(self) -> None:
        self._for_each(lambda learner: learner.sweep())
        self._context.stories.sweep(self._context.now)

    def _for_each(self, call: Callable[[Learner], object]) -> list[object]:
        """Returns the results of the learners that did not fail."""
        results = []
        for learner in self._all:
            try:
                results.append(call(learner))
            except Exception:
                self._note_failure(learner)
        return results

    def warm_up(self) -> dict[str, float]:
        return {learner.alert.name: learner.warm_up for learner in self._all}

    def overview(self) -> Learning:
        return Learning(self.warm_up(), self._rates.series, self._novelty.wordings, self._rates.bands)

    def plot(self, alert: Alert) -> Plot | None:
        """Returns what was seen against its limit, for one of the latest learned alerts."""
        told = self._context.stories.of(alert, self._progress.stepped)
        if told is None:
            return None
        expected = Feedback(self._cluster, _TYPES[told.alertname]).expected(told.story)
        return structs.replace(moved(told.story.plot, told.stepped), expected=expected)

    def summaries(self, key: str) -> list[BaselineSummary]:
        """Returns what has been learned about a workload, a node, the cluster, or a namespace and its workloads."""
        summaries: list[BaselineSummary] = []
        for learner in self._all:
            summaries += islice(learner.summaries(key), _SUMMARIES_EACH)
            feedback = islice(said_of(self._cluster, key, learner.alert), _SUMMARIES_EACH)
            summaries += (BaselineSummary(learner.alert.name, subject_of(key), text) for text in feedback)
        return summaries

    def _next_step(self) -> float:
        """Returns the learners' next whole minute, on the cluster's clock.

        Rounded up, so that it is never a hair early.
        """
        minute = (self._context.now // self.STEP + 1) * self.STEP
        return math.ceil(minute + self._progress.stepped)

    def _note_failure(self, learner: Learner) -> None:
        name = learner.alert.name
        if not self.errors[name]:
            log.exception("a learner failed; the others go on", extra={"learner": name})
        self.errors[name] += 1
