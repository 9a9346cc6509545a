from collections.abc import Iterator
from itertools import islice

from detector.config.values import HOUR, MINUTE
from detector.engine.base import words
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Awaited, Finding, Wait
from detector.engine.evaluation.evidence import Evidence, evidence
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.model import planned_maintenance
from detector.engine.model.cluster import Cluster
from detector.engine.model.relations import NOT_READY_NODES
from detector.engine.model.signal_names import Mark, SignalName
from detector.observations.facts import Node

_JOINING = 20 * MINUTE  # a large image of the network plugin, or a GPU's driver, comes first
_FIRST_STATUS = 3 * MINUTE  # a condition that is set this soon after the node's creation is its first
_MANY, _AT_ONCE = 3, 10 * MINUTE  # two nodes may fail together by chance
_REPORT_STANDS = HOUR  # the event is written once; after its time to live, the recovery's may be gone as well
_OMENS = (SignalName.SYSTEM_OOM, SignalName.MEMORY_PRESSURE, SignalName.DISK_PRESSURE, SignalName.PID_PRESSURE)


@rule(
    Node,
    name="NodeNotReady",
    failure_mode=FailureMode.NODE_DOWN,
    fires="a node is not Ready for {after}; a new node gets 20m to join",
    quiet="planned churn",
    hint="a node was marked for removal and emptied, and has stopped",
    after=MINUTE,
    stock={"kubernetes": "KubeNodeNotReady"},
)
def check(context: RuleContext) -> Finding | None:
    loss = evidence(context, Node, _in_state, _in_events)
    if loss is None:
        if context.object.mark(Mark.WOKEN) is not None:
            context.remember(Mark.WOKEN, None)
        return None
    if _is_out_of_use(context, loss.since):
        return Finding("is not ready", loss.since, reason="it was marked for removal, and has no work", hint=True)
    if (woken := _woken(context)) is not None:
        loss = loss._replace(since=woken, not_before=woken + planned_maintenance.PLANNED)
    reason = "it was drained, and has not come back" if _was_drained(context) else ""
    finding = loss.finding("is not ready", reason=reason, critical=_is_one_of_many(context, loss.since))
    if until := context.excused_until(loss.since, [context.subject.name]):
        finding.wait = Wait(Awaited.NODE_RETURN, context.key, until)
    finding.remark = _last_words(context, loss.since or context.now)
    return finding


def _was_drained(context: RuleContext) -> bool:
    cordoned = context.object.mark(Mark.CORDONED)
    if cordoned is None or context.object.last(SignalName.DRAINED) < cordoned - MINUTE:
        return False
    ready = context.state.condition("Ready") if isinstance(context.state, Node) else None
    return ready is not None and (ready.since or 0.0) >= cordoned  # else it was drained because it had failed


def _last_words(context: RuleContext, failed: float) -> str:
    """Returns a sentence with the trouble that the node reported just before it failed, which is the likely reason."""
    known = context.object
    signals = [*map(known.signal, _OMENS), *(signal for _, signal in known.signals_of(SignalName.WARNING))]
    for signal in signals:
        if signal and signal.message and failed - _AT_ONCE <= signal.last <= failed + MINUTE:
            return words.sentence(f"Just before, it reported {signal.reason}: {signal.message}")
    return ""


def _is_retired(context: RuleContext) -> bool:
    return isinstance(context.state, Node) and planned_maintenance.is_retired(context.cluster, context.state)


def _was_out_of_use(context: RuleContext) -> bool:
    return context.previous is not None and context.previous.hint


def _is_out_of_use(context: RuleContext, since: float | None) -> bool:
    """Whether the node is retired, and the cluster can do without it. A much later outage is not of its making."""
    if not _is_retired(context):
        return False
    if _was_out_of_use(context) and context.now >= (since or 0.0) + planned_maintenance.PLANNED:
        return True
    return not context.too_many_nodes_are_leaving()


def _woken(context: RuleContext) -> float | None:
    """Returns when a retired node was wanted again. Its machine has yet to boot, however long it has been down."""
    if _was_out_of_use(context) and not _is_retired(context):
        context.remember(Mark.WOKEN, context.now)
        return context.now
    return context.object.mark(Mark.WOKEN)


def _in_events(context: RuleContext) -> Evidence | None:
    report = context.object.signal(SignalName.WENT_NOT_READY)
    if report is None or report.last <= context.object.last(SignalName.WENT_READY, SignalName.REMOVED):
        return None
    return Evidence("", report.last, report.reason, until=report.last + _REPORT_STANDS)


def _in_state(context: RuleContext, node: Node) -> Evidence | None:
    ready = node.condition("Ready")
    if ready is None or ready.status == "True":
        return None
    report = context.object.signal(SignalName.WENT_NOT_READY)
    # Going from False to Unknown moves the condition's time, but is no recovery.
    since = context.onset() or ready.since or (report.last if report else None)
    return Evidence(ready.message, since, not_before=_joining_until(context, node, since))


def _joining_until(context: RuleContext, node: Node, since: float | None) -> float:
    """Returns until when a new node may take to join, or zero for a node that has been Ready."""
    if node.created is None or context.object.mark(Mark.JOINED) is not None:
        return 0.0
    has_been_ready = since is not None and since >= node.created + _FIRST_STATUS
    return 0.0 if has_been_ready else node.created + _JOINING


def _is_one_of_many(context: RuleContext, since: float | None) -> bool:
    """Whether the node failed at about the same time as others, none of which is meant to be away."""
    cluster = context.cluster
    if context.previous is not None and context.previous.critical and context.was_ready_to_fire:
        return True
    if planned_maintenance.quiet_until(cluster, context.subject.name, context.now):
        return False
    # The first few that are found settle it. As a reader of them all, it would run again for each node that follows.
    with cluster.tracker.recording():
        has_company = len(list(islice(_unplanned_failures(cluster, since), _MANY))) == _MANY
    if has_company:
        context.again((since or 0.0) + context.limits.after)
    else:
        cluster.tracker.note_size(len(cluster.subset(NOT_READY_NODES)))
    return has_company


def _unplanned_failures(cluster: Cluster, near: float | None) -> Iterator[Node]:
    """Yields the nodes that failed near that time, and are neither new nor meant to be away."""
    for key in cluster.subset(NOT_READY_NODES):
        node = cluster.state(key, Node)
        if node is not None and _failed_near(node, near):
            if not planned_maintenance.quiet_until(cluster, node.name, cluster.now):
                yield node


def _failed_near(node: Node, time: float | None) -> bool:
    ready = node.condition("Ready")
    if ready is None or ready.since is None:
        return ready is not None
    if ready.since < (node.created or 0.0) + _FIRST_STATUS:
        return False
    return time is None or abs(ready.since - time) <= _AT_ONCE
