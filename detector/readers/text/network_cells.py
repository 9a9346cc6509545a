"""Ports, addresses and backends, as tables print them."""

import re

from detector.observations.facts import Backend, Condition, Endpoint, EndpointSlice, Port, Route, Service, ServicePort
from detector.readers.text.cells import Cells
from detector.readers.text.values import word

_SERVICE_PORT = re.compile(r"(?<![\d:])([0-9]{1,5})(?::[0-9]+)?/(TCP|UDP|SCTP)")
_K9S_PORT = re.compile(r"(?:([\w-]{1,63}):)?([0-9]{1,5})►\d+(?:\u2571(UDP|SCTP))?")
_ADDRESS = re.compile(r"\[?([\w.:<>*]+?)\]?(?::([0-9]{1,5}))?")
_GENERATED_SUFFIX = re.compile(r"-[a-z0-9]{5}$")


def port_of(text: str) -> int | str | None:
    """Returns a port's number or name."""
    text = word(text)
    return int(text) if re.fullmatch(r"[0-9]{1,5}", text) else text or None


def endpoints_in(text: str) -> tuple[list[Endpoint], list[int]]:
    """Returns the endpoints and their ports in a cell such as `10.0.0.1:80,10.0.0.2:80 + 3 more...`."""
    found = [address for part in word(text).split(",") if (address := _ADDRESS.fullmatch(part))]
    endpoints = dict.fromkeys(Endpoint(address=address[1]) for address in found)
    return list(endpoints), list(dict.fromkeys(int(address[2]) for address in found if address[2]))


def fill_service(service: Service, cells: Cells) -> None:
    address = word(cells.get("CLUSTERIP") or cells.get("IP", ""))
    service.headless = address == "None"
    service.cluster_ip = "" if service.headless else address
    external = word(cells.get("EXTERNALIP", ""))
    if external == "<pending>":
        service.type = "LoadBalancer"  # which old tables do not show
    if service.type == "LoadBalancer" and external:
        service.has_address = external != "<pending>"
    text = cells.get("PORT(S)") or cells.get("PORTS", "")
    service.ports = (
        *(ServicePort(int(port), protocol=protocol) for port, protocol in _SERVICE_PORT.findall(text)),
        *(ServicePort(int(port), None, name, protocol or "TCP") for name, port, protocol in _K9S_PORT.findall(text)),
    )


def fill_endpoints(endpoints: EndpointSlice, cells: Cells) -> None:
    """Fills in the endpoints and ports that a row shows.

    A table of Endpoints lists those that are ready. A table of slices lists all, so it can only show a lack.
    """
    named = (endpoints.labels or {}).get("kubernetes.io/service-name")
    endpoints.service = endpoints.name if endpoints.legacy else named or _GENERATED_SUFFIX.sub("", endpoints.name)
    endpoints.family = word(cells.get("ADDRESSTYPE", "")) or endpoints.family
    found, numbers = endpoints_in(cells.get("ENDPOINTS", ""))
    if endpoints.legacy and cells.get("ENDPOINTS") == "":  # there are some, but none is ready
        found = [Endpoint(ready=False, serving=False)]
    numbers += map(int, re.findall(r"\b[0-9]{1,5}\b", word(cells.get("PORTS", ""))))
    endpoints.endpoints = tuple(found)
    endpoints.ports = tuple(map(Port, numbers))


def fill_route(route: Route, cells: Cells) -> None:
    """Fills in a Route's backends and admission.

    Where no router has admitted it, the reason stands in place of the host.
    """
    port = cells.get("PORT", "")
    services = (service.partition("(") for service in word(cells.get("SERVICES", "")).split(","))
    route.backends = tuple(
        Backend(name, None if port == "<all>" else port_of(port))
        for name, _, weight in services
        if name and weight != "0%)"
    )
    if re.fullmatch(r"(?:[A-Z][a-z]+){2,}", host := cells.get("HOST/PORT", "")):
        route.admissions = (Condition("Admitted", "False", reason=host),)
