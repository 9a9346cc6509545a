from detector.config.values import MINUTE
from detector.engine import words
from detector.engine.cluster import planned_maintenance
from detector.engine.evaluation.findings import NOT_YET, Finding
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.rules.pods._pods import its_node, node_excuse
from detector.engine.troubles import Trouble
from detector.observations.facts import Pod

_GENEROUS_GRACE = 10 * MINUTE  # where a table shows no deadline


@rule(
    Pod,
    name="PodStuckTerminating",
    trouble=Trouble.STUCK_TERMINATING,
    fires="a pod is still there {after} past its deletion deadline",
    quiet="a long grace period still running",
    after=2 * MINUTE,
)
def check(context: RuleContext) -> Finding | None:
    pod = context.pod
    if pod is None:
        signal = context.ongoing(context.object.signal("kill-failed"), "started")
        if signal is None:
            return None
        summary = words.because("cannot be stopped", signal.message)
        return Finding(summary, signal.began, signal.message, proved=signal.last, until=signal.until)
    if not pod.terminating:
        return None
    deadline = pod.deleting
    if deadline is None and (stopped := context.object.last("stopped")) > 0:
        deadline = stopped + (_GENEROUS_GRACE if pod.grace is None else pod.grace)
    if deadline is None:
        return Finding("is terminating, and its deadline is unknown", None, not_before=NOT_YET)
    if context.is_before(deadline):
        return None
    return Finding(
        f"is stuck terminating, {_held_by(context, pod)}",
        deadline,
        f"It should have been gone at {words.moment(deadline)}.",
        not_before=node_excuse(context, deadline),
        suspects=its_node(context),
    )


def _held_by(context: RuleContext, pod: Pod) -> str:
    if planned_maintenance.is_absent(context.cluster, context.node):
        return f"held by node {context.node}, which is not ready"
    if failure := context.object.signal("kill-failed"):
        return words.because("held by the container runtime", failure.message)
    if pod.finalizers:
        return f"held by finalizer {words.listed(pod.finalizers)}"
    if any(container.state == "running" for container in pod.containers):
        return "held by the container runtime, which has not stopped its containers"
    if pod.claims:
        return f"probably held by volume {words.listed(pod.claims)}, which the kubelet has not unmounted"
    return f"and the kubelet{f' on {context.node}' if context.node else ''} has not confirmed its end"
