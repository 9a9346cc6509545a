"""What serves a Service, and whether that still means to. An operator's resource counts as a Deployment does."""

from detector.config.values import MINUTE
from detector.engine.base.keys import Key, kind_of, namespace_of
from detector.engine.evaluation.rule import RuleContext
from detector.engine.model import autoscaling, dependents
from detector.engine.model.cluster import Cluster
from detector.engine.model.signal_names import Mark
from detector.observations.facts import CustomResource, Job, Pod, ReplicaSet, Service, Workload

_COUNT_THEIR_PODS = frozenset({"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job"})
_TO_SCALE_IN = 15 * MINUTE  # members leave one by one, and each hands its data over
_SECONDARY = frozenset({"follower", "reader", "readonly", "replica", "ro", "secondary", "slave", "standby"})


def server_of(cluster: Cluster, pod: Key) -> Key:
    """Returns the highest owner that counts its pods; or else the operator's resource, or the pod itself."""
    lineage = cluster.lineage(pod)
    if counting := [key for key in lineage if kind_of(key) in _COUNT_THEIR_PODS]:
        return counting[-1]
    known = cluster.objects.get(pod)
    is_meant_to_last = known is not None and isinstance(known.state, Pod) and known.state.restart_policy == "Always"
    return lineage[1] if is_meant_to_last and len(lineage) > 1 else pod


def wants_pods(cluster: Cluster, key: Key) -> bool:
    if pod := cluster.state(key, Pod):
        return _is_live(pod)
    if _is_an_operators(key):
        resource = cluster.state(key, CustomResource)
        if resource is None:  # its kind may not be followed
            return not cluster.is_missing(key)
        return resource.deleting is None and resource.desired != 0
    workload = cluster.state(key, Workload)
    if workload is None or workload.deleting is not None:
        return False
    if isinstance(workload, Job):
        return not (workload.paused or workload.when("Complete") or workload.when("Failed"))
    return bool(workload.desired)


def left_without_pods(cluster: Cluster, server: Key) -> Key | None:
    """Returns the operator's resource that the server is or is a revision of, if that wants pods and has none."""
    if kind_of(server) == ReplicaSet.kind:
        owner = cluster.owner(server)
        if owner is None or not any(each.desired for each in cluster.owned(owner, ReplicaSet)):
            return None
        server = owner
    elif not _is_an_operators(server) or not wants_pods(cluster, server):
        return None
    return None if _live_pods(cluster, server) else server


def lacks_a_pod(cluster: Cluster, server: Key) -> bool:
    """Whether the server has fewer pods than it asks for, or is an operator's and does not say how many."""
    desired = _desired(cluster, server)
    if desired is None:
        return _is_an_operators(server)
    return cluster.can_see(Pod, namespace_of(server)) and _live_pods(cluster, server) < desired


def is_scaled_in(context: RuleContext, server: Key) -> bool:
    """Whether the server has just been asked for fewer pods and has them, while the Service has stayed as it was."""
    known = context.cluster.get(server)
    shrunk = known.mark(Mark.SHRUNK) if known else None
    if shrunk is None or shrunk < context.now - _TO_SCALE_IN or (context.last_change or 0.0) >= shrunk:
        return False
    return not lacks_a_pod(context.cluster, server)


def is_missed(cluster: Cluster, server: Key, service: Key) -> bool:
    """Whether something still depends on a Service that the server has stopped serving on purpose."""
    if kind_of(server) in (Pod.kind, Job.kind, ReplicaSet.kind):  # each is meant to end
        return False
    is_asleep = not wants_pods(cluster, server) and not cluster.is_missing(server)
    if not is_asleep:
        return bool(dependents.dependents_of(cluster, service))
    # Those behind an Ingress may be asleep too, and an autoscaler or operator wakes it for the rest.
    is_woken_on_demand = autoscaling.may_scale_to_zero(cluster, server) or cluster.owner(server) is not None
    return not is_woken_on_demand and bool(dependents.callers_of(cluster, service))


def can_do_without(cluster: Cluster, key: Key, service: Service, servers: list[Key]) -> bool:
    """Whether the Service is only for standbys or for one member, nothing depends on it, and the other members serve.

    Not all clients can be seen, so a Service for any other role is needed even if none is known.
    """
    selector = service.selector or {}
    is_for_one_member = any(label.endswith(("pod-name", "pod-index")) for label in selector)
    is_for_standbys = any(value.lower() in _SECONDARY for value in selector.values())
    if service.type in ("LoadBalancer", "NodePort") or not (is_for_one_member or is_for_standbys):
        return False
    if not all(any(pod.ready and _is_live(pod) for pod in cluster.owned(server, Pod)) for server in servers):
        return False
    return not dependents.dependents_of(cluster, key)


def _is_an_operators(key: Key) -> bool:
    return kind_of(key) not in (*_COUNT_THEIR_PODS, Pod.kind)


def _desired(cluster: Cluster, key: Key) -> int | None:
    state = cluster.state(key, Workload) or cluster.state(key, CustomResource)
    return state.desired if state else None


def _live_pods(cluster: Cluster, owner: Key) -> int:
    return sum(map(_is_live, cluster.owned(owner, Pod)))


def _is_live(pod: Pod) -> bool:
    return not (pod.terminating or pod.has_ended)
