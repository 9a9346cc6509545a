"""Works out the rows of the table of changes, from an object's state before and after."""

from detector.config.values import HOUR, MINUTE
from detector.engine.base import words
from detector.engine.base.keys import Key
from detector.engine.model import differences, planned_maintenance
from detector.engine.model.change_log import CONTROL_PLANE, ChangeRow, ChangeType
from detector.engine.model.cluster import Cluster
from detector.engine.model.differences import Difference
from detector.observations import facts
from detector.observations.facts import Node, State

# Controllers make, change and remove these all day. What a person did shows on their owners.
_MADE_BY_CONTROLLERS = (
    facts.Pod,
    facts.ReplicaSet,
    facts.ControllerRevision,
    facts.Job,
    facts.EndpointSlice,
    facts.VolumeAttachment,
    facts.CertificateSigningRequest,
    facts.Lease,
    facts.APIServerHealth,
)
_MOST_FIELDS = 6  # of one write; a new chart version can change hundreds
_LONGEST_VALUE = 300
_JUST_WRITTEN = MINUTE  # a write that is older than this is not the one that we have just seen
_NAMELESS_CLIENT = "unknown"  # the API server's name for one that gives none
_LOOK_BACK = HOUR  # for what was done just before we first saw an object


def changes_in(cluster: Cluster, key: Key, before: State | None, after: State, deleted: bool) -> list[ChangeRow]:
    if isinstance(after, _MADE_BY_CONTROLLERS):
        return []
    now = cluster.now
    if deleted:
        is_only_missing = before is None and after.partial  # a paste shows that it is not there, not that it was
        return [] if is_only_missing else [_deletion(cluster, key, after)]
    if before is None:
        return _at_first_sight(cluster, key, after)
    if before.partial or after.partial:
        return []
    if isinstance(before, facts.CustomResource) and isinstance(after, facts.CustomResource):
        if before.revision and after.revision and before.revision != after.revision:
            return [ChangeRow(now, key, ChangeType.UPGRADED, "revision", before.revision, after.revision)]
    return [
        ChangeRow(
            now,
            key,
            difference.type,
            words.brief(difference.field),
            words.brief(difference.old, _LONGEST_VALUE),
            words.brief(difference.new, _LONGEST_VALUE),
            _writer(after, difference, now),
            after.created,
            cluster.owner(key) or "",
        )
        for difference in differences.between(before, after)[:_MOST_FIELDS]
    ]


def is_whole_value(value: str) -> bool:
    """Returns whether a row's old or new value is set, and has not been cut short."""
    return value not in ("", differences.NONE) and not value.endswith(words.CUT)


def _deletion(cluster: Cluster, key: Key, state: State) -> ChangeRow:
    """Returns the row for a deletion. `old` has a workload's replicas, or says that a node was of the control plane."""
    row = ChangeRow(cluster.now, key, ChangeType.DELETED, created=state.created, owner=cluster.owner(key) or "")
    if isinstance(state, Node):
        row.planned = _was_meant_to_go(cluster, state)
        row.old = CONTROL_PLANE if cluster.is_control_plane(state.name) else ""
    elif isinstance(state, facts.Workload):
        row.old = "" if state.desired is None else str(state.desired)
        row.labels = state.template.labels if state.template else {}
    return row


def _at_first_sight(cluster: Cluster, key: Key, state: State) -> list[ChangeRow]:
    """Returns the recent changes that a newly seen object's own timestamps show."""
    recently, write = cluster.now - _LOOK_BACK, state.writer
    if state.created is None:
        return []
    rows = []
    if state.created > recently and not isinstance(state, facts.ConfigMap):
        rows.append(ChangeRow(min(state.created, cluster.now), key, ChangeType.CREATED, created=state.created))
    if isinstance(state, facts.ConfigMap) and write and write.time and write.time > max(recently, state.created):
        time = min(write.time, cluster.now)
        rows.append(ChangeRow(time, key, ChangeType.EDITED, writer=write.manager, created=state.created))
    return rows


def _was_meant_to_go(cluster: Cluster, node: Node) -> bool:
    return planned_maintenance.is_leaving(cluster, node) or planned_maintenance.is_spot(node)


def _writer(state: State, difference: Difference, now: float) -> str:
    if difference.type in (ChangeType.UPGRADED, ChangeType.DELETING):  # `managedFields` does not say who did these
        return ""
    if difference.type == ChangeType.SCALED and isinstance(state, facts.Workload):
        manager = state.scaled_by
    elif isinstance(state, Node):
        manager = state.cordoned_by
    elif state.writer is not None and (state.writer.time or now) >= now - _JUST_WRITTEN:
        manager = state.writer.manager
    else:
        return ""
    return "" if manager == _NAMELESS_CLIENT else manager
