"""Pods that are moved off their nodes: from where, which must go, and whether it costs their workload anything."""

from detector.config.values import MINUTE
from detector.engine.base.keys import Key, key_of, kind_of, name_of
from detector.engine.model.cluster import Cluster
from detector.engine.model.signal_names import Mark, SignalName
from detector.observations.facts import Pod, ReplicaSet

# Trouble is of a displacement's making if it began within these times of it.
_BEFORE_DISPLACEMENT = 6 * MINUTE  # pods are unready for five minutes before they are taken off a lost node
_AFTER_DISPLACEMENT = 2 * MINUTE  # a replacement is made only once the pod has stopped


def node_left(cluster: Cluster, key: Key, since: float | None) -> str | None:
    """Returns the node that the object's workload lost a pod from, if that was when this trouble began."""
    workload = cluster.objects.get(cluster.top_owner(key))
    signal = workload.signal(SignalName.DISPLACED) if workload else None
    if signal is None or since is None:
        return None
    is_related = signal.began - _BEFORE_DISPLACEMENT <= since <= signal.last + _AFTER_DISPLACEMENT
    return name_of(signal.related) if is_related else None


def costs_availability(cluster: Cluster, evicted: Key) -> bool:
    """Whether the pod's eviction leaves its workload with no ready pod, or nothing shows that it does not."""
    pod = cluster.objects.rows[evicted].state
    if not isinstance(pod, Pod):  # if it had gone before the pods were listed, their own alerts tell what it cost
        return not cluster.is_listed(evicted)
    if pod.partial:
        return True
    if pod.restart_policy != "Always" or pod.priority < 0:  # a run is tried again, and a placeholder serves no one
        return False
    workload = next((key for key in cluster.lineage(evicted)[1:] if kind_of(key) != ReplicaSet.kind), None)
    workload = workload or cluster.owner(evicted)
    others = [each for each in cluster.owned(workload, Pod) if each.name != pod.name] if workload else []
    return not any(_goes_on_serving(cluster, each) for each in others)


def _goes_on_serving(cluster: Cluster, pod: Pod) -> bool:
    if not pod.ready or pod.terminating or pod.disruption:
        return False
    # The event of a preemption may come before the pod shows it.
    return cluster.objects.rows[key_of(Pod.kind, pod.namespace, pod.name)].mark(Mark.VICTIM) is None
