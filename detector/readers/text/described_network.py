"""The ports, endpoints and backends in the descriptions of Services, Endpoints, Ingresses and Routes."""

import re
from itertools import zip_longest

from detector.observations.facts import Backend, Endpoint, EndpointSlice, Ingress, Port, Route, Service, ServicePort
from detector.readers.text.description import Description
from detector.readers.text.network_cells import endpoints_in, port_of
from detector.readers.text.values import word

_SERVICE_PORT = re.compile(r"(?:(\S+)\s+)?([0-9]{1,5})/(TCP|UDP|SCTP)")
_PORT_ROW = re.compile(r"(\S+)\s+([0-9]{1,5})\s+(TCP|UDP|SCTP)")
_BACKEND = re.compile(r"(?<!\S)([a-z0-9][a-z0-9-]{0,62}):([\w-]{1,63})\s+\(")
_NOT_FOUND = re.compile(r'<error: (?:services|endpoints) "([a-z0-9-]{1,63})" not found>')
_PHANTOM_BACKEND = "default-http-backend"  # old kubectl prints it for every Ingress that has no default


def fill_service(service: Service, description: Description) -> None:
    fields = description.fields
    ports = []
    for text, target in zip_longest(fields.get("Port", ()), fields.get("TargetPort", ()), fillvalue=""):
        if found := _SERVICE_PORT.fullmatch(text):
            ports.append(ServicePort(int(found[2]), port_of(target.partition("/")[0]), word(found[1] or ""), found[3]))
    service.ports = tuple(ports)
    if service.type == "LoadBalancer" and "Port" in fields:  # the address comes before the ports
        service.has_address = "LoadBalancer Ingress" in fields


def endpoints_of_service(service: Service, description: Description) -> EndpointSlice | None:
    listings = description.fields.get("Endpoints", [])
    if not listings or len(listings) != len(service.ports):
        return None
    ports: list[Port] = []
    endpoints: list[Endpoint] = []
    for port, listing in zip(service.ports, listings, strict=True):
        found, numbers = endpoints_in(listing)
        endpoints += found
        ports += [Port(number, port.name, port.protocol) for number in numbers]
    return EndpointSlice(
        service.name,
        service.namespace,
        service=service.name,
        ports=tuple(ports),
        endpoints=tuple(dict.fromkeys(endpoints)),
        legacy=True,
    )


def fill_endpoints(endpoints: EndpointSlice, description: Description) -> None:
    rows = (_PORT_ROW.fullmatch(line) for _, line in description.lines)
    endpoints.ports = tuple(dict.fromkeys(Port(int(row[2]), word(row[1]), row[3]) for row in rows if row))
    if endpoints.legacy:
        endpoints.endpoints = (
            *_addresses(description, "Addresses", ready=True),
            *_addresses(description, "NotReadyAddresses", ready=False),
        )
        return
    readiness = [word(text) != "false" for text in description.fields.get("Ready", ())]
    targets = description.fields.get("TargetRef", [])
    endpoints.endpoints = tuple(
        Endpoint(target.removeprefix("Pod/") if target.startswith("Pod/") else "", ready, ready)
        for ready, target in zip(readiness, [*targets, *[""] * len(readiness)], strict=False)
    )


def _addresses(description: Description, key: str, *, ready: bool) -> list[Endpoint]:
    addresses = (address for text in description.fields.get(key, ()) for address in word(text).split(","))
    return [Endpoint(ready=ready, serving=ready, address=address) for address in addresses if address]


def fill_ingress(ingress: Ingress, description: Description) -> None:
    backends = []
    for _, line in description.lines:
        if line.startswith("Annotations:"):
            break
        found = _BACKEND.search(line)
        if found and found[1] != _PHANTOM_BACKEND and found[2] != "use-annotation":
            backends.append(Backend(found[1], port_of(found[2]), default=line.startswith("Default backend:")))
    ingress.backends = tuple(dict.fromkeys(backends))


def services_not_found(description: Description) -> list[str]:
    """Returns the names of the backends that do not exist.

    kubectl looks up each backend of an Ingress or a Route, and prints the error beside it.
    """
    names = (name for _, line in description.lines for name in _NOT_FOUND.findall(line))
    return [name for name in dict.fromkeys(names) if name != _PHANTOM_BACKEND]


def fill_route(route: Route, description: Description) -> None:
    port = description.get("Endpoint Port")
    target = None if port.startswith("<") else port_of(port)
    route.backends = tuple(Backend(word(name), target) for name in description.fields.get("Service", ()) if word(name))
