"""The learned alerts: event rates, the wording of Warnings, and how long pods take."""

import math
from collections.abc import Callable

from msgspec import Struct

from detector.config.values import MINUTE
from detector.engine.cluster.events import Occurrences
from detector.engine.cluster.model import Cluster
from detector.engine.evaluation.findings import Finding
from detector.engine.learners import lifecycles, novelty, rates
from detector.engine.output import Learning
from detector.engine.state.tables import Tables
from detector.observations.facts import Event, Pod

LEARNED = (rates.TYPE, novelty.TYPE, lifecycles.TYPE)


class _Progress(Struct):
    began: float | None = None
    due: float = math.inf


class Learners:
    """They take note as things happen, and judge once a step."""

    STEP = MINUTE

    def __init__(self, tables: Tables, cluster: Cluster, report: Callable[[str, str, Finding], None]) -> None:
        self._cluster = cluster
        self._progress = tables.open("learners", _Progress).one(_Progress())
        self._rates = rates.Rates(tables, cluster, report)
        self._novelty = novelty.Novelty(tables, cluster, report)
        self._lifecycles = lifecycles.Lifecycles(tables, cluster, report)

    @property
    def due(self) -> float:
        return self._progress.due

    @property
    def _age(self) -> float:
        began = self._progress.began
        return 0.0 if began is None else max(0.0, self._cluster.now - began)

    def wake(self) -> None:
        progress, now = self._progress, self._cluster.now
        progress.due = (now // self.STEP + 1) * self.STEP
        progress.began = min(now, progress.began or now)

    def on_event(self, event: Event, key: str, occurrences: Occurrences, owned: bool) -> None:
        if self._progress.due == math.inf:
            self.wake()
        self._rates.count(event, key, occurrences)
        if event.warning and not owned:
            self._novelty.note(event, key, occurrences, self._age)

    def on_pod(self, key: str, before: Pod | None, after: Pod, deleted: bool) -> None:
        if self._progress.due == math.inf:
            self.wake()
        self._rates.resize(before, after, deleted)
        self._lifecycles.note(key, before, after, deleted)

    def advance(self) -> None:
        progress, now = self._progress, self._cluster.now
        busy = [self._rates.judge(self._age), self._novelty.judge(), self._lifecycles.judge()]
        progress.due = (now // self.STEP + 1) * self.STEP if any(busy) else math.inf

    def sweep(self) -> None:
        for learner in (self._rates, self._novelty, self._lifecycles):
            learner.sweep()

    def warm_up(self) -> dict[str, float]:
        return {
            rates.TYPE.name: min(1.0, self._age / rates.WARM_UP),
            novelty.TYPE.name: min(1.0, self._age / novelty.WARM_UP),
            lifecycles.TYPE.name: self._lifecycles.warm_up,
        }

    def overview(self) -> Learning:
        return Learning(self.warm_up(), self._rates.series, self._novelty.shapes, self._rates.bands)
