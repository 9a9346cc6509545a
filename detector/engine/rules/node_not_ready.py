from itertools import islice

from detector.config.values import HOUR, MINUTE
from detector.engine import words
from detector.engine.cluster import churn
from detector.engine.findings import Finding, Suspect
from detector.engine.keys import key_of
from detector.engine.rule import RECHECK, Look, rule
from detector.observations.facts import Node

_JOINING = 20 * MINUTE
_MANY, _AT_ONCE = 3, 10 * MINUTE
_ZONE = "topology.kubernetes.io/zone"


@rule(
    "Node",
    name="NodeNotReady",
    fires="a node is not Ready for {after}; a new node gets 20m to join",
    quiet="planned churn",
    after=MINUTE,
    stock={"kubernetes": "KubeNodeNotReady"},
)
def check(look: Look) -> Finding | None:
    node, view, name = look.state, look.view, look.subject.name
    if not isinstance(node, Node):
        sign = view.sign("went-not-ready")
        if sign is None or sign.last <= view.last("went-ready", "removed"):
            return None
        return Finding(
            "is not ready", sign.last, until=sign.last + HOUR, not_before=look.excused_until(sign.last, [name])
        )
    ready = node.condition("Ready")
    if ready is None or ready.status == "True":
        return None
    # Going from False to Unknown moves the condition's time, but is no recovery.
    since = (look.previous and look.previous.since) or ready.since or max(0.0, view.last("went-not-ready")) or None
    excused = look.excused_until(since, [name])
    if (
        node.created
        and view.mark("joined") is None
        and (since or view.met) < node.created + (3 * MINUTE if since else _JOINING)
    ):
        excused = max(excused, node.created + _JOINING)
    finding = Finding(words.because("is not ready", ready.message), since, ready.message, not_before=excused)
    zone = (node.labels or {}).get(_ZONE)
    finding.critical = _failed_together(look, since)
    if zone and finding.critical and _failed_together(look, since, zone):
        finding.suspects = (Suspect(key_of("Zone", "", zone), "failed with other nodes of", "always"),)
    elif since is not None and look.now < since + _AT_ONCE:
        look.again(look.now + RECHECK)
    return finding


def _failed_together(look: Look, since: float | None, zone: str | None = None) -> bool:
    def counts(key: str) -> bool:
        node = look.cluster.state(key, Node)
        ready = node.condition("Ready") if node else None
        if node is None or ready is None or (zone and (node.labels or {}).get(_ZONE) != zone):
            return False
        at_once = since is None or ready.since is None or abs(ready.since - since) <= _AT_ONCE
        joining = (
            node.created is not None and (ready.since or 0) - node.created < 3 * MINUTE and ready.since is not None
        )
        return at_once and not joining and not churn.quiet_until(look.cluster, node.name, look.now)

    return len(list(islice(filter(counts, look.cluster.groups.of("NotReady")), _MANY))) == _MANY
