"""Follows one cluster."""

from collections.abc import Awaitable, Callable
from typing import Self

from detector.config.kubernetes import KubernetesSettings
from detector.observations.facts import Observation

Emit = Callable[[list[Observation]], Awaitable[None]]


class Watcher:
    def __init__(self, settings: KubernetesSettings, cluster: str = "") -> None:
        self.cluster = cluster
        self.unseen: dict[str, str] = {}  # after snapshot(): the kinds that could not be listed, with the reason

    async def __aenter__(self) -> Self:
        raise NotImplementedError

    async def __aexit__(self, *_: object) -> None:
        raise NotImplementedError

    @property
    def ready(self) -> bool:
        raise NotImplementedError

    async def run(self, emit: Emit) -> None:
        raise NotImplementedError

    def restart(self) -> None:
        raise NotImplementedError

    async def snapshot(self) -> list[Observation]:
        raise NotImplementedError
