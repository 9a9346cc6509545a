from detector.config.values import DAY, HOUR, MINUTE
from detector.engine.base import words
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding
from detector.engine.base.keys import kind_of, name_of
from detector.engine.evaluation.rule import CLUSTER, RuleContext, rule
from detector.engine.model.change_log import CONTROL_PLANE, ChangeRow, ChangeType
from detector.engine.model.cluster import Cluster
from detector.observations.facts import Node

_SHARE = 1 / 3
_WHILE_SHORT = HOUR  # the alert lasts so long if no others take their place; by then the smaller size is meant
_TO_REPLACE = 30 * MINUTE
_MADE_AHEAD = 2 * HOUR  # a rolling replacement adds the new node before it removes the old one
_SAME_BATCH = 10 * MINUTE  # nodes made this close together are peers, and neither replaces the other
_TAKEN_AS_MEANT = DAY  # the control plane has been made smaller
_SHOW = words.kubectl("get", "nodes", "-o", "wide")


@rule(
    CLUSTER,
    name="NodesRemoved",
    failure_mode=FailureMode.REMOVED,
    fires="a third of the nodes, and at least {count}, are deleted within {window}, neither drained nor replaced; "
    "or a control-plane node is gone for 30m and not replaced",
    quiet="nodes that were cordoned, tainted for removal or emptied first, as one that is made for a single pod is; "
    "a rolling replacement; spot nodes",
    severity="critical",
    count=3,
    window=10 * MINUTE,
    needs=(Node,),
)
def check(context: RuleContext) -> Finding | None:
    deletions = context.cluster.changes_of_type(ChangeType.DELETED, context.now - _TAKEN_AS_MEANT - _MADE_AHEAD)
    deletions = [row for row in deletions if kind_of(row.key) == "Node"]
    if not deletions:
        return None
    return _many(context, deletions) or _control_plane(context, deletions)


def _many(context: RuleContext, deletions: list[ChangeRow]) -> Finding | None:
    cluster, window = context.cluster, context.limits.window
    recent = [row for row in deletions if row.time > context.now - _WHILE_SHORT - window]
    unplanned = [row for row in recent if not row.planned and cluster.state(row.key, Node) is None]
    if len(unplanned) < context.limits.count:
        return None
    burst = _fullest_window(unplanned, window)
    total = _nodes_at(cluster, burst[0].time, recent)
    lost = len(burst) - _replacements(cluster, burst[0].time - window, recent)
    is_known = context.previous is not None and context.previous.since == burst[0].time
    if lost < (1 if is_known else max(context.limits.count, _SHARE * total)):
        return None
    names = words.listed(name_of(row.key) for row in burst)
    return Finding(
        f"has had {len(burst)} of its {total} nodes deleted",
        burst[0].time,
        reason=f"nothing drained {names} first",
        next_step=_SHOW,
        until=burst[0].time + _WHILE_SHORT,
        objects=tuple(row.key for row in burst),
    )


def _replacements(cluster: Cluster, since: float, deletions: list[ChangeRow]) -> int:
    """Counts the nodes that have joined since then, less those that stand in for a node that was meant to go."""
    deleted = {name_of(row.key) for row in deletions}
    joined = [node for node in cluster.all(Node) if (node.created or 0.0) >= since and node.name not in deleted]
    meant = [row for row in deletions if row.planned and row.time >= since > (row.created or 0.0)]
    return max(0, len(joined) - len(meant))


def _fullest_window(rows: list[ChangeRow], window: float) -> list[ChangeRow]:
    start, fullest = 0, range(0)
    for end, row in enumerate(rows):
        while row.time - rows[start].time > window:
            start += 1
        fullest = max(range(start, end + 1), fullest, key=len)
    return rows[fullest.start : fullest.stop]


def _nodes_at(cluster: Cluster, time: float, deletions: list[ChangeRow]) -> int:
    """Returns how many nodes there were just before that time."""
    remaining = [node for node in cluster.all(Node) if (node.created or 0.0) < time]
    deleted = [row for row in deletions if row.time >= time > (row.created or 0.0)]
    return len(remaining) + len(deleted)


def _control_plane(context: RuleContext, deletions: list[ChangeRow]) -> Finding | None:
    cluster = context.cluster
    departures = [row for row in deletions if row.old == CONTROL_PLANE]
    if not departures:
        return None
    present = [node.created for node in cluster.all(Node) if cluster.is_control_plane(node.name)]
    arrivals = sorted(filter(None, (*present, *(row.created for row in departures))))
    for departure in departures:
        replacement = next((arrival for arrival in arrivals if _may_replace(arrival, departure)), None)
        if replacement is not None:
            arrivals.remove(replacement)
        elif context.now < departure.time + _TAKEN_AS_MEANT:
            return Finding(
                f"has lost control-plane node {name_of(departure.key)}, and nothing has replaced it",
                departure.time,
                remark=f"It has {words.counted(len(present), 'control-plane node')} left.",
                next_step=_SHOW,
                until=departure.time + _TAKEN_AS_MEANT,
                not_before=departure.time + _TO_REPLACE,
                objects=(departure.key,),
            )
    return None


def _may_replace(arrival: float, departure: ChangeRow) -> bool:
    if arrival >= int(departure.time):  # an object's own times are in whole seconds
        return True
    return arrival > max(departure.time - _MADE_AHEAD, (departure.created or 0.0) + _SAME_BATCH)
