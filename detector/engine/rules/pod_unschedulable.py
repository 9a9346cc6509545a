import re

from detector.config.values import MINUTE
from detector.engine import words
from detector.engine.findings import Finding, Suspect
from detector.engine.keys import key_of
from detector.engine.rule import Look, rule
from detector.engine.rules._messages import culprit
from detector.engine.rules._pods import is_over
from detector.engine.rules._workloads import blame_nodes
from detector.observations.facts import Pod

_SCALE_UP = 10 * MINUTE
_SCHEDULER_LAG = 10.0
_SERIES = 36 * MINUTE  # the scheduler writes a repeating event only every half hour
_LOST_NODES = re.compile(r"node\.kubernetes\.io/(unreachable|not-ready|\w+-pressure)|were not ready")


@rule(
    "Pod",
    name="PodUnschedulable",
    fires="a pod has no node for {after}, even if no scheduler has looked at it; 10m while an autoscaler adds one",
    quiet="scheduling gates",
    after=2 * MINUTE,
    stock={"kubernetes": "KubePodNotReady"},
)
def check(look: Look) -> Finding | None:
    pod, sign = look.pod, look.view.sign("unschedulable")
    if pod is None:
        if sign is None or sign.last <= look.view.last("scheduled", "pulling", "pulled", "started"):
            return None
        finding = _refused(look, sign.message, sign.began)
        finding.proved, finding.until = sign.last, sign.last + _SERIES
        return finding
    if pod.node or pod.gated or is_over(pod) or (pod.node is None and not _seems_unplaced(look, pod)):
        return None
    since = look.view.mark("ungated") or (pod.unscheduled and pod.unscheduled.since) or pod.created
    since = since or (sign.began if sign else None)
    if pod.unscheduled or sign:
        return _refused(look, (pod.unscheduled and pod.unscheduled.message) or (sign.message if sign else ""), since)
    if since is not None and look.is_before(since + min(_SCHEDULER_LAG, look.limits.after)):
        return None
    if pod.sketchy:
        return Finding("is pending", since)
    # Every pod needs the default scheduler, so one that it ignores is enough to suspect it.
    name = pod.scheduler or "kube-scheduler"
    scheduler = Suspect(key_of("Scheduler", "", name), "waits for", "shared" if pod.scheduler else "always")
    return Finding(f"has no node, and scheduler {name} has not looked at it", since, suspects=(scheduler,))


def _seems_unplaced(look: Look, pod: Pod) -> bool:
    """A table without a NODE column shows a pod that has a node as ContainerCreating, not Pending."""
    placed = look.view.last("scheduled", "pulling", "pulled", "started") > 0
    return pod.phase == "Pending" and not placed and not any(each.reason or each.init for each in pod.containers)


def _refused(look: Look, why: str, since: float | None) -> Finding:
    namespace, pod = look.subject.namespace, look.pod
    what, suspects = culprit(why.partition(" preemption: ")[0], namespace)
    nodes, excused = blame_nodes(look, since, [pod] if pod else [])
    if not nodes and _LOST_NODES.search(why):
        nodes = tuple(Suspect(key, "would fit on") for key in sorted(look.cluster.groups.of("NotReady"))[:10])
    if pod and re.search("PersistentVolumeClaim|volume", why):
        suspects += tuple(Suspect(key_of("PersistentVolumeClaim", namespace, c), "needs", "shared") for c in pod.claims)
    if since is not None and look.view.sign("scaling-up"):
        excused = max(excused, since + _SCALE_UP)
    return Finding(
        words.because("cannot be scheduled", what), since, why, not_before=excused, suspects=nodes + suspects
    )
