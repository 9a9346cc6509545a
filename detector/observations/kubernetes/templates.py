"""Pod specs. Values and commands are decoded here, and go no further than their digests and addresses."""

import functools
from sys import intern
from typing import Any

import msgspec
from msgspec.structs import replace

from detector.observations import digests, values
from detector.observations.facts import ContainerSpec, PodTemplate, Port, Probe, Variable
from detector.observations.kubernetes.meta import NAME_LIMIT, BriefMetadata, Named, Part, Quantity, count, quantities

IMAGE_LIMIT = 1024
_SPECS_REMEMBERED = 4096  # at about 2 kB each, most of which the engine holds anyway
_PROBE_ROLES = ("liveness", "readiness", "startup")
# Admission adds this volume to every pod, so it tells nothing and would set a pod apart from its template.
_TOKEN_VOLUME = "kube-api-access-"


def workload_of(metadata: BriefMetadata) -> str:
    """Returns the salt of digests, which a Deployment shares with its ReplicaSets and their pods."""
    owner = metadata.controller()
    if owner is None or owner.kind not in ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "CronJob", "Job"):
        return f"{metadata.namespace}/{metadata.name}"
    template_hash = (metadata.labels or {}).get("pod-template-hash")
    name = owner.name.removesuffix(f"-{template_hash}") if owner.kind == "ReplicaSet" else owner.name
    return f"{metadata.namespace}/{name}"


def _digest_of_json(workload: str, name: str, content: object) -> int:
    return digests.digest(workload, name, msgspec.json.encode(content, order="sorted", enc_hook=str).decode())


class _Port(Part, frozen=True):
    container_port: int = 0
    name: str = ""
    protocol: str = "TCP"


class _ResizePolicy(Part, frozen=True):
    restart_policy: str = ""


class BriefContainerPart(Part, frozen=True):
    name: str = ""
    ports: tuple[_Port, ...] | None = None
    restart_policy: str = ""
    resize_policy: tuple[_ResizePolicy, ...] | None = None

    def all_ports(self) -> tuple[Port, ...]:
        return _shared_ports(self.ports) if self.ports else ()


@functools.lru_cache(1024)
def _shared_ports(ports: tuple[_Port, ...]) -> tuple[Port, ...]:
    """Returns a container's ports, as one tuple for all the pods of a workload.

    Interned, "TCP" is the default itself, which records leave out.
    """
    return tuple(Port(port.container_port, port.name, intern(port.protocol)) for port in ports)


class _Header(Part, frozen=True):
    name: str = ""
    value: str = ""


class _Action(Part, frozen=True):
    """A probe's `httpGet`, `tcpSocket`, `grpc` or `exec`."""

    port: int | str | None = None
    scheme: str = ""
    path: str = ""
    service: str | None = None
    http_headers: tuple[_Header, ...] | None = None
    command: tuple[str, ...] | None = None


class _Probe(Part, frozen=True):
    http_get: _Action | None = None
    tcp_socket: _Action | None = None
    grpc: _Action | None = None
    exec: _Action | None = None
    initial_delay_seconds: int = 0
    period_seconds: int = 10
    timeout_seconds: int = 1
    failure_threshold: int = 3

    def _action(self) -> tuple[str, _Action]:
        if self.http_get is not None:
            return "https" if self.http_get.scheme == "HTTPS" else "http", self.http_get
        if self.tcp_socket is not None:
            return "tcp", self.tcp_socket
        if self.grpc is not None:
            return "grpc", self.grpc
        return "exec", self.exec or _Action()

    def probe(self, role: str, workload: str) -> Probe:
        type, action = self._action()
        rest = [action.path, action.service, action.http_headers, action.command]
        return Probe(
            role,
            type,
            action.port,
            count(self.initial_delay_seconds) or 0,
            count(self.period_seconds) or 10,
            count(self.timeout_seconds) or 1,
            count(self.failure_threshold) or 3,
            _digest_of_json(workload, role, rest) if any(rest) else None,
        )


class _Key(Part, frozen=True):
    name: str = ""
    key: str = ""


class _ValueFrom(Part, frozen=True):
    config_map_key_ref: _Key | None = None
    secret_key_ref: _Key | None = None


class _Variable(Part, frozen=True):
    name: str = ""
    value: str | None = None
    value_from: _ValueFrom | None = None

    def variable(self, workload: str) -> Variable:
        name = self.name[:NAME_LIMIT]
        if self.value_from is None:
            return values.variable(workload, name, self.value or "")
        if key := self.value_from.config_map_key_ref:
            return Variable(name, source=f"ConfigMap/{key.name}/{key.key}")
        if key := self.value_from.secret_key_ref:
            return Variable(name, source=f"Secret/{key.name}/{key.key}")
        return Variable(name)


def _variables(env: tuple[_Variable, ...], workload: str) -> tuple[Variable, ...]:
    variables = [part.variable(workload) for part in env]
    if not any(variable.addresses for variable in variables):
        return tuple(variables)
    settings = {part.name.upper(): part.value or "" for part in env}
    return tuple([values.with_its_port(variable, settings) for variable in variables])


class _VariablesFrom(Part, frozen=True):
    config_map_ref: Named | None = None
    secret_ref: Named | None = None

    def source(self) -> str:
        if self.config_map_ref:
            return f"ConfigMap/{self.config_map_ref.name}"
        return f"Secret/{self.secret_ref.name}" if self.secret_ref else ""


class _Resources(Part, frozen=True):
    requests: dict[str, Quantity] | None = None
    limits: dict[str, Quantity] | None = None


class _Container(BriefContainerPart, frozen=True):
    image: str = ""
    command: tuple[str, ...] | None = None
    args: tuple[str, ...] | None = None
    env: tuple[_Variable, ...] | None = None
    env_from: tuple[_VariablesFrom, ...] | None = None
    resources: _Resources = _Resources()
    volume_mounts: tuple[Named, ...] | None = None
    liveness_probe: _Probe | None = None
    readiness_probe: _Probe | None = None
    startup_probe: _Probe | None = None

    def spec(self, workload: str, *, init: bool) -> ContainerSpec:
        probes = zip(_PROBE_ROLES, (self.liveness_probe, self.readiness_probe, self.startup_probe), strict=True)
        words = (*(self.command or ()), *(self.args or ()))
        return ContainerSpec(
            self.name[:NAME_LIMIT],
            self.image[:IMAGE_LIMIT],
            init,
            init and self.restart_policy == "Always",
            self.all_ports(),
            quantities(self.resources.requests),
            quantities(self.resources.limits),
            tuple([probe.probe(role, workload) for role, probe in probes if probe is not None]),
            _variables(self.env or (), workload),
            tuple([source for part in self.env_from or () if (source := part.source())]),
            tuple([mount.name for mount in self.volume_mounts or () if not mount.name.startswith(_TOKEN_VOLUME)]),
            digests.digest(workload, self.name, "\0".join(words)) if words else None,
            values.addresses_in_command(words),
        )


class _Claim(Part, frozen=True):
    claim_name: str = ""


class BriefVolumePart(Part, frozen=True):
    name: str = ""
    persistent_volume_claim: _Claim | None = None
    ephemeral: Part | None = None


class _SecretVolume(Part, frozen=True):
    secret_name: str = ""


class _Projection(Part, frozen=True):
    config_map: Named | None = None
    secret: Named | None = None


class _Projected(Part, frozen=True):
    sources: tuple[_Projection, ...] | None = None


class _Volume(BriefVolumePart, frozen=True):
    config_map: Named | None = None
    secret: _SecretVolume | None = None
    projected: _Projected | None = None

    def sources(self) -> list[str]:
        if self.config_map:
            return [f"ConfigMap/{self.config_map.name}"]
        if self.secret:
            return [f"Secret/{self.secret.secret_name}"]
        if self.projected is None or self.name.startswith(_TOKEN_VOLUME):
            return []
        parts = self.projected.sources or ()
        return [_VariablesFrom(part.config_map, part.secret).source() for part in parts]


class _ReadinessGate(Part, frozen=True):
    condition_type: str = ""


class BriefSpecPart(Part, frozen=True):
    """The fields of a pod's spec that every pod's fact needs."""

    node_name: str = ""
    host_network: bool = False
    dns_policy: str = ""
    priority: int | None = None
    priority_class_name: str = ""
    restart_policy: str = "Always"
    scheduler_name: str = ""
    scheduling_gates: tuple[Part, ...] | None = None
    readiness_gates: tuple[_ReadinessGate, ...] | None = None
    node_selector: dict[str, str] | None = None
    affinity: dict[str, Any] | None = None
    volumes: tuple[BriefVolumePart, ...] | None = None
    init_containers: tuple[BriefContainerPart, ...] | None = None
    containers: tuple[BriefContainerPart, ...] | None = None


class SpecPart(BriefSpecPart, frozen=True):
    volumes: tuple[_Volume, ...] | None = None
    init_containers: tuple[_Container, ...] | None = None
    containers: tuple[_Container, ...] | None = None
    service_account_name: str = ""
    image_pull_secrets: tuple[Named, ...] | None = None
    tolerations: Any = None
    topology_spread_constraints: Any = None

    def template(self, workload: str) -> PodTemplate:
        """Returns the fact of a template that has this spec, and no labels or annotations."""
        containers = (
            *[part.spec(workload, init=True) for part in self.init_containers or ()],
            *[part.spec(workload, init=False) for part in self.containers or ()],
        )
        volumes = self.volumes or ()
        sources = [source for volume in volumes for source in volume.sources()]
        sources += [f"Secret/{secret.name}" for secret in self.image_pull_secrets or ()]
        for container in containers:
            sources += container.variables_from
            sources += [variable.source for variable in container.variables if variable.source]
        placement = [self.affinity, self.tolerations, self.topology_spread_constraints]
        return PodTemplate(
            containers,
            {},
            {},
            _names_of("ConfigMap/", sources),
            _names_of("Secret/", sources),
            tuple([claim.claim_name for volume in volumes if (claim := volume.persistent_volume_claim)]),
            self.service_account_name,
            self.priority_class_name,
            intern(self.restart_policy),
            self.node_selector or {},
            _digest_of_json(workload, "placement", placement) if any(placement) else None,
            digests.key_id(),
        )


def _names_of(prefix: str, sources: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(source.split("/")[1] for source in sources if source.startswith(prefix)))


class _TemplateMetadata(Part, frozen=True):
    labels: dict[str, str] | None = None
    annotations: dict[str, str] | None = None

    def added_to(self, template: PodTemplate, workload: str) -> PodTemplate:
        annotations = {name: digests.digest(workload, name, value) for name, value in (self.annotations or {}).items()}
        return replace(template, labels=self.labels or {}, annotations=annotations)


class TemplatePart(Part, frozen=True):
    metadata: _TemplateMetadata = _TemplateMetadata()
    spec: SpecPart = SpecPart()

    def template(self, of: BriefMetadata) -> PodTemplate:
        workload = workload_of(of)
        return self.metadata.added_to(self.spec.template(workload), workload)


class UnreadTemplatePart(Part, frozen=True):
    """A template whose spec is still JSON, and is read only if that text is new.

    A workload's status changes far more often than its template, and a Deployment shares the spec with a ReplicaSet.
    """

    metadata: _TemplateMetadata = _TemplateMetadata()
    spec: msgspec.Raw = msgspec.Raw(b"{}")

    def template(self, of: BriefMetadata) -> PodTemplate:
        workload = workload_of(of)
        key = hash((workload, digests.key_id(), bytes(self.spec)))  # the text itself may hold passwords
        if (known := _specs_read.get(key)) is None:
            if len(_specs_read) >= _SPECS_REMEMBERED:
                _specs_read.clear()
            known = _specs_read[key] = _decode_spec(self.spec).template(workload)
        return self.metadata.added_to(known, workload)


_decode_spec = msgspec.json.Decoder(SpecPart).decode
_specs_read: dict[int, PodTemplate] = {}
