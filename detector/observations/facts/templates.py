"""A pod template, as far as it may leave the watcher.

A digest says that a value changed, and nothing else: see `observations/digests.py`. It is None where there is no value,
or digests are turned off. Under one key, the digests of a Deployment, its ReplicaSets and their pods can be compared,
as can those of a CronJob and its Jobs.
"""

from msgspec.structs import replace

from detector.observations.facts.core import Port, Value


class Address(Value, frozen=True):
    host: str
    port: int | None = None


class Variable(Value, frozen=True):
    name: str
    digest: int | None = None
    source: str = ""  # "ConfigMap/NAME/KEY" or "Secret/NAME/KEY", where the value is not in the template
    addresses: tuple[Address, ...] = ()


class Probe(Value, frozen=True):
    """A container's probe, with Kubernetes' defaults."""

    role: str  # "liveness", "readiness" or "startup"
    type: str  # "http", "https", "tcp", "grpc" or "exec"
    port: int | str | None = None  # a number, or the name of one of the container's ports
    initial_delay: int = 0
    period: int = 10
    timeout: int = 1
    failure_threshold: int = 3
    digest: int | None = None  # of its path, headers or command

    @property
    def allowance(self) -> int:
        """Returns the seconds from a container's start until the probe, if it never passes, counts as failed."""
        return self.initial_delay + self.period * self.failure_threshold


class ContainerSpec(Value, frozen=True):
    name: str
    image: str = ""
    init: bool = False
    sidecar: bool = False  # an init container that goes on running
    ports: tuple[Port, ...] = ()
    requests: dict[str, str] = {}
    limits: dict[str, str] = {}
    probes: tuple[Probe, ...] = ()
    variables: tuple[Variable, ...] = ()
    variables_from: tuple[str, ...] = ()  # "ConfigMap/NAME" or "Secret/NAME"
    mounts: tuple[str, ...] = ()  # names of volumes
    command: int | None = None  # the digest of its command and arguments
    addresses: tuple[Address, ...] = ()  # the hosts and ports in those

    def probe(self, role: str) -> Probe | None:
        return next((probe for probe in self.probes if probe.role == role), None)

    @property
    def start_allowance(self) -> int:
        """Returns the seconds that the container's own probes give it to become ready, or 0 if it has none.

        The other probes begin once the startup probe has passed, but their delays count from the container's start.
        """
        startup = self.probe("startup")
        started = startup.allowance if startup else 0
        later = [
            max(started, probe.initial_delay) + probe.period * probe.failure_threshold
            for probe in self.probes
            if probe is not startup
        ]
        return max(later, default=started)

    def without_values(self) -> "ContainerSpec":
        """Returns a copy without digests and addresses."""
        return replace(
            self,
            probes=tuple(replace(probe, digest=None) for probe in self.probes),
            variables=tuple(replace(variable, digest=None, addresses=()) for variable in self.variables),
            command=None,
            addresses=(),
        )


class PodTemplate(Value, frozen=True):
    containers: tuple[ContainerSpec, ...] = ()  # init containers first
    labels: dict[str, str] = {}
    annotations: dict[str, int | None] = {}  # each name with the digest of its value
    config_maps: tuple[str, ...] = ()  # all that its volumes and variables name
    secrets: tuple[str, ...] = ()  # likewise, and its image pull secrets
    claims: tuple[str, ...] = ()
    service_account: str = ""
    priority_class: str = ""
    restart_policy: str = "Always"
    node_selector: dict[str, str] = {}
    placement: int | None = None  # the digest of its affinity, tolerations and spread constraints
    key_id: str = ""  # names the key of its digests; empty with none, as in records whose digests are one unkeyed byte

    def container(self, name: str) -> ContainerSpec | None:
        return next((container for container in self.containers if container.name == name), None)

    def without_values(self) -> "PodTemplate":
        """Returns a copy without what was taken from values: digests and addresses."""
        containers = tuple(container.without_values() for container in self.containers)
        annotations = dict.fromkeys(self.annotations)
        return replace(self, containers=containers, annotations=annotations, placement=None, key_id="")
