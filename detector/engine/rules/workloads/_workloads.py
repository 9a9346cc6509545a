"""What several rules ask about a workload, and the nodes under it."""

from detector.config.values import MINUTE
from detector.engine.cluster import planned_maintenance
from detector.engine.evaluation.findings import Suspect
from detector.engine.evaluation.rule import RuleContext
from detector.engine.keys import key_of, node_key, subject_of
from detector.observations.facts import Pod


def unready_pods(context: RuleContext) -> list[Pod]:
    return [
        pod
        for pod in context.cluster.owned(context.key, Pod)
        if not pod.ready and pod.phase not in ("Succeeded", "Failed")
    ]


def displaced_from(context: RuleContext, since: float | None) -> list[str]:
    """The node that the workload lost a pod from, if that was when this trouble began."""
    owner = context.cluster.get(context.cluster.top_owner(context.key))
    signal = owner.signal("displaced") if owner else None
    if signal is None or since is None or not signal.began - 6 * MINUTE <= since <= signal.last + 2 * MINUTE:
        return []
    return [subject_of(signal.related).name]


def blame_nodes(context: RuleContext, since: float | None, pods: list[Pod]) -> tuple[tuple[Suspect, ...], float]:
    """The nodes that may be why these pods are not ready, and until when a planned absence excuses that."""
    left = displaced_from(context, since)
    homes = [node for pod in pods if (node := pod.node or pod.pinned_to)]
    waited_for = [pod.pinned_to for pod in pods if pod.pinned_to]
    absent = [node for node in homes if planned_maintenance.is_absent(context.cluster, node)]
    suspects = [Suspect(node_key(node), "has pods on") for node in homes[:100]]
    suspects += [Suspect(node_key(node), "lost pods from") for node in left]
    return tuple(suspects), context.excused_until(since, {*left, *waited_for, *absent})


def keys_of(pods: list[Pod]) -> tuple[str, ...]:
    return tuple(key_of("Pod", pod.namespace, pod.name) for pod in pods)
