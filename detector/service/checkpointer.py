"""Decides when a shard is saved, and carries on when it cannot be."""

import logging
import math
from collections.abc import Callable, Mapping

from detector.backoff import Backoff
from detector.checkpoints.journal import Journal, StreamPosition
from detector.checkpoints.store import Fenced, StoreFailed
from detector.engine.engine import Engine
from detector.logs import ProblemLog
from detector.service import metrics

log = logging.getLogger(__name__)

# Between alerts, a checkpoint only shortens what a restart must read again, from the topic or the API server.
INTERVAL = 30.0
MOST_UNSAVED = 10_000  # observations. Their rows take about a tenth of a second to save, and an alert may wait for that
_FIRST_RETRY, _LONGEST_RETRY = 1.0, 30.0  # a retry writes everything, so it must not follow every change


class Checkpointer:
    def __init__(self, clock: Callable[[], float], journal: Journal | None = None) -> None:
        """Saves into `journal`. Without one, nothing is stored."""
        self._clock = clock
        self._journal = journal
        self._changed: set[str] = set()
        self._observations = 0
        self._due_at = self._retry_at = -math.inf
        self._backoff = Backoff(_FIRST_RETRY, _LONGEST_RETRY)
        self._problem = ProblemLog(log, "cannot save a checkpoint; alerts go out all the same")

    @property
    def problem(self) -> str:
        """Says why the last save failed. It is empty if that succeeded."""
        return self._problem.reason

    @property
    def is_due(self) -> bool:
        if self._journal and self._journal.is_copying:  # until it is complete, the old copy is stored too
            return True
        return self._clock() >= self._due_at or self._observations > MOST_UNSAVED

    def changed(self, cluster: str, observations: int = 0) -> None:
        self._changed.add(cluster)
        self._observations += observations

    def start_over(self) -> None:
        """Makes the next save a whole copy, due at once: the store has lost its content, or takes writes again."""
        if self._journal:
            self._journal.doubt_everything()
        self._due_at = self._retry_at = -math.inf

    async def save(self, position: StreamPosition, engines: Mapping[str, Engine], *, insist: bool = False) -> bool:
        """Saves what has changed, and returns whether the store is up to date.

        `insist` writes even when nothing has changed, or during a back-off. Raises `Fenced`.
        """
        started = self._clock()
        if started < self._retry_at and not insist:
            return False
        self._due_at = started + INTERVAL
        self._observations = 0
        if self._journal is None:
            for cluster in self._changed:
                engines[cluster].tables.forget_changes()
        else:
            clusters = sorted({*self._changed, *self._journal.unfinished})
            if not clusters and position == self._journal.head.position and not insist:
                return True
            if not await self._write(self._journal, position, {cluster: engines[cluster] for cluster in clusters}):
                return False
            metrics.CHECKPOINT_SECONDS.observe(self._clock() - started)
        self._changed.clear()
        return True

    async def _write(self, journal: Journal, position: StreamPosition, engines: Mapping[str, Engine]) -> bool:
        try:
            await journal.save(position, engines)
        except Fenced:
            metrics.CHECKPOINTS.labels("fenced").inc()
            raise
        except Exception as error:  # the store's failure, or a value that cannot be encoded
            metrics.CHECKPOINTS.labels("failed").inc()
            self._problem.report(str(error) if isinstance(error, StoreFailed) else repr(error))
            self._due_at = self._retry_at = self._clock() + self._backoff.next()
            return False
        metrics.CHECKPOINTS.labels("saved").inc()
        self._problem.clear("checkpoints are saved again")
        self._backoff.reset()
        self._retry_at = -math.inf
        return True
