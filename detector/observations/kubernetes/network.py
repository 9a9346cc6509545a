"""Services, endpoints, Ingresses and Routes. A Route's `spec.tls`, which holds its private key, is never decoded."""

from collections.abc import Iterable

from detector.observations.facts import Backend, Endpoint, EndpointSlice, Ingress, Port, Route, Service, ServicePort
from detector.observations.kubernetes.meta import NAME_LIMIT, Part, ReferencePart, Schema, Status


class _LoadBalancer(Part, frozen=True):
    ingress: tuple[Part, ...] | None = None


class _ExposedStatus(Status, frozen=True):
    load_balancer: _LoadBalancer = _LoadBalancer()


class _Port(Part, frozen=True):
    name: str | None = None
    port: int | None = None
    target_port: int | str | None = None
    protocol: str = "TCP"

    def of_service(self) -> ServicePort:
        return ServicePort(self.port or 0, self.target_port or None, self.name or "", self.protocol)

    def of_endpoints(self) -> Port:
        return Port(self.port or 0, self.name or "", self.protocol)


class _ServiceSpec(Part, frozen=True, rename={"cluster_ip": "clusterIP", "publishes": "publishNotReadyAddresses"}):
    type: str = "ClusterIP"
    selector: dict[str, str] | None = None
    ports: tuple[_Port, ...] | None = None
    cluster_ip: str = ""
    publishes: bool = False


class ServiceSchema(Schema, tag="Service", frozen=True):
    spec: _ServiceSpec = _ServiceSpec()
    status: _ExposedStatus = _ExposedStatus()

    def fact(self) -> Service:
        spec = self.spec
        headless = spec.cluster_ip == "None"
        return Service(
            *self.metadata.identity(),
            conditions=self.status.all_conditions(),
            type=spec.type,
            selector=spec.selector or {},
            ports=tuple(port.of_service() for port in spec.ports or ()),
            headless=headless,
            publishes_not_ready=spec.publishes,
            has_address=bool(self.status.load_balancer.ingress) if spec.type == "LoadBalancer" else None,
            cluster_ip="" if headless else spec.cluster_ip[:NAME_LIMIT],
        )


def _pod_of(target: ReferencePart | None) -> str:
    return target.name[:NAME_LIMIT] if target is not None and target.kind == "Pod" else ""


class _EndpointConditions(Part, frozen=True):
    ready: bool | None = None
    serving: bool | None = None
    terminating: bool | None = None


class _Endpoint(Part, frozen=True):
    addresses: tuple[str, ...] | None = None
    conditions: _EndpointConditions = _EndpointConditions()
    target_ref: ReferencePart | None = None
    node_name: str = ""

    def endpoint(self) -> Endpoint:
        """Returns the fact of this endpoint.

        An absent `ready` means true, and an absent `serving` means the same as `ready`.
        """
        pod, conditions = _pod_of(self.target_ref), self.conditions
        ready = conditions.ready is not False
        serving = ready if conditions.serving is None else conditions.serving
        address = self.addresses[0] if self.addresses and not pod else ""
        return Endpoint(pod, ready, serving, bool(conditions.terminating), self.node_name, address)


class SliceSchema(Schema, tag="EndpointSlice", frozen=True):
    address_type: str = "IPv4"
    ports: tuple[_Port, ...] | None = None
    endpoints: tuple[_Endpoint, ...] | None = None

    def fact(self) -> EndpointSlice:
        fact = EndpointSlice(
            *self.metadata.identity(),
            service=(self.metadata.labels or {}).get("kubernetes.io/service-name", ""),
            ports=tuple([port.of_endpoints() for port in self.ports or ()]),
            endpoints=tuple([part.endpoint() for part in self.endpoints or ()]),
            family=self.address_type,
        )
        fact.writer = None  # always its controller
        return fact


class _Address(Part, frozen=True):
    ip: str = ""
    target_ref: ReferencePart | None = None
    node_name: str = ""

    def endpoint(self, *, ready: bool) -> Endpoint:
        pod = _pod_of(self.target_ref)
        return Endpoint(pod, ready, ready, node=self.node_name, address="" if pod else self.ip)


class _Subset(Part, frozen=True):
    addresses: tuple[_Address, ...] | None = None
    not_ready_addresses: tuple[_Address, ...] | None = None
    ports: tuple[_Port, ...] | None = None


class EndpointsSchema(Schema, tag="Endpoints", frozen=True):
    """An Endpoints object, which EndpointSlices replaced. It is never watched, but many dumps have nothing else."""

    subsets: tuple[_Subset, ...] | None = None

    def fact(self) -> EndpointSlice:
        ports: list[Port] = []
        endpoints: list[Endpoint] = []
        for subset in self.subsets or ():
            ports += [port.of_endpoints() for port in subset.ports or ()]
            endpoints += [address.endpoint(ready=True) for address in subset.addresses or ()]
            endpoints += [address.endpoint(ready=False) for address in subset.not_ready_addresses or ()]
        return EndpointSlice(
            *self.metadata.identity(),
            service=self.metadata.name[:NAME_LIMIT],
            ports=tuple(dict.fromkeys(ports)),
            endpoints=tuple(dict.fromkeys(endpoints)),
            legacy=True,
        )


def distinct(backends: Iterable[Backend | None]) -> tuple[Backend, ...]:
    return tuple(dict.fromkeys(backend for backend in backends if backend is not None))


class _BackendPort(Part, frozen=True):
    name: str = ""
    number: int | None = None


class _BackendService(Part, frozen=True):
    name: str = ""
    port: _BackendPort = _BackendPort()


class _IngressBackend(Part, frozen=True):
    service: _BackendService | None = None
    # Before networking.k8s.io/v1
    service_name: str = ""
    service_port: int | str | None = None

    def backend(self, *, default: bool = False) -> Backend | None:
        name, port = self.service_name, self.service_port
        if self.service is not None:
            name, port = self.service.name, self.service.port.number or self.service.port.name or None
        if not name or port == "use-annotation":  # AWS's controller then takes the name for an action's
            return None
        return Backend(name[:NAME_LIMIT], port, default=default)


class _Path(Part, frozen=True):
    backend: _IngressBackend = _IngressBackend()


class _Http(Part, frozen=True):
    paths: tuple[_Path, ...] | None = None


class _IngressRule(Part, frozen=True):
    http: _Http = _Http()


class _IngressSpec(Part, frozen=True):
    ingress_class_name: str = ""
    rules: tuple[_IngressRule, ...] | None = None
    default_backend: _IngressBackend | None = None
    backend: _IngressBackend | None = None  # the default's name before networking.k8s.io/v1


class IngressSchema(Schema, tag="Ingress", frozen=True):
    spec: _IngressSpec = _IngressSpec()
    status: _ExposedStatus = _ExposedStatus()

    def fact(self) -> Ingress:
        spec = self.spec
        backends = [path.backend.backend() for rule in spec.rules or () for path in rule.http.paths or ()]
        if default := spec.default_backend or spec.backend:
            backends.append(default.backend(default=True))
        return Ingress(
            *self.metadata.identity(),
            backends=distinct(backends),
            ingress_class=spec.ingress_class_name or self.metadata.annotation("kubernetes.io/ingress.class"),
            has_address=bool(self.status.load_balancer.ingress),
        )


class _RouteTarget(Part, frozen=True):
    kind: str = "Service"
    name: str = ""
    weight: int | None = None

    def takes_traffic(self) -> bool:
        return self.kind in ("", "Service") and self.weight != 0


class _RoutePort(Part, frozen=True):
    target_port: int | str | None = None


class _RouteSpec(Part, frozen=True):
    to: _RouteTarget = _RouteTarget()
    alternate_backends: tuple[_RouteTarget, ...] | None = None
    port: _RoutePort = _RoutePort()


class _RouteStatus(Part, frozen=True):
    ingress: tuple[Status, ...] | None = None


class RouteSchema(Schema, tag="Route", frozen=True):
    spec: _RouteSpec = _RouteSpec()
    status: _RouteStatus = _RouteStatus()

    def fact(self) -> Route:
        spec = self.spec
        targets = [each for each in (spec.to, *(spec.alternate_backends or ())) if each.name and each.takes_traffic()]
        conditions = [condition for router in self.status.ingress or () for condition in router.all_conditions()]
        return Route(
            *self.metadata.identity(),
            backends=distinct(Backend(target.name[:NAME_LIMIT], spec.port.target_port) for target in targets),
            admissions=tuple(condition for condition in conditions if condition.type == "Admitted"),
        )
