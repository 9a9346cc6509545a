from collections.abc import Iterator
from itertools import islice

from detector.config.values import HOUR, MINUTE
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding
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


@rule(
    Node,
    name="NodeNotReady",
    failure_mode=FailureMode.NODE_DOWN,
    fires="a node is not Ready for {after}; a new node gets 20m to join",
    quiet="planned churn",
    after=MINUTE,
    stock={"kubernetes": "KubeNodeNotReady"},
)
def check(context: RuleContext) -> Finding | None:
    loss = evidence(context, Node, _in_state, _in_events)
    if loss is None:
        return None
    # Once it is known to be one of many, each further node need not have it evaluated again.
    was_one_of_many = context.previous is not None and context.previous.critical and context.was_ready_to_fire
    return loss.finding(
        "is not ready",
        excused_until=context.excused_until(loss.since, [context.subject.name]),
        critical=was_one_of_many or _failed_together(context, loss.since),
    )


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


def _failed_together(context: RuleContext, since: float | None) -> bool:
    # In a large outage the latest few settle it for a node that has just failed, without a look at the others' plans.
    return any(_many_are_near(context.shared(_unplanned_failures, most), since) for most in (_MANY, None))


def _many_are_near(failures: list[float | None], since: float | None) -> bool:
    near = (failed for failed in failures if since is None or failed is None or abs(failed - since) <= _AT_ONCE)
    return len(list(islice(near, _MANY))) == _MANY


def _unplanned_failures(cluster: Cluster, most: int | None) -> list[float | None]:
    """Returns when nodes failed that are not meant to be away, the latest first."""
    failures = sorted(_failures(cluster), key=lambda each: (-(each[0] or 0.0), each[1]))
    unplanned = (since for since, name in failures if not planned_maintenance.quiet_until(cluster, name, cluster.now))
    return list(islice(unplanned, most))


def _failures(cluster: Cluster) -> Iterator[tuple[float | None, str]]:
    """Yields the time and the name of each node that is not ready, and is not new."""
    for key in cluster.subset(NOT_READY_NODES):
        node = cluster.state(key, Node)
        ready = node.condition("Ready") if node else None
        if node is None or ready is None:
            continue
        if ready.since is None or ready.since >= (node.created or 0) + _FIRST_STATUS:
            yield ready.since, node.name
