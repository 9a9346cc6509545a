from msgspec.structs import replace

from detector.config.values import DAY, MINUTE
from detector.engine.base import words
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Awaited, Finding, Suspect, Wait
from detector.engine.base.keys import key_of
from detector.engine.evaluation.rule import RuleContext, state_rule
from detector.engine.model import occupancy
from detector.engine.model.signal_names import Mark, SignalName
from detector.engine.rules.workloads._workloads import keys_of
from detector.observations.facts import CustomResource, Node, Pod, PodDisruptionBudget

_USUAL_DRAIN = 5 * MINUTE  # until then it is not even pending
_HOPELESS = 0.25  # of the wait, for a budget that can never allow it; an operator that moves a primary is done by then
_TO_FINISH = 2 * MINUTE  # from a pod's deadline until the drain has noticed its end
_LONGEST_PROTECTION = DAY  # of a pod that may not be evicted; a longer run is more likely one that never ends
_OUT_OF_ORDER = MINUTE  # nodes and pods come by different watches, so an eviction may be seen before its cordon


@state_rule(
    Node,
    name="NodeDrainStuck",
    failure_mode=FailureMode.DRAIN_STUCK,
    fires="a node has been draining for {after} with pods left: it is marked for removal, or is cordoned and has had "
    "pods evicted, or has only pods that a budget protects; a quarter as long if that budget can never allow "
    "an eviction, and no operator is moving its pods",
    quiet="a node that is only cordoned; pods within their grace period; for a day, pods that forbid their eviction",
    after=20 * MINUTE,
    waives_wait=True,
)
def check(context: RuleContext, node: Node) -> Finding | None:
    known = context.object
    leaving = min(filter(None, (known.mark(Mark.CORDONED), known.mark(Mark.DRAINING))), default=None)
    if leaving is None:
        return None
    since = _drain_began(context, node, leaving)
    if context.is_before((since or leaving) + min(_USUAL_DRAIN, context.limits.after)):
        return None

    left = sorted(occupancy.work_on(context.cluster, node.name), key=lambda pod: (pod.namespace, pod.name))
    blocked = [(pod, budget) for pod in left if not pod.terminating and (budget := _blocking_budget(context, pod))]
    # An eviction that is refused leaves no trace. But a mere cordon would have left other pods too.
    is_a_drain = since is not None or len(blocked) == len(left)
    if not left or not is_a_drain:
        return None
    if blocked:
        return _held(context, since or leaving, left, blocked)
    waits = [_wait_for(pod, since or leaving) for pod in left]
    wait = min(filter(None, waits), key=lambda each: each.until) if all(waits) else None
    return Finding("is stuck draining", since, reason=_pods_left(left, left[0]), wait=wait, objects=keys_of(left))


def _pods_left(left: list[Pod], example: Pod) -> str:
    return f"{words.counted(len(left), 'pod')} left, such as {example.namespace}/{example.name}"


def _held(
    context: RuleContext, since: float, left: list[Pod], blocked: list[tuple[Pod, PodDisruptionBudget]]
) -> Finding:
    """Returns the finding on pods that budgets hold. A controller that moves such pods itself does a few at a time."""
    moving = [pod for pod, _ in blocked if _has_a_successor(context, pod, since)]
    movers = {pod.owner.kind for pod in moving if pod.owner}
    unmoved = [(pod, budget) for pod, budget in blocked if pod.owner is None or pod.owner.kind not in movers]
    pod, budget = (unmoved or blocked)[0]
    finding = _held_by_budget(since, left, pod, budget)
    earlier = context.previous.wait if context.previous else None
    if not unmoved:
        finding.wait = Wait(Awaited.MOVE, keys_of(moving)[0], since + context.limits.after)
    elif (
        earlier and earlier.awaited is Awaited.MOVE and earlier.until > context.now
    ):  # it may be about to move the next
        finding.wait = replace(earlier, until=min(earlier.until, context.now + _TO_FINISH))
    elif (last_recovery := _all_ready_since(context, budget)) is not None:  # so no pod's recovery can change its answer
        finding.reason += ", which allows no eviction although all its pods are ready"
        finding.not_before = max(since, last_recovery) + _HOPELESS * context.limits.after
        context.waive_wait()
    return finding


def _has_a_successor(context: RuleContext, pod: Pod, since: float) -> bool:
    """Whether the pod's operator has started one more pod than it wants, on another node, since the drain began."""
    cluster = context.cluster
    owner = cluster.owner(keys_of([pod])[0])
    if owner is None or pod.owner is None or not pod.owner.group:
        return False
    resource = cluster.state(owner, CustomResource)
    live = [each for each in cluster.owned(owner, Pod) if not each.has_ended and not each.terminating]
    if len(live) <= ((resource.desired if resource else None) or 1):
        return False
    return any(each.node and each.node != pod.node and (each.created or 0.0) >= since - _OUT_OF_ORDER for each in live)


def _all_ready_since(context: RuleContext, budget: PodDisruptionBudget) -> float | None:
    guarded = [
        each for each in context.cluster.selected(Pod, budget.namespace, budget.selector or ()) if not each.has_ended
    ]
    if all(each.ready and not each.terminating for each in guarded):
        return max(each.ready_changed or 0.0 for each in guarded)
    return None


def _held_by_budget(since: float, left: list[Pod], pod: Pod, budget: PodDisruptionBudget) -> Finding:
    key = key_of(budget.kind, budget.namespace, budget.name)
    return Finding(
        "is stuck draining",
        since,
        reason=f"{_pods_left(left, pod)}, held by PodDisruptionBudget {budget.name}",
        next_step=words.kubectl("describe", "pdb", budget.name, namespace=budget.namespace),
        suspects=(Suspect(key, "is held by"),),
        objects=(*keys_of(left), key),
    )


def _wait_for(pod: Pod, since: float) -> Wait | None:
    """Returns what the drain is waiting for by design, if this pod is no obstacle."""
    (key,) = keys_of([pod])
    if pod.deleting is not None:
        return Wait(Awaited.GRACE_PERIOD, key, pod.deleting + _TO_FINISH)
    if pod.eviction_forbidden_by:
        return Wait(Awaited.PROTECTED_POD, key, since + _LONGEST_PROTECTION)
    return None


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


def _blocking_budget(context: RuleContext, pod: Pod) -> PodDisruptionBudget | None:
    for budget in context.cluster.all(PodDisruptionBudget, pod.namespace):
        if budget.selector is None or budget.allowed:
            continue
        if all(term.admits(pod.labels or {}) for term in budget.selector):
            return budget
    return None
