"""What several rules ask about a Service: its endpoints, and the pods and workloads behind it."""

from collections.abc import Mapping
from typing import NamedTuple

from detector.engine.base.keys import Key, key_of
from detector.engine.evaluation.rule import RuleContext
from detector.engine.model import graph as index
from detector.engine.model import targets
from detector.engine.model.cluster import Cluster
from detector.engine.model.relations import POD_LABEL, SLICE
from detector.observations.facts import (
    DaemonSet,
    Deployment,
    Endpoint,
    EndpointSlice,
    Object,
    Pod,
    Port,
    Requirement,
    Service,
    ServicePort,
    StatefulSet,
    Workload,
)

LONG_RUNNING = (Deployment, StatefulSet, DaemonSet)


def key_of_state(state: Object) -> Key:
    return key_of(state.kind, state.namespace, state.name)


def selector_text(selector: Mapping[str, str]) -> str:
    return ",".join(f"{label}={value}" for label, value in sorted(selector.items()))


def is_ready(endpoint: Endpoint) -> bool:
    """Whether the endpoint's pod is ready.

    `publishNotReadyAddresses` forces `ready`, but `serving` still follows the pod.
    """
    return endpoint.ready and endpoint.serving


def slices_of(cluster: Cluster, service: Service) -> list[EndpointSlice]:
    slices = cluster.sources(EndpointSlice, SLICE, key_of_state(service))
    return [each for each in slices if not each.legacy] or slices


class Endpoints(NamedTuple):
    """A Service's endpoints, summed up."""

    any_ready: bool
    ready_pods: list[str]  # as far as the input names them
    pods: list[str]  # ready or not
    unserved: list[ServicePort]  # the ports with no ready endpoint


def endpoints_of(context: RuleContext, service: Service) -> Endpoints | None:
    """Returns the Service's endpoints, or None where the input does not show them.

    Pods without slices show them too.
    """
    cluster = context.cluster
    slices = slices_of(cluster, service)
    if slices:
        return _from_slices(service, slices)
    if service.selector and cluster.can_see(Pod, service.namespace):
        return _from_pods(service, selected_pods(context, service))
    if cluster.can_see(EndpointSlice, service.namespace):
        return Endpoints(False, [], [], list(service.ports))
    return None


def _from_slices(service: Service, slices: list[EndpointSlice]) -> Endpoints:
    serving = [each for each in slices if any(map(is_ready, each.endpoints))]
    named = [endpoint for each in slices for endpoint in each.endpoints if endpoint.pod]
    return Endpoints(
        any_ready=bool(serving),
        ready_pods=list(dict.fromkeys(endpoint.pod for endpoint in named if is_ready(endpoint))),
        pods=list(dict.fromkeys(endpoint.pod for endpoint in named)),
        unserved=[port for port in service.ports if not any(_carries(each, port) for each in serving)],
    )


def _carries(endpoints: EndpointSlice, port: ServicePort) -> bool:
    """Whether the slice has this port.

    Only a target that is a name can fail to resolve. Its port is then dropped from the slice.
    """
    if not isinstance(port.target, str):
        return True
    if endpoints.partial and not any(each.name for each in endpoints.ports):  # a table shows no names
        return True
    return any(each.name == port.name for each in endpoints.ports)


def _from_pods(service: Service, pods: list[Pod]) -> Endpoints:
    ready = [pod for pod in pods if pod.ready and not pod.terminating]
    unserved = [port for port in service.ports if not any(_may_serve(pod, port) for pod in ready)]
    return Endpoints(bool(ready), [pod.name for pod in ready], [pod.name for pod in pods], unserved)


def _may_serve(pod: Pod, port: ServicePort) -> bool:
    if not isinstance(port.target, str) or pod.partial:
        return True
    return any(each.name == port.target for each in declared_ports(pod))


def declared_ports(pod: Pod) -> list[Port]:
    ports = [port for container in pod.containers for port in container.ports]
    if ports or pod.template is None:
        return ports
    return [port for container in pod.template.containers for port in container.ports]


def selected_pods(context: RuleContext, service: Service) -> list[Pod]:
    """Returns the pods that the Service selects, and that have not ended."""
    if not service.selector:
        return []
    return context.shared(_select_pods, service.namespace, tuple(sorted(service.selector.items())))


def _select_pods(cluster: Cluster, namespace: str, selector: tuple[tuple[str, str], ...]) -> list[Pod]:
    terms = [Requirement(label, "In", (value,)) for label, value in selector]
    return [pod for pod in cluster.selected(Pod, namespace, terms) if pod.phase not in ("Succeeded", "Failed")]


def selected_workloads(cluster: Cluster, service: Service) -> list[Workload]:
    """Returns the workloads whose pods the selector would match, whether or not they have any."""
    if not service.selector:
        return []
    labels = [targets.label_key(service.namespace, *label) for label in sorted(service.selector.items())]
    found: list[Workload] = []
    for kind in LONG_RUNNING:
        for workload in cluster.sources(kind, POD_LABEL, _rarest(cluster, kind, labels)):
            if workload.template and service.selector.items() <= workload.template.labels.items():
                found.append(workload)
    return found


def _rarest(cluster: Cluster, kind: type[Workload], labels: list[Key]) -> Key:
    """Returns the label that the fewest workloads give their pods.

    They are counted without a read, or a label that all share would run the rule on every change of each.
    """
    if len(labels) == 1:
        return labels[0]
    return min(labels, key=lambda label: cluster.graph.members.count(index.source_entry(kind.kind, POD_LABEL, label)))


def has_no_ready_endpoint(context: RuleContext, key: Key) -> str:
    """Returns words that complete "Service ...", if calls to it are known to go unanswered."""
    if context.cluster.is_missing(key):
        return "does not exist"
    service = context.cluster.state(key, Service)
    if service is None or service.type == "ExternalName":
        return ""
    endpoints = endpoints_of(context, service)
    return "has no ready endpoint" if endpoints is not None and not endpoints.any_ready else ""


def lost_readiness(pods: list[Pod]) -> float | None:
    """Returns when the last of these pods stopped being ready, or was made."""
    return max(filter(None, (pod.ready_changed or pod.created for pod in pods)), default=None)
