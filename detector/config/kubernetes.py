"""How the watcher reaches its cluster."""

import re
from collections.abc import Iterator
from typing import Annotated

from msgspec import Meta

from detector.config.values import HOUR, Duration, Section

_NAMESPACE = re.compile(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?")
_API_GROUP = re.compile(r"[a-z0-9-]+(\.[a-z0-9-]+)+")


class Namespaces(Section, frozen=True):
    """The namespaces to watch."""

    include: tuple[str, ...] = ()
    """Globs of the namespaces to keep: by default, all. The watcher still reads the whole cluster."""
    exclude: tuple[str, ...] = ()
    """Globs of the namespaces to leave out."""
    only: tuple[str, ...] = ()
    """Names of the namespaces to watch one by one, for which a Role in each is enough."""

    def problems(self) -> Iterator[tuple[str, str]]:
        for index, name in enumerate(self.only):
            if not _NAMESPACE.fullmatch(name):
                yield f"only[{index}]", f'expected the name of a namespace, got "{name[:80]}"; globs go in include'


class Lease(Section, frozen=True):
    enabled: bool = False
    """Lets `watch` have replicas, of which the one that holds this Lease works."""
    name: str = "kube-event-detector"
    """The Lease's name."""
    namespace: str = ""
    """The Lease's namespace. By default, the watcher's own."""


class KubernetesSettings(Section, frozen=True):
    kubeconfig: str | None = None
    """By default `$KUBECONFIG`, then `~/.kube/config`, then the pod's service account."""
    context: str | None = None
    """By default, the kubeconfig's current one."""
    namespaces: Namespaces = Namespaces()
    requests_per_second: Annotated[int, Meta(ge=1)] = 50
    """The most that the watcher asks of the API server. The default is kubectl's; a start takes about 100 requests.
    Health probes and the routine renewal of a watch do not wait for it.
    """
    heartbeat: Duration = Duration(5)
    """How often the watcher says that it is alive while nothing changes."""
    relist: Duration = Duration(HOUR)
    """How often everything is listed again, so that a consumer that has lost its place can start anew. Nothing
    pauses."""
    lease: Lease = Lease()
    custom_resources: tuple[str, ...] = ()
    """The API groups to follow, such as `cert-manager.io`. By default, all that the role allows."""
    routes: bool = False
    """Watch OpenShift's Routes. The right to list them is the right to read their private keys."""
    changes: bool = True
    """Watch the kinds that are followed only so that an edit can be named as a cause."""
    config_maps: bool | None = None
    """Watch ConfigMaps. By default, as `changes`."""
    secret_metadata: bool = False
    """Watch Secrets' metadata. The right to list it is the right to read their data."""
    template_values: bool = True
    """Send the digests, hosts and ports that are taken from pod templates, ConfigMaps and other fields."""
    termination_messages: bool = False
    """Send what a failed container wrote as it ended."""
    log_tails: bool = False
    """Send the end of a crashed container's log. It needs `get` on `pods/log`."""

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
