"""How the watcher reaches its cluster."""

from typing import Annotated

from msgspec import Meta

from detector.config.values import Duration, Section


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
    lease: Lease = Lease()
