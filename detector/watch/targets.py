"""What is listed and watched: each kind, in the whole cluster, in one namespace, or by name."""

from collections.abc import Iterator
from typing import NamedTuple

from detector.config.kubernetes import KubernetesSettings
from detector.observations.kinds import KINDS, Kind

_OWN_SWITCHES = {"ConfigMap": "configMaps", "Secret": "secretMetadata", "Route": "routes"}
# OLM copies each of these, a large object, into every namespace.
_LABEL_SELECTORS = {"ClusterServiceVersion.operators.coreos.com": "!olm.copiedFrom"}
# With no plain JSON to fall back on, the server sends no Secret's data.
_METADATA_ONLY = "application/json;as={};g=meta.k8s.io;v=v1"


class Target(NamedTuple):
    kind: Kind
    namespace: str = ""
    name: str = ""

    @property
    def path(self) -> str:
        if self.namespace:
            return f"{self.kind.api}/namespaces/{self.namespace}/{self.kind.plural}"
        return self.kind.path

    @property
    def selectors(self) -> dict[str, str]:
        if self.name:
            return {"fieldSelector": f"metadata.name={self.name}"}
        if selector := _LABEL_SELECTORS.get(self.kind.qualified):
            return {"labelSelector": selector}
        return {}

    def accept(self, *, listing: bool) -> str:
        if not self.kind.metadata_only:
            return "application/json"
        return _METADATA_ONLY.format("PartialObjectMetadataList" if listing else "PartialObjectMetadata")

    @property
    def grant(self) -> str:
        """Returns the permission that a role needs for this target."""
        named = f" named {self.name}" if self.name else ""
        place = f" in namespace {self.namespace}" if self.namespace else ""
        return f"list and watch on {self.kind.resource}{named}{place}"


def switch_of(kind: Kind) -> str:
    """Returns the setting that turns a kind on and off, if there is one. The chart's value has the same name."""
    return _OWN_SWITCHES.get(kind.name, "changes" if kind.is_only_tracked else "")


def built_in_targets(settings: KubernetesSettings) -> list[Target]:
    is_on = {
        "": True,
        "changes": settings.changes,
        "configMaps": settings.changes if settings.config_maps is None else settings.config_maps,
        "secretMetadata": settings.secret_metadata,
        "routes": settings.routes,
    }
    kinds = [kind for kind in KINDS if is_on[switch_of(kind)]]
    return [target for kind in kinds for target in targets_of(kind, settings.namespaces.only)]


def targets_of(kind: Kind, only: tuple[str, ...]) -> Iterator[Target]:
    """Yields what to list for one kind. `only` are the namespaces to keep to, if any."""
    if kind.only:
        yield from (Target(kind, namespace, name) for namespace, name in kind.only if not only or namespace in only)
    elif not only:
        yield Target(kind)
    elif kind.namespaced:
        yield from (Target(kind, namespace) for namespace in dict.fromkeys(only))
