"""Infers what the parts of an input tell only together."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator

from msgspec import structs

from detector.config.values import MINUTE
from detector.observations import kinds
from detector.observations.facts import (
    APIService,
    CronJob,
    CustomResource,
    EndpointSlice,
    Event,
    Node,
    Pod,
    Service,
    State,
)
from detector.readers.snapshot.ages import age_of, is_relative
from detector.readers.snapshot.pieces import Detail, Entry, Key
from detector.readers.snapshot.siblings import adopt_siblings

Objects = dict[Key, Entry]
IsListed = Callable[[str, str], bool]  # whether the input has all of a kind in a namespace

UNKNOWN = "?"  # and a number stand for a namespace that the text does not name
_ASSIGNED = re.compile(r"Successfully assigned ([^\s/]+)/")
_AGAIN_AND_AGAIN = 10  # more than a pod's probes fail while it shuts down
_LONGEST_BACK_OFF = 5 * MINUTE  # of most controllers


def is_still_repeating(event: Event, within: float = _LONGEST_BACK_OFF) -> bool:
    return event.count > 1 and event.last is not None and is_relative(event.last) and age_of(event.last) < within


def moments_implied(objects: Objects, events: list[Event]) -> Iterator[float]:
    """Yields moments that a paste cannot precede, from the dates of its objects and the ages of their events."""
    have_run = {event.about for event in events if event.reason == "SuccessfulCreate"}
    readiness = (event for event in events if event.reason in ("NodeReady", "NodeNotReady"))
    last_change = {event.about: event for event in sorted(readiness, key=lambda event: event.last or 0.0)}
    for event in events:
        if event.about.kind == "Node" and event is not last_change.get(event.about):
            continue  # a node's events outlive it
        entry = objects.get((kinds.kind_part(event.about), event.about.namespace, event.about.name))
        if entry and event.first and is_relative(event.first):
            if date := _date_before(event, entry.state, has_run=event.about in have_run):
                yield date + age_of(event.first)


def _date_before(event: Event, state: State, *, has_run: bool) -> float | None:
    """Returns the latest date of an object that cannot have come after this event about it first did."""
    if isinstance(state, Pod):
        return _date_of_pod(event, state)
    if isinstance(state, Node):
        return _date_of_node(event, state)
    if isinstance(state, CronJob) and event.reason == "JobAlreadyActive" and not has_run:
        return state.last_scheduled  # the first run that was held back came after the last that was not
    return state.created


def _date_of_pod(event: Event, pod: Pod) -> float | None:
    is_static = bool(pod.manifest_hash) or (pod.owner is not None and pod.owner.kind == "Node")
    if not is_static:
        is_after_start = event.source == "kubelet" or event.reason == "Scheduled"
        return (pod.scheduled if is_after_start else None) or pod.created
    # A static pod's events outlive it, but no probe fails before a container has started.
    starts = [each.started for each in pod.containers if each.started and not each.restarts]
    if not starts or event.reason != "Unhealthy":
        return None
    return min(starts) - _duration_of(event)


def _date_of_node(event: Event, node: Node) -> float | None:
    """Dates a NodeNotReady by the condition `Ready`, which has the time of its last occurrence."""
    ready = node.when("Ready", "False") or node.when("Ready", "Unknown")
    if event.reason != "NodeNotReady" or ready is None or not ready.since:
        return None
    return ready.since - _duration_of(event)


def _duration_of(event: Event) -> float:
    return (event.last or 0.0) - (event.first or 0.0)


def contradicted_lists(objects: Objects, events: Collection[Event]) -> set[tuple[str, str]]:
    """Returns the tables that were trimmed: they lack an object that is still getting a Warning again and again."""
    stopped = {event.about for event in events if event.reason == "Killing"}
    recent = (event for event in events if is_still_repeating(event, MINUTE))
    failing = {event.about for event in recent if event.warning and event.count >= _AGAIN_AND_AGAIN} - stopped
    absent = (about for about in failing if (about.kind, about.namespace, about.name) not in objects)
    return {(about.kind, namespace) for about in absent for namespace in (about.namespace, "")}


def find_namespaces(objects: Objects, events: Iterable[Event]) -> dict[str, str]:
    """Returns the true namespace of each unknown one, where another part of the input places any of its objects."""
    named = [(kind.partition(".")[0].lower(), namespace, name) for kind, namespace, name in objects]
    homes: dict[tuple[str, str], str] = {}
    for event in events:
        named.append((event.about.kind.lower(), event.about.namespace, event.about.name))
        if assigned := _ASSIGNED.match(event.message):
            homes[event.about.kind.lower(), event.about.name] = assigned[1]
    homes |= {(kind, name): namespace for kind, namespace, name in named if namespace[:1] not in ("", UNKNOWN)}
    homeless = [key for key in named if key[1].startswith(UNKNOWN)]
    found: dict[str, str] = {}
    for kind, unknown, name in homeless * 2:  # one that is found can place another
        if home := found.get(unknown) or homes.get((kind, name)):
            found[unknown] = homes[kind, name] = home
    return found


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
