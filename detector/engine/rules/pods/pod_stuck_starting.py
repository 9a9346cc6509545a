from detector.config.values import MINUTE
from detector.engine.evaluation.findings import Finding
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.rules.pods._pods import has_not_started, its_node, node_excuse, placed_at
from detector.engine.troubles import Trouble
from detector.observations.facts import ORDINARY_WAITS, Pod

_USUAL_START = MINUTE


@rule(
    Pod,
    name="PodStuckStarting",
    trouble=Trouble.STUCK_STARTING,
    fires="a pod has had a node for {after} and has not started, and no other rule says why",
    quiet="an image that is still being pulled; init containers at work",
    after=10 * MINUTE,
    stock={"kubernetes": "KubePodNotReady"},
)
def check(context: RuleContext) -> Finding | None:
    pod, view = context.pod, context.object
    if pod is None or pod.phase != "Pending" or not has_not_started(pod):
        return None
    if not (pod.node or any(each.reason for each in pod.containers)):
        return None
    if any(each.reason not in ORDINARY_WAITS or (each.exit and each.exit.code) for each in pod.containers):
        return None
    if view.last("pulling") > view.last("pulled") or view.last("mount-failed", "sandbox-failed") > view.last("pulled"):
        return None
    ends = (each.exit.finished for each in pod.containers if each.exit)
    since = max(filter(None, (placed_at(pod), *ends, max(0, view.last("pulled")))), default=None)
    if since is not None and context.is_before(since + min(_USUAL_START, context.limits.after)):
        return None
    summary = f"has not started{f' on node {pod.node}' if pod.node else ''}, and nothing says why"
    return Finding(summary, since, not_before=node_excuse(context, since), suspects=its_node(context))
