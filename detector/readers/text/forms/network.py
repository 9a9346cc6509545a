"""Services, their endpoints, Ingresses and Routes, as kubectl prints them."""

import re
from collections.abc import Iterable, Iterator
from itertools import zip_longest

from detector.readers.text.cells import Cells
from detector.readers.text.description import Description
from detector.readers.text.forms.form import Field, Fields, Form, Mention, condition
from detector.readers.text.values import labels, port_of, word

_PORT = r"(?P<port>[0-9]{1,5})"
_PROTOCOL = r"(?P<protocol>TCP|UDP|SCTP)"
_PORT_IN_A_CELL = re.compile(rf"(?<![\d:]){_PORT}(?::[0-9]+)?/{_PROTOCOL}")
_PORT_IN_K9S = re.compile(rf"(?:(?P<name>[\w-]{{1,63}}):)?{_PORT}►\d+(?:\u2571{_PROTOCOL})?")
_PORT_OF_A_SERVICE = re.compile(rf"(?:(?P<name>\S+)\s+)?{_PORT}/{_PROTOCOL}")
_PORT_OF_ENDPOINTS = re.compile(rf"(?P<name>\S+)\s+{_PORT}\s+{_PROTOCOL}")
_ADDRESS = re.compile(rf"\[?(?P<ip>[\w.:<>*]+?)\]?(?::{_PORT})?")
_GENERATED_SUFFIX = re.compile(r"-[a-z0-9]{5}$")
_SERVICE_NAME = "kubernetes.io/service-name"
_BACKEND = re.compile(r"(?<!\S)([a-z0-9][a-z0-9-]{0,62}):([\w-]{1,63})\s+\(")
_NOT_FOUND = re.compile(r'<error: (?:services|endpoints) "([a-z0-9-]{1,63})" not found>')
_PHANTOM_BACKEND = "default-http-backend"  # old kubectl prints it for every Ingress that has no default


def _port(found: re.Match[str]) -> Fields:
    parts = found.groupdict("")
    return {"port": int(parts["port"]), "name": word(parts.get("name", "")), "protocol": parts.get("protocol") or "TCP"}


def _load_balancer(address: str) -> Fields:
    return {"ingress": [{"ip": address}]} if word(address) not in ("", "<pending>") else {}


def _service_row(cells: Cells) -> Fields:
    external, ports = word(cells.get("EXTERNALIP", "")), cells.get("PORT(S)") or cells.get("PORTS", "")
    fields: Fields = {
        "spec.ports": [_port(found) for form in (_PORT_IN_A_CELL, _PORT_IN_K9S) for found in form.finditer(ports)],
        "status.loadBalancer": _load_balancer(external) if external else None,
    }
    return fields | {"spec.type": "LoadBalancer"} if external == "<pending>" else fields  # old tables show no type


def _service_description(description: Description) -> Fields:
    printed = zip_longest(description.fields.get("Port", ()), description.fields.get("TargetPort", ()), fillvalue="")
    ports = [
        _port(found) | {"targetPort": port_of(target.partition("/")[0])}
        for port, target in printed
        if (found := _PORT_OF_A_SERVICE.fullmatch(port))
    ]
    address = _load_balancer(description.get("LoadBalancer Ingress"))
    return {"spec.ports": ports, "status.loadBalancer": address if ports else None}  # it comes before the ports


def _subset(listing: str, named_as: Fields | None = None) -> Fields:
    """Returns the addresses and ports in a text such as `10.0.0.1:80,10.0.0.2:80 + 3 more...`."""
    found = list(filter(None, map(_ADDRESS.fullmatch, word(listing).split(","))))
    ports = [(named_as or {}) | {"port": int(each["port"])} for each in found if each["port"]]
    return {"addresses": [{"ip": each["ip"]} for each in found], "ports": ports}


def _endpoints_of_service(description: Description) -> Iterator[Mention]:
    listings, ports = description.fields.get("Endpoints", []), _service_description(description)["spec.ports"]
    if listings and len(listings) == len(ports):
        yield "Endpoints", "", {"subsets": list(map(_subset, listings, ports))}


def _endpoints_row(cells: Cells) -> Fields:
    if "ENDPOINTS" not in cells:
        return {}
    # The cell lists those that are ready. It is blank if there are only others, and `<none>` if there are none at all.
    return {"subsets": [_subset(cells["ENDPOINTS"]) if cells["ENDPOINTS"] else {"notReadyAddresses": [{}]}]}


def _endpoints_description(description: Description) -> Fields:
    def addresses(key: str) -> list[Fields]:
        return [each for listing in description.fields.get(key, ()) for each in _subset(listing)["addresses"]]

    subset = {"addresses": addresses("Addresses"), "notReadyAddresses": addresses("NotReadyAddresses")}
    return {"subsets": [subset | {"ports": list(map(_port, description.matching(_PORT_OF_ENDPOINTS)))}]}


def _service_of_slice(name: str, shown: dict[str, str]) -> Fields:
    return {"metadata.labels": {_SERVICE_NAME: _GENERATED_SUFFIX.sub("", name)} | shown}


def _slice_row(cells: Cells) -> Fields:
    """Returns a slice's endpoints. A table lists all, ready or not, so it can only show a lack."""
    endpoints = [{"addresses": [each["ip"]]} for each in _subset(cells.get("ENDPOINTS", ""))["addresses"]]
    return _service_of_slice(cells["NAME"], labels(cells.get("LABELS", ""))) | {
        "ports": [{"port": int(port)} for port in re.findall(r"\b[0-9]{1,5}\b", word(cells.get("PORTS", "")))],
        "endpoints": endpoints if "ENDPOINTS" in cells else None,
    }


def _slice_description(description: Description) -> Fields:
    printed = zip_longest(description.fields.get("Ready", ()), description.fields.get("TargetRef", ()), fillvalue="")
    endpoints = [
        {"conditions": {"ready": word(ready) != "false"}, "targetRef": {"kind": kind, "name": name}}
        for ready, target in printed
        for kind, _, name in [target.partition("/")]
    ]
    ports = list(map(_port, description.matching(_PORT_OF_ENDPOINTS)))
    service = _service_of_slice(description.get("Name"), description.pairs("Labels"))
    return service | {"ports": ports, "endpoints": endpoints}


def _ingress_description(description: Description) -> Fields:
    paths, default = [], None
    for _, line in description.lines:
        if line.startswith("Annotations:"):
            break
        if (found := _BACKEND.search(line)) and found[1] != _PHANTOM_BACKEND:
            backend = {"serviceName": found[1], "servicePort": port_of(found[2])}
            if line.startswith("Default backend:"):
                default = backend
            else:
                paths.append({"backend": backend})
    return {"spec.rules": [{"http": {"paths": paths}}], "spec.defaultBackend": default}


def _services_not_found(description: Description) -> Iterator[Mention]:
    """Yields the backends that do not exist. kubectl looks each one up, and prints the error beside it."""
    names = dict.fromkeys(name for _, line in description.lines for name in _NOT_FOUND.findall(line))
    return (("Service", name, None) for name in names if name != _PHANTOM_BACKEND)


def _route_backends(services: Iterable[str], port: str) -> Fields:
    shares = (word(service).partition("(") for service in services)
    return {
        "spec.alternateBackends": [{"name": name} for name, _, weight in shares if weight != "0%)"],
        "spec.port.targetPort": None if port.startswith("<") else port_of(port),
    }


def _admission(host: str) -> list[Fields] | None:
    """Returns the refusal of a Route. Where no router has admitted it, the reason stands in place of the host."""
    is_a_reason = re.fullmatch(r"(?:[A-Z][a-z]+){2,}", host)
    return [{"conditions": [condition("Admitted", "False", reason=host)]}] if is_a_reason else None


FORMS = (
    Form(
        "Service",
        "NAME TYPE CLUSTERIP EXTERNALIP PORT(S) AGE SELECTOR",
        telling_headings="CLUSTERIP",
        telling_keys="Session Affinity, TargetPort, IP Families",
        telling_row=r"\s(?:ClusterIP|NodePort|LoadBalancer)\s+\S+\s+\S+\s+\S+/(?:TCP|UDP|SCTP)",
        fields=(
            Field("spec.type", "TYPE"),
            Field("spec.clusterIP", "CLUSTER-IP, IP"),
            Field("spec.selector", "SELECTOR", labels),
        ),
        row=_service_row,
        description=_service_description,
        mentions=_endpoints_of_service,
    ),
    Form(
        "EndpointSlice",
        "NAME ADDRESSTYPE PORTS ENDPOINTS AGE",
        telling_headings="ADDRESSTYPE",
        telling_keys="AddressType",
        fields=(Field("addressType", "ADDRESSTYPE"),),
        row=_slice_row,
        description=_slice_description,
        needs=("endpoints",),
    ),
    Form(
        "Endpoints",
        "NAME ENDPOINTS AGE",
        telling_headings="ENDPOINTS",
        telling_keys="Subsets",
        row=_endpoints_row,
        description=_endpoints_description,
        needs=("subsets",),
    ),
    Form(
        "Ingress",
        "NAME CLASS HOSTS ADDRESS PORTS AGE",
        telling_headings="HOSTS ADDRESS",
        telling_keys="Default backend, Ingress Class",
        fields=(
            Field("spec.ingressClassName", "CLASS, Ingress Class"),
            Field("status.loadBalancer", "ADDRESS", _load_balancer),
        ),
        description=_ingress_description,
        mentions=_services_not_found,
    ),
    Form(
        "Route",
        telling_headings="HOST/PORT SERVICES",
        telling_keys="Requested Host",
        fields=(Field("status.ingress", "HOST/PORT", _admission),),
        row=lambda cells: _route_backends(cells.get("SERVICES", "").split(","), cells.get("PORT", "")),
        description=lambda text: _route_backends(text.fields.get("Service", ()), text.get("Endpoint Port")),
        mentions=_services_not_found,
    ),
)
