from detector.config.values import MINUTE
from detector.engine.base import words
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import NOTICE, Finding
from detector.engine.base.keys import Key, key_of, kind_of, namespace_of
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.model import planned_maintenance
from detector.engine.model.cluster import Cluster
from detector.engine.model.object_state import Signal
from detector.engine.model.pod_losses import is_lost, is_refusal
from detector.engine.model.signal_names import Mark, SignalName
from detector.engine.rules._mark_families import MarkFamily, read_marks, replace_marks
from detector.observations.facts import Pod, Workload

_TO_REPLACE = MINUTE  # a controller replaces a failed pod within seconds
_TO_RESTART = 5 * MINUTE  # after a reboot, all of a node's pods are lost until their sandboxes are made again
_REPLACE_THEIR_PODS = frozenset({"Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "ReplicationController"})


@rule(
    Pod,
    name="PodRejected",
    failure_mode=FailureMode.DISPLACED,
    fires="kubelets refuse or lose {count} pods of a workload within {window} (`OutOfcpu`, `NodeAffinity`, `Unknown`), "
    "or one that nothing replaces",
    quiet="a few that were replaced; pods refused or evicted under node pressure, which are EvictionStorm's",
    hint="some rows of a table show a workload's pod as refused, and may leave out its replacement",
    count=5,
    window=10 * MINUTE,
    outlives=True,
)
def check(context: RuleContext) -> Finding | None:
    pod, known = context.pod, context.object
    rejected = known.mark(Mark.REJECTED)
    if rejected is not None and (finding := _one_of_many(context, rejected)):
        return finding
    if pod is None or known.gone is not None or pod.terminating:
        return None
    if rejected is not None:
        return _failed_and_unreplaced(context, pod, rejected)
    if not is_lost(pod) or planned_maintenance.is_absent(context.cluster, context.node):
        return None
    if not _is_missed(context, pod):
        return None
    return _unreplaced(context, pod, context.onset(seen=context.object.changed) or pod.ready_changed, _TO_RESTART)


def _one_of_many(context: RuleContext, rejected: float) -> Finding | None:
    """Finds a pod that is one of many refused ones.

    A controller can have thousands refused. One that is counted reads no more, or each would run again for each.
    """
    previous, window = context.previous, context.limits.window
    if previous is not None and previous.happened is not None and context.now < previous.happened + NOTICE:
        return previous
    if not context.is_before(rejected + window + NOTICE):
        return None
    counts = _counts(context)
    latest = max((signal.last for signal in counts), default=rejected)
    if rejected < latest - window or context.now >= latest + NOTICE:
        return None
    if sum(signal.count(latest - window) for signal in counts) < context.limits.count:
        return None
    problem = (
        f"is among {context.limits.count} or more that kubelets have refused or lost within {words.lasting(window)}"
    )
    return _finding(context, problem, rejected, happened=latest)


def _counts(context: RuleContext) -> list[Signal]:
    """Returns the counts of refused pods that the pod's owners hold.

    A snapshot may show a pod before its owners, so the count can be on any of them.
    """
    owners = (context.cluster.get(key) for key in context.cluster.lineage(context.key)[1:])
    return [signal for owner in owners if owner and (signal := owner.signal(SignalName.PODS_REJECTED))]


def _failed_and_unreplaced(context: RuleContext, pod: Pod, rejected: float) -> Finding | None:
    """Finds a refused pod that nothing has replaced.

    A pod that was replaced stays so, whatever becomes of its successor.
    """
    if read_marks(context, MarkFamily.REPLACED):
        return None
    if any(signal.last > rejected for signal in _counts(context)) or not _is_missed(context, pod):
        replace_marks(context, MarkFamily.REPLACED, {"": context.now})
        return None
    return _unreplaced(context, pod, rejected, _TO_REPLACE)


def _unreplaced(context: RuleContext, pod: Pod, since: float | None, wait: float) -> Finding:
    how = "refused" if is_refusal(pod.reason, pod.message) else "lost"
    may_be_filtered = pod.partial and not context.cluster.can_see(Pod, pod.namespace)  # as by `grep -v Running`
    outcome = "the input shows no replacement" if may_be_filtered else "nothing has replaced it"
    finding = _finding(context, f"was {how} by its kubelet, and {outcome}", since)
    finding.hint = may_be_filtered and pod.phase == "Failed" and context.cluster.owner(context.key) is not None
    finding.not_before = 0.0 if since is None else since + wait
    return finding


def _is_missed(context: RuleContext, pod: Pod) -> bool:
    """Whether the pod's loss leaves something short.

    A Job or an operator decides for itself what a failed pod means.
    """
    cluster = context.cluster
    lineage = cluster.lineage(context.key)
    if len(lineage) == 1:
        return True
    controller = next((key for key in reversed(lineage) if kind_of(key) in _REPLACE_THEIR_PODS), None)
    if controller is None:
        return pod.phase != "Failed"
    workload = cluster.state(controller, Workload)
    if workload is None or workload.ready is None or workload.desired is None:
        return not _has_other_pods(context, controller)
    if workload.ready >= workload.desired:
        return False
    return pod.phase != "Failed" or not _has_other_pods(context, controller)


def _has_other_pods(context: RuleContext, controller: Key) -> bool:
    if context.cluster.state(controller, Workload) is None:  # rows of a table, whose owners are guessed from names
        return controller in context.shared(_owners_of_live_pods, namespace_of(controller))
    return context.shared(_has_live_pods, controller)


def _is_live(pod: Pod) -> bool:
    return pod.phase != "Failed" and not is_lost(pod)


def _has_live_pods(cluster: Cluster, controller: Key) -> bool:
    return any(map(_is_live, cluster.owned(controller, Pod)))


def _owners_of_live_pods(cluster: Cluster, namespace: str) -> set[Key]:
    pods = filter(_is_live, cluster.all(Pod, namespace))
    return {owner for pod in pods for owner in cluster.lineage(key_of("Pod", namespace, pod.name))}


def _finding(context: RuleContext, problem: str, since: float | None, happened: float | None = None) -> Finding:
    signal, pod = context.object.signal(SignalName.REJECTED), context.pod
    quote = signal.message if signal else pod.reason if pod else ""
    reason = "" if signal or quote else "its containers' state is Unknown"
    return Finding(problem, since, reason=reason, quote=quote, happened=happened)
