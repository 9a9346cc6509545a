from detector.config.values import MINUTE
from detector.engine import words
from detector.engine.cluster import churn
from detector.engine.findings import NOT_YET, Finding
from detector.engine.rule import Look, rule
from detector.engine.rules._pods import its_node, node_excuse
from detector.observations.facts import Pod

_GENEROUS_GRACE = 10 * MINUTE  # where a table shows no deadline


@rule(
    "Pod",
    name="PodStuckTerminating",
    fires="a pod is still there {after} past its deletion deadline",
    quiet="a long grace period still running",
    after=2 * MINUTE,
)
def check(look: Look) -> Finding | None:
    pod = look.pod
    if pod is None:
        sign = look.ongoing(look.view.sign("kill-failed"), "started")
        if sign is None:
            return None
        summary = words.because("cannot be stopped", sign.message)
        return Finding(summary, sign.began, sign.message, proved=sign.last, until=sign.until)
    if not pod.terminating:
        return None
    deadline = pod.deleting
    if deadline is None and (stopped := look.view.last("stopped")) > 0:
        deadline = stopped + (_GENEROUS_GRACE if pod.grace is None else pod.grace)
    if deadline is None:
        return Finding("is terminating, and its deadline is unknown", None, not_before=NOT_YET)
    if look.is_before(deadline):
        return None
    return Finding(
        f"is stuck terminating, {_held_by(look, pod)}",
        deadline,
        f"It should have been gone at {words.moment(deadline)}.",
        not_before=node_excuse(look, deadline),
        suspects=its_node(look),
    )


def _held_by(look: Look, pod: Pod) -> str:
    if churn.is_absent(look.cluster, look.node):
        return f"held by node {look.node}, which is not ready"
    if failure := look.view.sign("kill-failed"):
        return words.because("held by the container runtime", failure.message)
    if pod.finalizers:
        return f"held by finalizer {words.listed(pod.finalizers)}"
    if any(container.state == "running" for container in pod.containers):
        return "held by the container runtime, which has not stopped its containers"
    if pod.claims:
        return f"probably held by volume {words.listed(pod.claims)}, which the kubelet has not unmounted"
    return f"and the kubelet{f' on {look.node}' if look.node else ''} has not confirmed its end"
