"""Infers what the parts of an input tell only together."""

from collections.abc import Callable, Iterable, Iterator

from msgspec import structs

from detector.observations import kinds
from detector.observations.facts import APIService, CustomResource, EndpointSlice, Event, Pod, Service, State
from detector.readers.snapshot.namespaces import Key
from detector.readers.snapshot.pieces import Detail, Entry
from detector.readers.snapshot.siblings import adopt_siblings

Objects = dict[Key, Entry]
IsListed = Callable[[str, str], bool]  # whether the input has all of a kind in a namespace


def spellings(states: Iterable[State]) -> dict[tuple[str, str], tuple[str, str]]:
    """Returns the proper kind and group of each custom resource, by its kind in lower case and its name.

    Text often gives a custom kind in lower case and without its group, while another part has both.
    """
    customs = [state for state in states if isinstance(state, CustomResource)]
    return {
        (custom.of.lower(), custom.name): (custom.of, custom.group)
        for custom in sorted(customs, key=lambda custom: bool(custom.group))
        if custom.of not in kinds.BY_NAME  # `node/a` is Kubernetes' own, whatever Longhorn has
    }


def find_owners(objects: Objects, events: Iterable[Event], is_listed: IsListed) -> list[Pod]:
    """Gives siblings their owner. Returns those that only events name, which need a state to have one."""
    named: dict[Key, Pod] = {}
    for event in events:
        about = event.about
        key = about.kind, about.namespace, about.name
        if about.kind == "Pod" and key not in objects and not is_listed("Pod", about.namespace):
            pod = named.setdefault(key, Pod(about.name, about.namespace, partial=True))
            pod.node = pod.node or event.host or None
    shown = [entry.state for entry in objects.values() if isinstance(entry.state, Pod)]
    adopt_siblings([*shown, *named.values()], objects)
    return [pod for pod in named.values() if pod.owner]


def implied_services(objects: Objects, is_listed: IsListed) -> Iterator[Service]:
    """Yields the Services that were not pasted, but that another object in trouble shows to exist.

    Causes lead through them.
    """
    for entry in objects.values():
        service = _service_behind(entry.state)
        if service is None or is_listed("Service", service.namespace):
            continue
        if ("Service", service.namespace, service.name) not in objects:
            yield service


def _service_behind(state: State) -> Service | None:
    if isinstance(state, EndpointSlice) and not any(endpoint.ready for endpoint in state.endpoints):
        return Service(state.service, state.namespace, created=state.created, partial=True)
    if isinstance(state, APIService) and state.service:
        fault = state.when("Available", "False")
        if fault and fault.reason != "ServiceNotFound":
            return Service(state.service.name, state.service.namespace, partial=True)
    return None


def forget_port_names(objects: Objects) -> None:
    """Makes Services' named target ports unknown in namespaces whose descriptions show no names of ports.

    Most versions of `describe` hide the names of containers' ports, so one that is missed is no fault.
    """
    hidden = set()
    for entry in objects.values():
        template = getattr(entry.state, "template", None)
        if template and entry.detail == Detail.DESCRIPTION:
            ports = [port for container in template.containers for port in container.ports]
            if ports and not any(port.name for port in ports):
                hidden.add(entry.state.namespace)
    for service in (entry.state for entry in objects.values() if isinstance(entry.state, Service)):
        if service.namespace in hidden:
            service.ports = tuple(
                structs.replace(port, target=None) if isinstance(port.target, str) else port for port in service.ports
            )


def drop_repeated_endpoints(objects: Objects) -> None:
    """Keeps either a Service's Endpoints or its EndpointSlices, which say the same.

    Slices say it better, but a table of them hides readiness.
    """
    slices = {key: entry.state for key, entry in objects.items() if isinstance(entry.state, EndpointSlice)}
    best: dict[tuple[str, str], tuple[Detail, bool, bool]] = {}  # for each Service; the last part is `legacy`
    for key, each in slices.items():
        detail = objects[key].detail
        is_preferred = each.legacy if detail == Detail.ROW else not each.legacy
        candidate = detail, is_preferred, each.legacy
        best[each.namespace, each.service] = max(candidate, best.get((each.namespace, each.service), candidate))
    for key, each in slices.items():
        if each.legacy != best[each.namespace, each.service][-1]:
            del objects[key]
