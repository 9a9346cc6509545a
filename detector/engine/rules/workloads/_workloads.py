"""What several rules ask about a workload, and the nodes under it."""

from detector.engine.base import words
from detector.engine.base.findings import Suspect
from detector.engine.base.keys import key_of, node_key
from detector.engine.evaluation.rule import RuleContext
from detector.engine.model import displacement
from detector.observations.facts import Pod, Workload


def unready_pods(context: RuleContext) -> list[Pod]:
    return [pod for pod in context.cluster.owned(context.key, Pod) if not pod.ready and not pod.has_ended]


def node_left(context: RuleContext, since: float | None) -> tuple[Suspect, ...]:
    """Returns the node that the workload has just lost pods from, as a suspect."""
    left = displacement.node_left(context.cluster, context.key, since)
    return (Suspect(node_key(left), "lost pods from"),) if left else ()


def keys_of(pods: list[Pod]) -> tuple[str, ...]:
    return tuple(key_of(Pod.kind, pod.namespace, pod.name) for pod in pods)


def rollout_command(workload: Workload, verb: str, *flags: str) -> str:
    target = f"{workload.kind.lower()}/{workload.name}"
    return words.kubectl("rollout", verb, target, *flags, namespace=workload.namespace)
