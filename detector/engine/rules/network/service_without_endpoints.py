from detector.config.values import MINUTE
from detector.engine.base import words
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Awaited, Finding, Wait
from detector.engine.base.keys import Key, key_of, namespace_key, node_key, title
from detector.engine.evaluation.rule import RuleContext, state_rule
from detector.engine.model import dependents, displacement
from detector.engine.model.cluster import Cluster
from detector.engine.model.relations import BACKEND
from detector.engine.rules._mark_families import MarkFamily, read_marks, replace_marks
from detector.engine.rules.network import _servers, _services
from detector.engine.rules.network._backends import SENDERS, Sender, means, service_key
from detector.engine.rules.network._endpoint_faults import backing_of, fault_of
from detector.engine.rules.network._services import Endpoints
from detector.observations import facts
from detector.observations.facts import EndpointSlice, Namespace, Pod, Service
from detector.observations.kinds import kind_part

_TO_FOLLOW = 15.0  # seconds; the controller needs a fraction of one
_MOST_REMEMBERED = 5  # workloads; a Service has one, or two while traffic is being moved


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
    backing = backing_of(context, service, pods, _users(context, service, list(service.ports)))
    fault = fault_of(context, service, endpoints, backing)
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
