from itertools import islice

from detector.config.values import HOUR, MINUTE
from detector.engine import words
from detector.engine.cluster import planned_maintenance
from detector.engine.evaluation.findings import Finding, Suspect
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.graph.relations import NOT_READY_NODES
from detector.engine.keys import key_of
from detector.engine.troubles import Trouble
from detector.observations.facts import Node

_JOINING = 20 * MINUTE
_MANY, _AT_ONCE = 3, 10 * MINUTE
_ZONE = "topology.kubernetes.io/zone"


@rule(
    Node,
    name="NodeNotReady",
    trouble=Trouble.NODE_DOWN,
    fires="a node is not Ready for {after}; a new node gets 20m to join",
    quiet="planned churn",
    after=MINUTE,
    stock={"kubernetes": "KubeNodeNotReady"},
)
def check(context: RuleContext) -> Finding | None:
    node, view, name = context.state, context.object, context.subject.name
    if not isinstance(node, Node):
        signal = view.signal("went-not-ready")
        if signal is None or signal.last <= view.last("went-ready", "removed"):
            return None
        return Finding(
            "is not ready", signal.last, until=signal.last + HOUR, not_before=context.excused_until(signal.last, [name])
        )
    ready = node.condition("Ready")
    if ready is None or ready.status == "True":
        return None
    # Going from False to Unknown moves the condition's time, but is no recovery.
    since = (
        (context.previous and context.previous.since) or ready.since or max(0.0, view.last("went-not-ready")) or None
    )
    excused = context.excused_until(since, [name])
    if (
        node.created
        and view.mark("joined") is None
        and (since or view.first_seen) < node.created + (3 * MINUTE if since else _JOINING)
    ):
        excused = max(excused, node.created + _JOINING)
    finding = Finding(words.because("is not ready", ready.message), since, ready.message, not_before=excused)
    zone = (node.labels or {}).get(_ZONE)
    finding.critical = _failed_together(context, since)
    if zone and finding.critical and _failed_together(context, since, zone):
        finding.suspects = (Suspect(key_of("Zone", "", zone), "failed with other nodes of", "always"),)
    return finding


def _failed_together(context: RuleContext, since: float | None, zone: str | None = None) -> bool:
    def counts(key: str) -> bool:
        node = context.cluster.state(key, Node)
        ready = node.condition("Ready") if node else None
        if node is None or ready is None or (zone and (node.labels or {}).get(_ZONE) != zone):
            return False
        at_once = since is None or ready.since is None or abs(ready.since - since) <= _AT_ONCE
        joining = (
            node.created is not None and (ready.since or 0) - node.created < 3 * MINUTE and ready.since is not None
        )
        return at_once and not joining and not planned_maintenance.quiet_until(context.cluster, node.name, context.now)

    return len(list(islice(filter(counts, context.cluster.subset(NOT_READY_NODES)), _MANY))) == _MANY
