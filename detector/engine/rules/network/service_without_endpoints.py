from typing import NamedTuple

from detector.config.values import HOUR, MINUTE
from detector.engine.base import words
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Awaited, Finding, Wait
from detector.engine.base.keys import Key, key_of, name_of, namespace_key, node_key, title
from detector.engine.evaluation.rule import RuleContext, state_rule
from detector.engine.model import dependents, displacement
from detector.engine.model.cluster import Cluster
from detector.engine.model.relations import BACKEND
from detector.engine.rules._mark_families import MarkFamily, read_marks, replace_marks
from detector.engine.rules.network import _servers, _services
from detector.engine.rules.network._backends import SENDERS, Sender, means, service_key
from detector.engine.rules.network._services import LONG_RUNNING, Endpoints, key_of_state, selector_text
from detector.observations import facts
from detector.observations.facts import DaemonSet, Deployment, EndpointSlice, Job, Namespace, Pod, Service, Workload
from detector.observations.kinds import kind_part

_TO_FOLLOW = 15.0  # seconds; the controller needs a fraction of one
_TAKEN_AS_MEANT = HOUR  # by then someone has been told of a removal, and has chosen to leave it so
_MOST_REMEMBERED = 5  # workloads; a Service has one, or two while traffic is being moved


class _Backing(NamedTuple):
    """What stands behind a Service that has no ready endpoint, and what sends traffic to it."""

    pods: list[Pod]  # but those that are stopping
    selected: list[Key]  # the workloads whose pods its selector would match
    served_by: list[Key]  # those that have served it, and still want pods
    retired: dict[Key, float]  # those that have served it and do not, each with when it stopped
    wanting: list[Key]  # those that should have a pod for it
    senders: list[Key]

    @property
    def is_in_use(self) -> bool:
        return bool(self.served_by or self.senders)


class _Fault(NamedTuple):
    """Why a Service has no ready endpoint."""

    why: str
    should_serve: bool  # else it is only a hint
    since: float | None = None  # if its pods say so
    counts_clients: bool = False  # it is meant to have pods, so the workloads that call it are users too


@state_rule(
    Service,
    name="ServiceWithoutEndpoints",
    failure_mode=FailureMode.NO_ENDPOINTS,
    fires="for {after} a port of a Service has no ready endpoint, and it had one from a workload that still wants "
    "replicas, or an Ingress, route, webhook, APIService or workload uses it, or its selector misses a ready workload "
    "of its own name",
    quiet="no selector; ExternalName; a workload, role or ordinal that was removed or scaled away, and that "
    "nothing depends on; a sleeping workload behind an Ingress; a short `Recreate` gap",
    hint="a Service has no ready endpoint, but nothing shows that it should, as when its workload is at zero replicas",
    after=2 * MINUTE,
    needs=(EndpointSlice,),
)
def check(context: RuleContext, service: Service) -> Finding | None:
    if not _should_have_endpoints(context, service):
        return None
    endpoints = _services.endpoints_of(context, service)
    if endpoints is None:
        return None
    if endpoints.any_ready:
        _remember_serving(context, service, endpoints)
        return _unserved_port(context, service, endpoints) if endpoints.unserved else None
    return _unserved_service(context, service, endpoints)


def has_served(cluster: Cluster, service: Key, workload: Key) -> bool:
    """Whether the workload has been seen to give the Service a ready endpoint."""
    known = cluster.get(service)
    return known is not None and known.mark(f"{MarkFamily.SERVED_BY}:{workload}") is not None


def servers_of(cluster: Cluster, service: Key) -> list[Key]:
    """Returns the workloads that have been seen to give the Service a ready endpoint, and still want pods."""
    known, prefix = cluster.get(service), f"{MarkFamily.SERVED_BY}:"
    marks = (known.marks if known else None) or {}
    return [name.removeprefix(prefix) for name in marks if name.startswith(prefix)]


def _should_have_endpoints(context: RuleContext, service: Service) -> bool:
    if service.type == "ExternalName" or service.deleting is not None:
        return False
    if service.selector is None:  # a table does not show it, but only a selector makes empty endpoints by itself
        return bool(_services.slices_of(context.cluster, service))
    return bool(service.selector)


def _remember_serving(context: RuleContext, service: Service, endpoints: Endpoints) -> None:
    """Notes which workloads and ports serve the Service.

    A workload stays remembered while any pod of it is listed, since pods stop being ready one by one.
    """
    before, ready = read_marks(context, MarkFamily.SERVED_BY), set(endpoints.ready_pods)
    serving: dict[Key, float] = {}
    for name in _one_pod_of_each_prefix(endpoints):
        workload = _servers.server_of(context.cluster, key_of("Pod", service.namespace, name))
        if name in ready or workload in before:
            serving[workload] = before.get(workload, context.now)
    replace_marks(context, MarkFamily.SERVED_BY, serving)
    replace_marks(context, MarkFamily.RETIRED, {})

    ports = read_marks(context, MarkFamily.SERVED_PORT)
    served = [port for port in service.ports if port not in endpoints.unserved or str(port.port) in ports]
    replace_marks(
        context, MarkFamily.SERVED_PORT, {str(port.port): ports.get(str(port.port), context.now) for port in served}
    )


def _one_pod_of_each_prefix(endpoints: Endpoints) -> list[str]:
    """Returns one pod of each controller, a ready one if possible. Their names differ only after the last dash."""
    by_prefix: dict[str, str] = {}
    for name in (*endpoints.ready_pods, *endpoints.pods):
        by_prefix.setdefault(name.rpartition("-")[0] or name, name)
    return list(by_prefix.values())[:_MOST_REMEMBERED]


def _unserved_port(context: RuleContext, service: Service, endpoints: Endpoints) -> Finding:
    """Returns the finding on a port that has no endpoint.

    Charts often list a port that is switched off, so one that never had an endpoint matters only if it is used.
    """
    served = read_marks(context, MarkFamily.SERVED_PORT)
    port = next((port for port in endpoints.unserved if str(port.port) in served), None)
    users = _users(context, service, endpoints.unserved)
    is_hint = port is None and not users
    port = port or endpoints.unserved[0]
    return Finding(
        f"has no endpoint for port {port.port}",
        context.onset(seen=context.noticed, hint=is_hint),
        reason=f"its pods have no port named {port.target}",
        remark=_used_by(users),
        hint=is_hint,
        subject=context.key,
    )


def _unserved_service(context: RuleContext, service: Service, endpoints: Endpoints) -> Finding | None:
    cluster = context.cluster
    namespace = cluster.state(namespace_key(service.namespace), Namespace)
    if namespace is not None and namespace.deleting is not None:
        return None
    pods = [pod for pod in _pods_behind(context, service, endpoints) if not pod.terminating]
    if context.previous is not None and _is_recovering(context, pods):
        return context.previous
    backing = _backing(context, service, pods)
    fault = (
        _unready_pods(service, endpoints, backing)
        or _workload_without_pods(backing)
        or _lost_pod(cluster, backing)
        or _workload_at_rest(context, service, backing)
        or _wrong_selector(context, service, backing)
    )
    clients = dependents.clients_of(cluster, context.key) if fault.counts_clients else []
    is_hint = not fault.should_serve and not clients
    since, served_by = context.onset(fault.since, seen=context.noticed, hint=is_hint), backing.served_by
    is_dispensable = bool(served_by) and _servers.can_do_without(cluster, context.key, service, served_by)
    return Finding(
        "has no ready endpoint",
        since,
        reason=fault.why,
        remark=_used_by([*backing.senders, *clients]),
        next_step=_show_pods(service),
        wait=_for_its_node(context, served_by[0], since) if is_dispensable and not pods else None,
        is_a_loss=bool(served_by) and not is_dispensable,
        hint=is_hint,
        subject=context.key,
    )


def _backing(context: RuleContext, service: Service, pods: list[Pod]) -> _Backing:
    cluster = context.cluster
    selected = [key_of_state(workload) for workload in _services.selected_workloads(cluster, service)]
    served_by, retired = _sort_out_retired(context, has_pods=bool(pods))
    wanting = [key for key in selected if _servers.wants_pods(cluster, key)]
    wanting += filter(None, (_servers.left_without_pods(cluster, key) for key in (*served_by, *retired)))
    return _Backing(pods, selected, served_by, retired, wanting, _users(context, service, list(service.ports)))


def _unready_pods(service: Service, endpoints: Endpoints, backing: _Backing) -> _Fault | None:
    lists_pods = bool(endpoints.pods) and not backing.retired  # a retired workload's are only on their way out
    if not backing.pods and not lists_pods:
        return None
    why, since = _fault_of_pods(service, backing.pods, endpoints)
    return _Fault(why, backing.is_in_use, since, counts_clients=True)


def _workload_without_pods(backing: _Backing) -> _Fault | None:
    if not backing.wanting:
        return None
    workload = backing.wanting[0]
    was_its_server = workload not in backing.selected
    return _Fault(f"{title(workload)} has no pod", backing.is_in_use or was_its_server, counts_clients=True)


def _lost_pod(cluster: Cluster, backing: _Backing) -> _Fault | None:
    workload = next((key for key in backing.served_by if _servers.lacks_a_pod(cluster, key)), None)
    if workload is None:
        return None
    why = f"the pod of {title(workload)} that served it is gone, and none has taken its place"
    return _Fault(why, should_serve=True)


def _workload_at_rest(context: RuleContext, service: Service, backing: _Backing) -> _Fault | None:
    """Returns the fault of a Service whose workload was stopped. That matters only while it is news, and is missed."""
    cluster, retired = context.cluster, backing.retired
    if backing.served_by:
        return None
    at_rest = backing.selected or list(retired) or _namesake_at_zero(cluster, service)
    if not at_rest:
        return None
    workload = at_rest[0]
    is_news = workload in retired and context.is_before(retired[workload] + _TAKEN_AS_MEANT)
    return _Fault(_at_rest(cluster, workload), is_news and _servers.is_missed(cluster, workload, context.key))


def _wrong_selector(context: RuleContext, service: Service, backing: _Backing) -> _Fault:
    namesake = _ready_namesake(context, service)
    why = _fault_of_selector(context.cluster, service, namesake or next(iter(backing.served_by), None))
    return _Fault(why, backing.is_in_use or namesake is not None)


def _for_its_node(context: RuleContext, server: Key, since: float | None) -> Wait | None:
    """Returns the wait for the node that the server was moved off. A pod may get its role's label only once it runs."""
    node = displacement.node_left(context.cluster, server, since)
    until = context.excused_until(since, [node]) if node else 0.0
    return Wait(Awaited.NODE_RETURN, node_key(node), until) if node and until else None


def _pods_behind(context: RuleContext, service: Service, endpoints: Endpoints) -> list[Pod]:
    if service.selector:
        return _services.selected_pods(context, service)
    listed = (context.cluster.state(key_of("Pod", service.namespace, name), Pod) for name in endpoints.pods)
    return [pod for pod in listed if pod]


def _is_recovering(context: RuleContext, pods: list[Pod]) -> bool:
    """Whether a selector or pod has only just recovered. The endpoints follow a moment later, which is no new fault."""
    times = [pod.ready_changed or 0.0 for pod in pods if pod.ready]
    return bool(times) and context.is_before(max(*times, context.object.changed or 0.0) + _TO_FOLLOW)


def _sort_out_retired(context: RuleContext, has_pods: bool) -> tuple[list[Key], dict[Key, float]]:
    """Returns the workloads that served the Service and still want pods, and when each of the others stopped."""
    served_by, retired = read_marks(context, MarkFamily.SERVED_BY), read_marks(context, MarkFamily.RETIRED)
    for key in list(served_by):
        is_scaled_in = not has_pods and _servers.is_scaled_in(context, key)
        if is_scaled_in or not _servers.wants_pods(context.cluster, key):
            del served_by[key]
            retired[key] = context.now
    replace_marks(context, MarkFamily.SERVED_BY, served_by)
    replace_marks(context, MarkFamily.RETIRED, retired)
    return sorted(served_by), dict(sorted(retired.items()))


def _fault_of_pods(service: Service, pods: list[Pod], endpoints: Endpoints) -> tuple[str, float | None]:
    """Returns what is wrong with the Service's pods, and since when."""
    ready = next((pod for pod in pods if pod.ready), None)
    if ready is None:
        count = len(pods) or len(endpoints.pods)
        why = "its pod is not ready" if count == 1 else f"none of its {count} pods is ready"
        return why, _services.lost_readiness(pods)
    declared = {port.name for port in _services.declared_ports(ready)}
    for port in service.ports:
        if isinstance(port.target, str) and port.target not in declared:
            return f"its pods have no port named {port.target}", None
    return "its pods are ready, but are not listed as its endpoints", ready.ready_changed


def _at_rest(cluster: Cluster, key: Key) -> str:
    if _servers.wants_pods(cluster, key):
        return f"{title(key)} has been scaled in, and none of its remaining pods is selected"
    workload = cluster.state(key, Workload)
    if workload is not None and workload.deleting is None and not isinstance(workload, Job):
        return f"{title(key)} {'matches no node' if isinstance(workload, DaemonSet) else 'is scaled to zero'}"
    return f"{title(key)} has ended or been removed"


def _namesakes(cluster: Cluster, service: Service) -> list[Workload]:
    found = (cluster.state(key_of(kind.kind, service.namespace, service.name), Workload) for kind in LONG_RUNNING)
    return [workload for workload in found if workload]


def _namesake_at_zero(cluster: Cluster, service: Service) -> list[Key]:
    return [key_of_state(workload) for workload in _namesakes(cluster, service) if workload.desired == 0]


def _ready_namesake(context: RuleContext, service: Service) -> Key | None:
    cluster = context.cluster
    for workload in _namesakes(cluster, service):
        if workload.ready:
            return key_of_state(workload)
    if cluster.can_see(Deployment, service.namespace):
        return None
    return context.shared(_owners_of_ready_pods, service.namespace).get(service.name)


def _owners_of_ready_pods(cluster: Cluster, namespace: str) -> dict[str, Key]:
    """Returns the owners of ready pods by name, for an input that has pods but not their workloads."""
    owners = (cluster.top_owner(key_of_state(pod)) for pod in cluster.all(Pod, namespace) if pod.ready)
    return {name_of(owner): owner for owner in owners}


def _fault_of_selector(cluster: Cluster, service: Service, meant: Key | None) -> str:
    if not service.selector:  # a table shows neither it nor the target ports
        return f"its selector or its target port's name misses the pods of {title(meant)}" if meant else ""
    selector = f"its selector {selector_text(service.selector)}"
    if meant is None:
        return f"{selector} matches no pod"
    workload = cluster.state(meant, Workload)
    labels = workload.template.labels if workload and workload.template else {}
    differing = {label: labels[label] for label, value in service.selector.items() if labels.get(label, value) != value}
    if differing:
        return f"{selector} matches no pod; those of {title(meant)} have {selector_text(differing)}"
    return f"{selector} does not match the pods of {title(meant)}"


def _users(context: RuleContext, service: Service, ports: list[facts.ServicePort]) -> list[Key]:
    """Returns what sends traffic to one of these ports; or to the Service at all, if they are all that it has."""
    if len(ports) == len(service.ports):
        return dependents.senders_to(context.cluster, context.key)
    senders = (sender for kind in SENDERS for sender in context.cluster.sources(kind, BACKEND, context.key))
    return [
        key_of(kind_part(each), each.namespace, each.name) for each in senders if _sends_to(each, context.key, ports)
    ]


def _sends_to(sender: Sender, service: Key, ports: list[facts.ServicePort]) -> bool:
    backends = [each for each in sender.backends if service_key(sender, each) == service and each.port is not None]
    return any(means(sender, backend, port) for backend in backends for port in ports)


def _used_by(users: list[Key]) -> str:
    return f"It is used by {words.listed(map(title, users))}." if users else ""


def _show_pods(service: Service) -> str:
    return words.kubectl("get", "pods", "--show-labels", namespace=service.namespace)
