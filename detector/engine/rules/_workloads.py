"""What several rules ask about a workload, and the nodes under it."""

from detector.config.values import MINUTE
from detector.engine.cluster import churn
from detector.engine.findings import Suspect
from detector.engine.keys import key_of, node_key, subject_of
from detector.engine.rule import Look
from detector.observations.facts import Pod


def unready_pods(look: Look) -> list[Pod]:
    return [
        pod for pod in look.cluster.owned(look.key, Pod) if not pod.ready and pod.phase not in ("Succeeded", "Failed")
    ]


def displaced_from(look: Look, since: float | None) -> list[str]:
    """The node that the workload lost a pod from, if that was when this trouble began."""
    owner = look.cluster.views.get(look.cluster.top_owner(look.key))
    sign = owner.sign("displaced") if owner else None
    if sign is None or since is None or not sign.began - 6 * MINUTE <= since <= sign.last + 2 * MINUTE:
        return []
    return [subject_of(sign.related).name]


def blame_nodes(look: Look, since: float | None, pods: list[Pod]) -> tuple[tuple[Suspect, ...], float]:
    """The nodes that may be why these pods are not ready, and until when a planned absence excuses that."""
    left = displaced_from(look, since)
    homes = [node for pod in pods if (node := pod.node or pod.pinned_to)]
    waited_for = [pod.pinned_to for pod in pods if pod.pinned_to]
    absent = [node for node in homes if churn.is_absent(look.cluster, node)]
    suspects = [Suspect(node_key(node), "has pods on") for node in homes[:100]]
    suspects += [Suspect(node_key(node), "lost pods from") for node in left]
    return tuple(suspects), look.excused_until(since, {*left, *waited_for, *absent})


def keys_of(pods: list[Pod]) -> tuple[str, ...]:
    return tuple(key_of("Pod", pod.namespace, pod.name) for pod in pods)
