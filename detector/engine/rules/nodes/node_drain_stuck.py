from detector.config.values import MINUTE
from detector.engine import words
from detector.engine.evaluation.findings import Finding
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.graph.relations import NODE
from detector.engine.keys import key_of
from detector.engine.rules.workloads._workloads import keys_of
from detector.engine.troubles import Trouble
from detector.observations.facts import Node, Pod, PodDisruptionBudget

_USUAL_DRAIN = 5 * MINUTE


@rule(
    Node,
    name="NodeDrainStuck",
    trouble=Trouble.DRAIN_STUCK,
    fires="a node has been draining for {after} with pods left",
    quiet="a node that is only cordoned",
    after=20 * MINUTE,
)
def check(context: RuleContext) -> Finding | None:
    node, drained = context.state, context.object.signal("drained")
    if not isinstance(node, Node) or (cordoned := context.object.mark("cordoned")) is None:
        return None
    since = context.previous.since if context.previous else None
    if since is None or since < cordoned - MINUTE:
        # On first sight the cordon's own time may be unknown. Later, evictions before it are another drain's.
        earliest = cordoned - MINUTE if cordoned > context.object.first_seen else 0.0
        evictions = [first for _, first, _ in drained.spans if first >= earliest] if drained else []
        since = min(evictions, default=cordoned if node.updating else None)
    if since is None or context.is_before(since + min(_USUAL_DRAIN, context.limits.after)):
        return None
    left = [pod for pod in context.cluster.sources(Pod, NODE, context.key) if _must_leave(pod)]
    if not left:
        return None
    pod, budget = next(((pod, budget) for pod in left if (budget := _blocking_budget(context, pod))), (left[0], None))
    summary = f"is stuck draining: {words.counted(len(left), 'pod')} left, such as {pod.namespace}/{pod.name}"
    if budget is None:
        return Finding(summary, since, objects=keys_of(left))
    show = words.kubectl("describe", "pdb", budget.name, namespace=budget.namespace)
    objects = (*keys_of(left), key_of(budget.kind, budget.namespace, budget.name))
    return Finding(f"{summary}, held by PodDisruptionBudget {budget.name}", since, "", show, objects=objects)


def _must_leave(pod: Pod) -> bool:
    stays = pod.manifest_hash or (pod.owner and pod.owner.kind in ("DaemonSet", "Node"))
    return not stays and pod.phase not in ("Succeeded", "Failed")


def _blocking_budget(context: RuleContext, pod: Pod) -> PodDisruptionBudget | None:
    for budget in context.cluster.all(PodDisruptionBudget, pod.namespace):
        if budget.selector is not None and not budget.allowed:
            if all(term.admits(pod.labels or {}) for term in budget.selector):
                return budget
    return None
