import re

from detector.config.values import MINUTE
from detector.engine.base import words
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding, Suspect
from detector.engine.base.keys import key_of, name_of
from detector.engine.evaluation.evidence import Evidence, Repeating, evidence, of_signal
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.model.relations import NOT_READY_NODES
from detector.engine.model.signal_names import Mark, SignalName
from detector.engine.rules._messages import find_culprit, first_sentence
from detector.engine.rules.pods import _node_pools, _scheduling
from detector.engine.rules.pods._pods import CONTAINER_STEPS, is_over, its_claims
from detector.engine.rules.workloads._workloads import node_left
from detector.observations.facts import Condition, Node, Pod

_SCHEDULER_LAG = 10.0  # until then a pod is not even pending
_MOST_LOST_NODES = 10  # enough to find the incident that they are in
_PLACED = (SignalName.SCHEDULED, *CONTAINER_STEPS)
_REFUSALS = (SignalName.UNSCHEDULABLE, SignalName.NO_SCALE_UP)
# The scheduler writes a repeating event only every half hour.
_IN_EVENTS = Repeating(_REFUSALS, ended_by=_PLACED, lapse=36 * MINUTE)
_LOST_NODES = re.compile(r"node\.kubernetes\.io/(unreachable|not-ready|\w+-pressure)|were not ready")
_NO_NODE_HELPS = re.compile("PersistentVolumeClaim", re.IGNORECASE)  # it is unbound or missing
_VOLUMES = re.compile("PersistentVolumeClaim|volume")


@rule(
    Pod,
    name="PodUnschedulable",
    failure_mode=FailureMode.UNSCHEDULABLE,
    fires="a pod has no node for {after}, even if no scheduler has looked at it",
    quiet="scheduling gates; a node that is on its way; a queue",
    hint="the pod is a placeholder, of negative priority",
    after=2 * MINUTE,
    stock={"kubernetes": "KubePodNotReady"},
)
def check(context: RuleContext) -> Finding | None:
    waiting = evidence(context, Pod, _in_state, _IN_EVENTS)
    if waiting is None:
        return None
    pod = context.pod
    if pod is None or pod.unscheduled or any(map(context.object.signal, _REFUSALS)):
        return _refused(context, waiting)
    return _overlooked(context, pod, waiting)


def _in_state(context: RuleContext, pod: Pod) -> Evidence | None:
    if pod.gated or is_over(pod) or _has_a_node(context, pod):
        return None
    signal = next(filter(None, map(context.object.signal, _REFUSALS)), None)
    reported = of_signal(signal) if signal else Evidence("", None)
    refusal = pod.unscheduled or Condition("PodScheduled", "Unknown")
    since = context.object.mark(Mark.UNGATED) or refusal.since or pod.created or reported.since
    return Evidence(refusal.message or reported.message, since, reported.event_reason)


def _has_a_node(context: RuleContext, pod: Pod) -> bool:
    if pod.node is not None:
        return bool(pod.node)
    # A table without a NODE column shows a pod that has a node as ContainerCreating, not Pending.
    if pod.phase != "Pending" or any(each.reason or each.init for each in pod.containers):
        return True
    return context.object.last(*_PLACED) > 0


def _overlooked(context: RuleContext, pod: Pod, waiting: Evidence) -> Finding | None:
    if waiting.since is not None and context.is_before(waiting.since + min(_SCHEDULER_LAG, context.limits.after)):
        return None
    if pod.partial:
        return waiting.finding("is pending", suspects=_only_lost_nodes(context))
    # Every pod needs the default scheduler, so one that it ignores is enough to suspect it.
    name = pod.scheduler or "kube-scheduler"
    scheduler = Suspect(key_of("Scheduler", "", name), "waits for", "shared" if pod.scheduler else "always")
    return waiting.finding(f"has no node, and scheduler {name} has not looked at it", suspects=(scheduler,))


def _only_lost_nodes(context: RuleContext) -> tuple[Suspect, ...]:
    """Returns the nodes that are not ready, if the input shows no others.

    Without a node of the control plane among them, the table may well have been filtered.
    """
    cluster = context.cluster
    lost = cluster.subset(NOT_READY_NODES)
    if not any(cluster.is_control_plane(name_of(key)) for key in lost) or len(lost) < len(cluster.all(Node)):
        return ()
    return tuple(Suspect(key, "seems to wait for") for key in sorted(lost)[:_MOST_LOST_NODES])


def _refused(context: RuleContext, refusal: Evidence) -> Finding:
    # The first sentence counts the nodes. What follows is each plugin's word on why it could not make room.
    why = first_sentence(refusal.message) if refusal.message.startswith("0/") else refusal.message
    culprit = find_culprit(why, context.subject.namespace)
    suspects = culprit.suspects
    nodes = node_left(context, refusal.since)
    if not nodes and _LOST_NODES.search(why):
        lost = sorted(context.cluster.subset(NOT_READY_NODES))[:_MOST_LOST_NODES]
        nodes = tuple(Suspect(key, "would fit on") for key in lost)
    if _VOLUMES.search(why):
        suspects += its_claims(context)
    pools = _node_pools.Pools((), "") if _NO_NODE_HELPS.search(why) else _node_pools.pools_of(context)

    finding = refusal._replace(message=why).finding("cannot be scheduled", suspects=nodes + suspects + pools.suspects)
    finding, previous = culprit.explain(finding), context.previous
    if pools.remark and not (why and why in pools.remark):  # the quote may be the autoscaler's already
        finding.remark, finding.summary_suffices = pools.remark, False
    if previous and why and previous.quote == why:
        # The scheduler says what it said before. Reading the nodes again would run this for every pod when one changes.
        finding.reason, finding.gist = previous.reason, previous.gist
    else:
        diagnosis = _scheduling.diagnosis(context, why)
        finding.reason = words.clauses(finding.reason, diagnosis.clause)
        if diagnosis.says_it_all:
            finding.gist = ""
    return finding
