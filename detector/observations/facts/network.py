"""Services, their endpoints, and what sends traffic to them."""

from detector.observations.facts.core import Condition, Conditioned, Object, Port, Value


class ServicePort(Value, frozen=True):
    port: int
    target: int | str | None = None  # a number, or the name of a container's port; a table does not show it
    name: str = ""
    protocol: str = "TCP"


class Service(Conditioned):
    type: str = "ClusterIP"
    selector: dict[str, str] | None = None  # empty if it has none
    ports: tuple[ServicePort, ...] = ()
    headless: bool = False
    publishes_not_ready: bool = False
    has_address: bool | None = None  # of a load balancer
    cluster_ip: str = ""


class Endpoint(Value, frozen=True):
    pod: str = ""
    ready: bool = True
    serving: bool = True
    terminating: bool = False
    node: str = ""
    address: str = ""  # only where it names no pod


class EndpointSlice(Object):
    """Some of a Service's endpoints.

    A port's `name` is that of the Service's port, and its `number` the target port.
    """

    service: str = ""
    ports: tuple[Port, ...] = ()
    endpoints: tuple[Endpoint, ...] = ()
    family: str = "IPv4"  # a dual-stack pod is listed once for each
    legacy: bool = False  # made from an Endpoints object, so true slices of the Service repeat it


class Backend(Value, frozen=True):
    """A Service that traffic is sent to. Backends of other kinds are left out."""

    service: str
    port: int | str | None = None
    namespace: str = ""  # empty for the sender's own
    default: bool = False


class Ingress(Object):
    backends: tuple[Backend, ...] = ()
    ingress_class: str = ""
    has_address: bool | None = None


class Route(Object):
    """An OpenShift Route. A backend's `port` is the name of a Service's port, or its target port."""

    backends: tuple[Backend, ...] = ()
    admissions: tuple[Condition, ...] = ()  # `Admitted`, from each router
