"""An engine for each cluster that the input names, under one or more configurations at once."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from operator import attrgetter

from detector.config.settings import Settings
from detector.engine.engine import Engine
from detector.observations import kinds
from detector.observations.facts import Observation

# An engine notes what has changed until it is asked. Here nobody needs to know, so it is dropped this often.
_BATCH = 2000


class Fleet:
    def __init__(self, configurations: Sequence[Settings]) -> None:
        self._configurations = configurations
        self._engines: dict[str, list[Engine]] = {}  # by cluster, then one for each configuration

    @property
    def now(self) -> float:
        return max((engines[0].now for engines in self._engines.values()), default=0.0)

    def play(self, observations: Iterable[Observation]) -> None:
        for cluster, run in groupby(observations, attrgetter("cluster")):
            engines = self._engines_of(cluster or self._default_cluster())
            for batch in _batches(run):
                for engine in engines:
                    _play(engine, batch)

    def play_snapshot(self, observations: Iterable[Observation], cluster: str = "") -> None:
        """Plays a snapshot, and has the engines also keep the findings that were over when it was taken."""
        for engine in self._engines_of(cluster or self._default_cluster()):
            engine.evaluator.lapsed = {}
        self.play(observations)

    def play_listing(self, observations: Iterable[Observation], cluster: str) -> None:
        """Plays a watcher's one list, to be judged as a file is.

        Its heartbeat says what is covered. No more will follow, so no rule may count a wait from its first sight.
        """
        self.play(observations)
        for engine in self._engines_of(cluster or self._default_cluster()):
            engine.watch_status.heard = None

    def status_paths(self, kind: str) -> list[str]:
        """Returns the fields of a qualified kind's status that users' rules name."""
        name, _, group = kind.partition(".")
        row = kinds.find(name, group)
        matches = (rule.match for settings in self._configurations for rule in settings.custom_rules)
        fitting = (match for match in matches if match.kind == name)
        return [path for match in fitting if match.group in (None, row.group if row else group) for path in match.paths]

    def _default_cluster(self) -> str:
        """Returns the cluster of observations that name none: the configured one, or else the only one there is."""
        if configured := self._configurations[0].cluster:
            return configured
        return next(iter(self._engines)) if len(self._engines) == 1 else "default"

    def _engines_of(self, cluster: str) -> list[Engine]:
        if cluster not in self._engines:
            self._engines[cluster] = [Engine(cluster, each, keep_history=True) for each in self._configurations]
        return self._engines[cluster]

    def finish(self) -> list[list[Engine]]:
        """Ends the input, and returns the engines of each configuration."""
        for engines in self._engines.values():
            for engine in engines:
                engine.finish()
        return [[engines[index] for engines in self._engines.values()] for index in range(len(self._configurations))]


def _batches(observations: Iterator[Observation]) -> Iterator[list[Observation]]:
    """Yields the observations in batches. If a damaged recording raises, what it gave until then is yielded first."""
    while True:
        batch: list[Observation] = []
        try:
            batch.extend(islice(observations, _BATCH))
        except Exception:
            yield batch
            raise
        if not batch:
            return
        yield batch


def _play(engine: Engine, batch: list[Observation]) -> None:
    observe = engine.observe
    for observation in batch:
        observe(observation)
    engine.tables.forget_changes()
    engine.take_changes()
