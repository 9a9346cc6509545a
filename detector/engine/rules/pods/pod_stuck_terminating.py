from detector.config.values import MINUTE
from detector.engine.base import words
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import NOT_YET, Finding
from detector.engine.evaluation.evidence import Evidence, Repeating, evidence
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.model import planned_maintenance
from detector.engine.model.signal_names import Mark, SignalName
from detector.engine.rules.pods._pods import on_node
from detector.observations.facts import Pod

_USUAL_GRACE = 30.0
_GENEROUS_GRACE = 10 * MINUTE  # where a table shows no deadline
_IN_EVENTS = Repeating((SignalName.KILL_FAILED,), ended_by=(SignalName.STARTED,))


@rule(
    Pod,
    name="PodStuckTerminating",
    failure_mode=FailureMode.STUCK_TERMINATING,
    fires="a pod is still there {after} past its deletion deadline",
    quiet="a long grace period still running",
    after=2 * MINUTE,
)
def check(context: RuleContext) -> Finding | None:
    overdue = evidence(context, Pod, _in_state, _IN_EVENTS)
    if overdue is None:
        return None
    if overdue.since is None:
        return overdue.finding("is terminating, and its deadline is unknown")
    holder, error = _held_by(context)
    finding = overdue.finding(f"is stuck terminating, {holder}")
    if error:
        finding.quote = error
    else:
        finding.gist = ""
    if context.pod:
        finding.remark = f"It should have been gone at {words.clock(overdue.since)}."
    return finding


def _in_state(context: RuleContext, pod: Pod) -> Evidence | None:
    if not pod.terminating:
        return None
    deadline = _deadline(context, pod)
    if deadline is None:
        return Evidence("", None, not_before=NOT_YET)
    if context.is_before(deadline):
        return None
    return Evidence("", deadline)


def _deadline(context: RuleContext, pod: Pod) -> float | None:
    if pod.deleting is not None:
        # Once its containers are stopped, what is left of a long grace period is no excuse.
        ended = context.object.mark(Mark.GRACE_ENDED)
        return pod.deleting if ended is None else min(pod.deleting, ended + _USUAL_GRACE)
    stopped = context.object.signal_for(SignalName.STOPPED, "")
    if stopped is None:
        return None
    return stopped.last + (_GENEROUS_GRACE if pod.grace is None else pod.grace)


def _held_by(context: RuleContext) -> tuple[str, str]:
    """Returns a clause on what holds the pod, and the container runtime's error if that is what does."""
    pod, node = context.pod, context.node
    if planned_maintenance.is_absent(context.cluster, node):
        return f"held by node {node}, which is not ready", ""
    if failure := context.object.signal(SignalName.KILL_FAILED):
        return "held by the container runtime", failure.message
    if pod and pod.finalizers:
        return f"held by finalizer {words.listed(pod.finalizers)}", ""
    if pod and any(each.state == "running" for each in pod.containers):
        return "held by the container runtime, which has not stopped its containers", ""
    if pod and pod.claims:
        return f"probably held by volume {words.listed(pod.claims)}, which the kubelet has not unmounted", ""
    return f"and the kubelet{on_node(node)} has not confirmed its end", ""
