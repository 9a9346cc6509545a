"""Which port of a Service an Ingress or a route means, and whether it is there."""

from detector.engine.base.keys import Key, key_of
from detector.engine.model.cluster import Cluster
from detector.engine.rules.network._services import slices_of
from detector.observations.facts import Backend, CustomResource, Ingress, Route, Service, ServicePort

Sender = Ingress | Route | CustomResource
SENDERS: tuple[type[Sender], ...] = (Ingress, Route, CustomResource)

# `kubectl describe` printed this until 1.23 for an Ingress that has no default backend.
_PRINTED_FOR_NONE = "default-http-backend"


def service_key(sender: Sender, backend: Backend) -> Key:
    return key_of("Service", backend.namespace or sender.namespace, backend.service)


def means(sender: Sender, backend: Backend, port: ServicePort) -> bool:
    if backend.port is None or backend.port in (port.port, port.name):
        return True
    return isinstance(sender, Route) and backend.port == port.target


def missing_backends(cluster: Cluster, sender: Sender) -> list[Backend]:
    return [backend for backend in sender.backends if _is_missing(cluster, sender, backend)]


def _is_missing(cluster: Cluster, sender: Sender, backend: Backend) -> bool:
    if sender.partial and backend.default and backend.service == _PRINTED_FOR_NONE:
        return False
    key = service_key(sender, backend)
    if cluster.is_missing(key):
        return True
    service = cluster.state(key, Service)
    if service is None or service.type == "ExternalName" or not service.ports:
        return False
    if any(means(sender, backend, port) for port in service.ports):
        return False
    return not _may_be_unseen_port(cluster, sender, backend, service)


def _may_be_unseen_port(cluster: Cluster, sender: Sender, backend: Backend, service: Service) -> bool:
    """Whether the backend may mean a port that the input does not show.

    A table shows neither names nor targets; and only the endpoints know the number of a target that is a name.
    """
    if service.partial and all(port.target is None for port in service.ports):
        return isinstance(sender, Route) or isinstance(backend.port, str)
    if not isinstance(sender, Route) or isinstance(backend.port, str):
        return False
    if not any(isinstance(port.target, str) for port in service.ports):
        return False
    numbers = {port.number for each in slices_of(cluster, service) for port in each.ports}
    return not numbers or backend.port in numbers
