from detector.config.values import MINUTE
from detector.engine.base import words
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding
from detector.engine.base.keys import key_of
from detector.engine.evaluation.rule import RuleContext, state_rule
from detector.engine.model.relations import NODE
from detector.engine.model.signal_names import Mark, SignalName
from detector.engine.rules.workloads._workloads import keys_of
from detector.observations.facts import DaemonSet, Node, Pod, PodDisruptionBudget

_USUAL_DRAIN = 5 * MINUTE  # until then it is not even pending
_OUT_OF_ORDER = MINUTE  # nodes and pods come by different watches, so an eviction may be seen before its cordon


@state_rule(
    Node,
    name="NodeDrainStuck",
    failure_mode=FailureMode.DRAIN_STUCK,
    fires="a node has been draining for {after} with pods left: it is marked for removal, or is cordoned and has had "
    "pods evicted, or has only pods that a budget protects",
    quiet="a node that is only cordoned",
    after=20 * MINUTE,
)
def check(context: RuleContext, node: Node) -> Finding | None:
    known = context.object
    leaving = min(filter(None, (known.mark(Mark.CORDONED), known.mark(Mark.DRAINING))), default=None)
    if leaving is None:
        return None
    since = _drain_began(context, node, leaving)
    if context.is_before((since or leaving) + min(_USUAL_DRAIN, context.limits.after)):
        return None

    left = [pod for pod in context.cluster.sources(Pod, NODE, context.key) if _must_leave(pod)]
    blocked = [(pod, budget) for pod in left if (budget := _blocking_budget(context, pod))]
    # An eviction that is refused leaves no trace. But a mere cordon would have left other pods too.
    is_a_drain = since is not None or len(blocked) == len(left)
    if not left or not is_a_drain:
        return None
    pod, budget = blocked[0] if blocked else (left[0], None)
    reason = f"{words.counted(len(left), 'pod')} left, such as {pod.namespace}/{pod.name}"
    if budget is None:
        return Finding("is stuck draining", since, reason=reason, objects=keys_of(left))
    return Finding(
        "is stuck draining",
        since or leaving,
        reason=f"{reason}, held by PodDisruptionBudget {budget.name}",
        next_step=words.kubectl("describe", "pdb", budget.name, namespace=budget.namespace),
        objects=(*keys_of(left), key_of(budget.kind, budget.namespace, budget.name)),
    )


def _drain_began(context: RuleContext, node: Node, leaving: float) -> float | None:
    """Returns when the drain began, or None if nothing shows that the node is more than cordoned."""
    known = context.object
    if (marked := known.mark(Mark.DRAINING)) is not None:
        return marked
    earlier = context.onset()
    if earlier is not None and earlier >= leaving - _OUT_OF_ORDER:
        return earlier
    # At first sight the cordon's own time may be unknown. Later, evictions before it are another drain's.
    earliest = leaving - _OUT_OF_ORDER if leaving > known.first_seen else 0.0
    drained = known.signal(SignalName.DRAINED)
    evictions = [first for _, first, _ in drained.spans if first >= earliest] if drained else []
    return min(evictions, default=leaving if node.updating else None)


def _must_leave(pod: Pod) -> bool:
    if pod.manifest_hash or pod.has_ended:
        return False
    return pod.owner is None or pod.owner.kind not in (DaemonSet.kind, Node.kind)


def _blocking_budget(context: RuleContext, pod: Pod) -> PodDisruptionBudget | None:
    for budget in context.cluster.all(PodDisruptionBudget, pod.namespace):
        if budget.selector is None or budget.allowed:
            continue
        if all(term.admits(pod.labels or {}) for term in budget.selector):
            return budget
    return None
