import re

from detector.config.values import MINUTE
from detector.engine import words
from detector.engine.evaluation.findings import Finding, Suspect
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.graph.relations import NOT_READY_NODES
from detector.engine.keys import key_of
from detector.engine.rules._messages import culprit
from detector.engine.rules.pods._pods import is_over
from detector.engine.rules.workloads._workloads import blame_nodes
from detector.engine.troubles import Trouble
from detector.observations.facts import Pod

_SCALE_UP = 10 * MINUTE
_SCHEDULER_LAG = 10.0
_SERIES = 36 * MINUTE  # the scheduler writes a repeating event only every half hour
_LOST_NODES = re.compile(r"node\.kubernetes\.io/(unreachable|not-ready|\w+-pressure)|were not ready")


@rule(
    Pod,
    name="PodUnschedulable",
    trouble=Trouble.UNSCHEDULABLE,
    fires="a pod has no node for {after}, even if no scheduler has looked at it; 10m while an autoscaler adds one",
    quiet="scheduling gates",
    after=2 * MINUTE,
    stock={"kubernetes": "KubePodNotReady"},
)
def check(context: RuleContext) -> Finding | None:
    pod, signal = context.pod, context.object.signal("unschedulable")
    if pod is None:
        if signal is None or signal.last <= context.object.last("scheduled", "pulling", "pulled", "started"):
            return None
        finding = _refused(context, signal.message, signal.began)
        finding.proved, finding.until = signal.last, signal.last + _SERIES
        return finding
    if pod.node or pod.gated or is_over(pod) or (pod.node is None and not _seems_unplaced(context, pod)):
        return None
    since = context.object.mark("ungated") or (pod.unscheduled and pod.unscheduled.since) or pod.created
    since = since or (signal.began if signal else None)
    if pod.unscheduled or signal:
        return _refused(
            context, (pod.unscheduled and pod.unscheduled.message) or (signal.message if signal else ""), since
        )
    if since is not None and context.is_before(since + min(_SCHEDULER_LAG, context.limits.after)):
        return None
    if pod.partial:
        return Finding("is pending", since)
    # Every pod needs the default scheduler, so one that it ignores is enough to suspect it.
    name = pod.scheduler or "kube-scheduler"
    scheduler = Suspect(key_of("Scheduler", "", name), "waits for", "shared" if pod.scheduler else "always")
    return Finding(f"has no node, and scheduler {name} has not looked at it", since, suspects=(scheduler,))


def _seems_unplaced(context: RuleContext, pod: Pod) -> bool:
    """A table without a NODE column shows a pod that has a node as ContainerCreating, not Pending."""
    placed = context.object.last("scheduled", "pulling", "pulled", "started") > 0
    return pod.phase == "Pending" and not placed and not any(each.reason or each.init for each in pod.containers)


def _refused(context: RuleContext, why: str, since: float | None) -> Finding:
    namespace, pod = context.subject.namespace, context.pod
    what, suspects = culprit(why.partition(" preemption: ")[0], namespace)
    nodes, excused = blame_nodes(context, since, [pod] if pod else [])
    if not nodes and _LOST_NODES.search(why):
        nodes = tuple(Suspect(key, "would fit on") for key in sorted(context.cluster.subset(NOT_READY_NODES))[:10])
    if pod and re.search("PersistentVolumeClaim|volume", why):
        suspects += tuple(Suspect(key_of("PersistentVolumeClaim", namespace, c), "needs", "shared") for c in pod.claims)
    if since is not None and context.object.signal("scaling-up"):
        excused = max(excused, since + _SCALE_UP)
    return Finding(
        words.because("cannot be scheduled", what), since, why, not_before=excused, suspects=nodes + suspects
    )
