"""What several rules ask about a workload, and the nodes under it."""

from detector.config.values import MINUTE
from detector.engine.base import words
from detector.engine.base.findings import Suspect
from detector.engine.base.keys import key_of, name_of, node_key
from detector.engine.evaluation.rule import RuleContext
from detector.engine.model import planned_maintenance
from detector.engine.model.signal_names import SignalName
from detector.observations.facts import Pod, Workload

# Trouble is of a displacement's making if it began within these times of it.
_BEFORE_DISPLACEMENT = 6 * MINUTE  # pods are unready for five minutes before they are taken off a lost node
_AFTER_DISPLACEMENT = 2 * MINUTE  # a replacement is made only once the pod has stopped


def unready_pods(context: RuleContext) -> list[Pod]:
    return [pod for pod in context.cluster.owned(context.key, Pod) if not pod.ready and not pod.has_ended]


def displaced_from(context: RuleContext, since: float | None) -> list[str]:
    """Returns the node that the workload lost a pod from, if that was when this trouble began."""
    workload = (context.object, *context.owners())[-1]
    signal = workload.signal(SignalName.DISPLACED)
    if signal is None or since is None:
        return []
    if signal.began - _BEFORE_DISPLACEMENT <= since <= signal.last + _AFTER_DISPLACEMENT:
        return [name_of(signal.related)]
    return []


def blame_nodes(context: RuleContext, since: float | None, pods: list[Pod]) -> tuple[tuple[Suspect, ...], float]:
    """Returns the node that the workload has just lost pods from, and until when a planned absence excuses that."""
    left = displaced_from(context, since)
    homes = [node for pod in pods if (node := pod.node or pod.pinned_to)]
    waited_for = [pod.pinned_to for pod in pods if pod.pinned_to]
    absent = [node for node in set(homes) if planned_maintenance.is_absent(context.cluster, node)]
    suspects = [Suspect(node_key(node), "lost pods from") for node in left]
    return tuple(suspects), context.excused_until(since, {*left, *waited_for, *absent})


def keys_of(pods: list[Pod]) -> tuple[str, ...]:
    return tuple(key_of(Pod.kind, pod.namespace, pod.name) for pod in pods)


def rollout_command(workload: Workload, verb: str, *flags: str) -> str:
    target = f"{workload.kind.lower()}/{workload.name}"
    return words.kubectl("rollout", verb, target, *flags, namespace=workload.namespace)
