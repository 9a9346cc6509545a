"""How the watcher reaches its cluster."""

import re
from collections.abc import Iterator
from typing import Annotated

from msgspec import Meta

from detector.config.values import HOUR, Duration, Section

_NAMESPACE = re.compile(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?")
_API_GROUP = re.compile(r"[a-z0-9-]+(\.[a-z0-9-]+)+")


class Namespaces(Section, frozen=True):
    """The namespaces to watch.

    `include` and `exclude` are globs that filter a watch of the whole cluster. With no `include`, all are kept.

    `only` names the namespaces to watch one by one, for which a Role in each is enough.
    """

    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    only: tuple[str, ...] = ()

    def problems(self) -> Iterator[tuple[str, str]]:
        for index, name in enumerate(self.only):
            if not _NAMESPACE.fullmatch(name):
                yield f"only[{index}]", f'expected the name of a namespace, got "{name[:80]}"; globs go in include'


class Lease(Section, frozen=True):
    enabled: bool = False
    name: str = "kube-event-detector"
    namespace: str = ""


class KubernetesSettings(Section, frozen=True):
    kubeconfig: str | None = None
    context: str | None = None
    namespaces: Namespaces = Namespaces()
    requests_per_second: Annotated[int, Meta(ge=1)] = 50  # as kubectl; a start takes about 100 requests
    heartbeat: Duration = Duration(5)  # while nothing changes
    relist: Duration = Duration(HOUR)
    lease: Lease = Lease()
    custom_resources: tuple[str, ...] = ()  # API groups; with none, all that the role allows
    routes: bool = False  # the right to list Routes is the right to read their private keys
    changes: bool = True  # the kinds that are followed only so that an edit can be named as a cause
    config_maps: bool | None = None  # by default as `changes`
    secret_metadata: bool = False  # the right to list it is the right to read Secrets' data
    template_values: bool = True  # the digests and addresses taken from pod templates and ConfigMaps
    termination_messages: bool = False
    log_tails: bool = False

    def problems(self) -> Iterator[tuple[str, str]]:
        if not 0.1 <= self.heartbeat <= 20:
            yield "heartbeat", "must be between 100ms and 20s"
        if self.relist < 5:
            yield "relist", "must be at least 5s"
        for index, group in enumerate(self.custom_resources):
            if not _API_GROUP.fullmatch(group):
                yield (
                    f"customResources[{index}]",
                    f'expected an API group such as "cert-manager.io", got "{group[:80]}"',
                )
