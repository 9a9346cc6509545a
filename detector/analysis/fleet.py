"""An engine for each cluster that the input names, under one or more configurations at once."""

from collections.abc import Iterable, Sequence
from copy import copy
from itertools import groupby, islice
from operator import attrgetter

from detector.config.settings import Settings
from detector.engine.engine import Engine
from detector.observations.facts import Observation

_BATCH = 5000


class Fleet:
    def __init__(self, configurations: Sequence[Settings]) -> None:
        self._configurations = configurations
        self._engines: dict[str, list[Engine]] = {}

    @property
    def now(self) -> float:
        return max((engines[0].now for engines in self._engines.values()), default=0.0)

    def play(self, observations: Iterable[Observation]) -> None:
        for cluster, group in groupby(observations, attrgetter("cluster")):
            # What names no cluster belongs to the only one there is.
            name = (
                cluster
                or self._configurations[0].cluster
                or (next(iter(self._engines)) if len(self._engines) == 1 else "default")
            )
            if name not in self._engines:
                self._engines[name] = [Engine(name, settings, keep_history=True) for settings in self._configurations]
            first, *others = self._engines[name]
            while True:
                count, observe = 0, first.observe
                for count, observation in enumerate(islice(group, _BATCH), 1):  # noqa: B007
                    for engine in others:
                        engine.observe(
                            Observation(
                                observation.time, copy(observation.fact), observation.deleted, name, observation.run
                            )
                        )
                    observe(observation)
                for engine in self._engines[name]:
                    engine.tables.forget_changes()
                    engine.take_changes()
                if count < _BATCH:
                    break

    def finish(self) -> list[list[Engine]]:
        """The engines of each configuration."""
        for engines in self._engines.values():
            for engine in engines:
                engine.finish()
        return [[engines[index] for engines in self._engines.values()] for index in range(len(self._configurations))]
