"""Works out why a Service has no ready endpoint, and whether it should have one."""

from typing import NamedTuple

from detector.config.values import HOUR
from detector.engine.base.keys import Key, key_of, name_of, title
from detector.engine.evaluation.rule import RuleContext
from detector.engine.model.cluster import Cluster
from detector.engine.rules._mark_families import MarkFamily, read_marks, replace_marks
from detector.engine.rules.network import _servers, _services
from detector.engine.rules.network._services import LONG_RUNNING, Endpoints, key_of_state, selector_text
from detector.observations.facts import DaemonSet, Deployment, Job, Pod, Service, Workload

_TAKEN_AS_MEANT = HOUR  # by then someone has been told of a removal, and has chosen to leave it so


class Backing(NamedTuple):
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


class Fault(NamedTuple):
    """Why a Service has no ready endpoint."""

    why: str
    should_serve: bool  # else it is only a hint
    since: float | None = None  # if its pods say so
    counts_clients: bool = False  # it is meant to have pods, so the workloads that call it are users too


def backing_of(context: RuleContext, service: Service, pods: list[Pod], senders: list[Key]) -> Backing:
    """Returns what stands behind the Service, and notes which of its servers have retired."""
    cluster = context.cluster
    selected = [key_of_state(workload) for workload in _services.selected_workloads(cluster, service)]
    served_by, retired = _sort_out_retired(context, has_pods=bool(pods))
    wanting = [key for key in selected if _servers.wants_pods(cluster, key)]
    wanting += filter(None, (_servers.left_without_pods(cluster, key) for key in (*served_by, *retired)))
    return Backing(pods, selected, served_by, retired, wanting, senders)


def fault_of(context: RuleContext, service: Service, endpoints: Endpoints, backing: Backing) -> Fault:
    return (
        _unready_pods(service, endpoints, backing)
        or _workload_without_pods(backing)
        or _lost_pod(context.cluster, backing)
        or _workload_at_rest(context, service, backing)
        or _wrong_selector(context, service, backing)
    )


def _unready_pods(service: Service, endpoints: Endpoints, backing: Backing) -> Fault | None:
    lists_pods = bool(endpoints.pods) and not backing.retired  # a retired workload's are only on their way out
    if not backing.pods and not lists_pods:
        return None
    why, since = _fault_of_pods(service, backing.pods, endpoints)
    return Fault(why, backing.is_in_use, since, counts_clients=True)


def _workload_without_pods(backing: Backing) -> Fault | None:
    if not backing.wanting:
        return None
    workload = backing.wanting[0]
    was_its_server = workload not in backing.selected
    return Fault(f"{title(workload)} has no pod", backing.is_in_use or was_its_server, counts_clients=True)


def _lost_pod(cluster: Cluster, backing: Backing) -> Fault | None:
    workload = next((key for key in backing.served_by if _servers.lacks_a_pod(cluster, key)), None)
    if workload is None:
        return None
    why = f"the pod of {title(workload)} that served it is gone, and none has taken its place"
    return Fault(why, should_serve=True)


def _workload_at_rest(context: RuleContext, service: Service, backing: Backing) -> Fault | None:
    """Returns the fault of a Service whose workload was stopped. That matters only while it is news, and is missed."""
    cluster, retired = context.cluster, backing.retired
    if backing.served_by:
        return None
    at_rest = backing.selected or list(retired) or _namesake_at_zero(cluster, service)
    if not at_rest:
        return None
    workload = at_rest[0]
    is_news = workload in retired and context.is_before(retired[workload] + _TAKEN_AS_MEANT)
    return Fault(_at_rest(cluster, workload), is_news and _servers.is_missed(cluster, workload, context.key))


def _wrong_selector(context: RuleContext, service: Service, backing: Backing) -> Fault:
    namesake = _ready_namesake(context, service)
    why = _fault_of_selector(context.cluster, service, namesake or next(iter(backing.served_by), None))
    return Fault(why, backing.is_in_use or namesake is not None)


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
