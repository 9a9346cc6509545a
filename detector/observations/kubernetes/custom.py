"""Custom resources: their conditions, a verdict, backends and a revision. Their specs are read apart."""

from typing import Any

from detector.observations.facts import Backend, CustomResource
from detector.observations.health import judge
from detector.observations.kubernetes.appliers import synced_revision
from detector.observations.kubernetes.lenient import convert
from detector.observations.kubernetes.meta import NAME_LIMIT, Metadata, Part, Status
from detector.observations.kubernetes.network import distinct

_GATEWAY_API = "gateway.networking.k8s.io"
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
    resource = convert(content, _Resource)
    conditions = [condition for condition in resource.status.all_conditions() if condition.type]
    fact = CustomResource(
        *resource.metadata.identity(),
        conditions=tuple(conditions[-_MOST_CONDITIONS:]),
        of=kind[:NAME_LIMIT],
        group=group[:NAME_LIMIT],
        health=judge(group, kind, content),
        revision=synced_revision(kind, group, content),
    )
    if group == _GATEWAY_API:
        rules = convert(content, _Route).spec.rules or ()
        fact.backends = distinct(part.backend() for rule in rules for part in rule.backend_refs or ())
    return fact
