"""How the watcher reaches its cluster."""

from collections.abc import Iterator
from typing import Annotated

from msgspec import Meta

from detector.config.values import HOUR, Duration, Section


class Namespaces(Section, frozen=True):
    """Globs. With no `include`, all namespaces are watched."""

    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()


class Lease(Section, frozen=True):
    enabled: bool = False
    name: str = "kube-event-detector"
    namespace: str = ""


class KubernetesSettings(Section, frozen=True):
    kubeconfig: str | None = None
    context: str | None = None
    namespaces: Namespaces = Namespaces()
    requests_per_second: Annotated[int, Meta(ge=1)] = 20
    heartbeat: Duration = Duration(2)
    relist: Duration = Duration(HOUR)
    lease: Lease = Lease()

    def problems(self) -> Iterator[tuple[str, str]]:
        if not 0.1 <= self.heartbeat <= 20:
            yield "heartbeat", "must be between 100ms and 20s"
        if self.relist < 5:
            yield "relist", "must be at least 5s"
