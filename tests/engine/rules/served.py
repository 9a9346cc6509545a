"""A workload behind a Service, with the endpoints that Kubernetes would keep for it."""

from msgspec.structs import replace

from detector.engine.base.keys import subject_of
from detector.observations import kinds
from detector.observations.facts import (
    Backend,
    Container,
    ContainerSpec,
    Endpoint,
    EndpointSlice,
    Ingress,
    Listed,
    PodTemplate,
    Port,
    Service,
    ServicePort,
)
from tests.scenario import LONG_AGO, START

HTTP = ServicePort(80, 8080, "http")
DECLARED = (Port(8080, "web"),)


def see_every_kind(lab):
    if not lab.engine.model.can_see(Service):
        for kind in kinds.KINDS:
            lab.say(Listed(kind.name, START))


def hints(lab, alertname):
    """Returns the findings of that rule which are shown as hints, by the key of their object."""
    shown = {hint.subject for hint in lab.engine.hints() if hint.labels["alertname"] == alertname}
    return {key: finding for key, finding in lab.findings(alertname).items() if subject_of(key) in shown}


def ingress(lab, *backends, kind=Ingress, **fields):
    return lab.say(kind("front", "shop", "uid-front", LONG_AGO, backends=backends or (Backend("web", 80),), **fields))


class Served:
    def __init__(
        self, lab, name="web", namespace="shop", ports=(HTTP,), declared=DECLARED, variables=(), pause=1, **service
    ):
        see_every_kind(lab)
        self.lab, self.name, self.namespace, self.pods = lab, name, namespace, []
        self._declared, self._pause, labels = declared, pause, {"app": name}
        template = PodTemplate((ContainerSpec("main", "app:1", ports=declared, variables=variables),), labels)
        self.deployment, self._owner = lab.deployment(name, namespace, template=template)
        fields = {"selector": labels, "ports": ports, **service}
        self.service = lab.say(Service(name, namespace, lab.uid(), LONG_AGO, **fields))
        self.start_pods()

    def start_pods(self):
        running = Container("main", "app:1", "running", True, 0, self.lab.now, ports=self._declared)
        fields = {"owner": self._owner, "labels": {"app": self.name}, "containers": (running,)}
        names = [f"{self._owner.name}-{suffix}" for suffix in ("bcdfg", "hjklm")]
        self.pods = [self.lab.pod(name, self.namespace, **fields) for name in names]
        self._write_endpoints()

    def stop_pods(self):
        for pod in self.pods:
            self.lab.delete(pod)
        self.pods = []
        self._write_endpoints()

    def set_ready(self, ready):
        self.pods = [self.lab.change(pod, ready=ready, ready_changed=self.lab.now) for pod in self.pods]
        self._write_endpoints()

    def scale(self, replicas):
        self.deployment = self.lab.change(self.deployment, desired=replicas, ready=replicas)
        self.start_pods() if replicas else self.stop_pods()

    def edit(self, **changes):
        self.service = self.lab.change(self.service, **changes)
        self._write_endpoints()

    def set_variables(self, *variables):
        template = self.deployment.template
        containers = (replace(template.containers[0], variables=variables),)
        self.deployment = self.lab.change(self.deployment, template=replace(template, containers=containers))

    def _write_endpoints(self):
        service, numbers = self.service, {port.name: port.number for port in self._declared}
        if service.selector:
            pods = [pod for pod in self.pods if service.selector.items() <= pod.labels.items()]
            endpoints = tuple(Endpoint(pod.name, pod.ready or service.publishes_not_ready, pod.ready) for pod in pods)
            resolved = [port for port in service.ports if not isinstance(port.target, str) or port.target in numbers]
            ports = tuple(Port(numbers.get(port.target, port.target), port.name) for port in resolved)
            fields = {"service": self.name, "ports": ports, "endpoints": endpoints}
            self.lab.say(EndpointSlice(f"{self.name}-x7k2p", self.namespace, f"uid-{self.name}-slice", **fields))
        self.lab.wait(self._pause)
