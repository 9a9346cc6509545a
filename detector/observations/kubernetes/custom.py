"""Custom resources: their conditions, a verdict, backends and a revision. Their specs are read apart."""

from typing import Any

from detector.observations.facts import Backend, CustomResource
from detector.observations.health import judge
from detector.observations.health.convention import staleness
from detector.observations.health.resource import Resource
from detector.observations.kubernetes.appliers import synced_revision
from detector.observations.kubernetes.lenient import convert
from detector.observations.kubernetes.meta import NAME_LIMIT, Metadata, Part, Status
from detector.observations.kubernetes.network import distinct

_GATEWAY_API = "gateway.networking.k8s.io"
_COUNTS = ("replicas", "instances", "numberOfInstances", "size", "members")  # what operators call their pods' number
_ASLEEP = ("hibernation", "hibernate", "shutdown", "stopped")  # of a field or an annotation that takes all pods away
_MOST_PODS = 150_000  # of a cluster; a larger `size` is of something else
_MOST_CONDITIONS = 32  # some kinds keep their whole history there, the newest last


class _Resource(Part, frozen=True):
    metadata: Metadata = Metadata()
    status: Status = Status()


class _BackendRef(Part, frozen=True):
    group: str = ""
    kind: str = "Service"
    name: str = ""
    namespace: str = ""
    port: int | None = None
    weight: int = 1

    def backend(self) -> Backend | None:
        is_service = self.kind == "Service" and self.group in ("", "core")
        if not is_service or self.weight == 0:
            return None
        return Backend(self.name[:NAME_LIMIT], self.port, self.namespace[:NAME_LIMIT])


class _RouteRule(Part, frozen=True):
    backend_refs: tuple[_BackendRef, ...] | None = None


class _RouteSpec(Part, frozen=True):
    rules: tuple[_RouteRule, ...] | None = None


class _Route(Part, frozen=True):
    spec: _RouteSpec = _RouteSpec()


def custom_resource(kind: str, group: str, content: dict[str, Any]) -> CustomResource:
    resource, whole = convert(content, _Resource), Resource(kind, content)
    conditions = [condition for condition in resource.status.all_conditions() if condition.type]
    fact = CustomResource(
        *resource.metadata.identity(),
        conditions=tuple(conditions[-_MOST_CONDITIONS:]),
        of=kind[:NAME_LIMIT],
        group=group[:NAME_LIMIT],
        health=judge(group, whole),
        desired=_desired(whole),
        revision=synced_revision(kind, group, content),
    )
    if (pod_hash := whole.status.name("currentPodHash")) and staleness(whole) is None:
        fact.pod_hash, fact.is_promoted = pod_hash, whole.status.name("stableRS") == pod_hash
    if group == _GATEWAY_API:
        rules = convert(content, _Route).spec.rules or ()
        fact.backends = distinct(part.backend() for rule in rules for part in rule.backend_refs or ())
    return fact


def _desired(resource: Resource) -> int | None:
    """Returns how many pods the resource asks for, if it says so in a usual way."""
    for switches in (resource.spec, resource.metadata.part("annotations")):
        if any(switches.value(name) in (True, "true", "on") for name in switches.names() if name.endswith(_ASLEEP)):
            return 0
    if pods := resource.spec.parts("pods"):
        return len(pods)
    counts = (resource.spec.number(name) for name in _COUNTS)
    return next((count for count in counts if count is not None and 0 <= count < _MOST_PODS), None)
