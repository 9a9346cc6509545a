"""Works out the rows of the table of changes, from an object's state before and after."""

from itertools import pairwise

from detector.config.values import HOUR, MINUTE
from detector.engine.base import words
from detector.engine.base.keys import Key, namespace_key
from detector.engine.model import audiences, differences, fields, occupancy, planned_maintenance, versions
from detector.engine.model.change_log import CONTROL_PLANE, KEPT_FOR, ChangeRow, ChangeType
from detector.engine.model.cluster import Cluster
from detector.engine.model.differences import Difference
from detector.engine.model.remains import remains_of
from detector.observations import facts
from detector.observations.facts import Node, State, Write
from detector.observations.tracking import Stance

# Controllers make, change and remove these all day. What a person did shows on their owners.
MADE_BY_CONTROLLERS = frozenset(
    {
        facts.Pod,
        facts.ReplicaSet,
        facts.ControllerRevision,
        facts.EndpointSlice,
        facts.VolumeAttachment,
        facts.CertificateSigningRequest,
        facts.Lease,
        facts.APIServerHealth,
    }
)
_SETTINGS = (facts.Tracked, facts.ConfigMap)  # no rule reads these, so they count only for what they apply to
_MOST_FIELDS = 6  # of one write; a new chart version can change hundreds
_LONGEST_VALUE = 300
_JUST_WRITTEN = MINUTE  # a write that is older than this is not the one that we have just seen
_SAME_WRITE = 10.0  # a controller has copied a write into the status by then, as it does a quota's limits
_NAMELESS_CLIENT = "unknown"  # the API server's name for one that gives none
_LOOK_BACK = HOUR  # for an object that rules read, and that was made just before we first saw it
_MADE_TOGETHER = 10.0  # controllers have filled a new namespace, or an owner's needs, by then
_SETTING_UP = 5 * MINUTE  # a new node gets its labels, and loses the taints that it started with
_ANNOTATED_WITHIN = 2 * MINUTE  # people and pipelines note the cause right after the change
_RIVALRY = HOUR  # GitOps tools put a field back within minutes


def changes_in(cluster: Cluster, key: Key, before: State | None, after: State, deleted: bool) -> list[ChangeRow]:
    """Returns the rows for an object's new state. Do not ask about what is `MADE_BY_CONTROLLERS`."""
    if before is not None and not deleted:
        rows = _edits(cluster, key, before, after)
    elif isinstance(after, facts.Job):  # runs come and go all day
        return []
    elif deleted:
        is_only_missing = before is None and after.partial  # a paste shows that it is not there, not that it was
        rows = [] if is_only_missing or _goes_with_another(cluster, key, after) else [_deletion(cluster, key, after)]
    else:
        rows = _at_first_sight(cluster, key, after)
    for row in rows:
        row.applied_to = audiences.of_row(cluster, row, [after] if before is None else [before, after])
        row.applier = after.applier
    return rows


def note_change_cause(cluster: Cluster, key: Key, before: State | None, after: State) -> None:
    """Gives a new change cause to the write that it is for. The annotation outlasts that, so an old one is for none."""
    if before is None or before.change_cause != after.change_cause:
        since = (after.created or 0.0) if before is None else cluster.now - _ANNOTATED_WITHIN
        cluster.change_log.add_cause(key, after.change_cause, since)


def is_whole_value(value: str) -> bool:
    """Returns whether a row's old or new value is set, and has not been cut short."""
    return value not in ("", fields.NONE) and not value.endswith(words.CUT)


def row_of(difference: Difference, time: float, key: Key) -> ChangeRow:
    return ChangeRow(
        time,
        key,
        difference.type,
        words.brief(difference.field),
        words.brief(difference.old, _LONGEST_VALUE),
        words.brief(difference.new, _LONGEST_VALUE),
        aspect=difference.aspect,
        part=difference.part,
        digests=difference.digests,
    )


def _edits(cluster: Cluster, key: Key, before: State, after: State) -> list[ChangeRow]:
    if before.partial or after.partial:
        return []
    if isinstance(after, facts.Job) and after.owner is not None:
        return []
    found = [each for each in differences.between(before, after) if not _is_setting_up(cluster, after, each)]
    # What is taken away does more harm than what is added, so that is what the limit keeps.
    kept = sorted(found, key=lambda each: each.old == fields.NONE) if len(found) > _MOST_FIELDS else found
    rows = []
    for difference in kept[:_MOST_FIELDS]:
        row = row_of(difference, cluster.now, key)
        row.writer = _writer(before, after, difference, cluster.now)
        row.created, row.owner = after.created, cluster.owner(key) or ""
        row.chart = versions.new_chart(before.labels, after.labels)
        row.version = versions.new_version(before.labels, after.labels)
        row.rival = _rival(row, cluster.change_log.of(key))
        row.fields_left_out = max(0, len(kept) - _MOST_FIELDS)
        rows.append(row)
    return rows


def _is_setting_up(cluster: Cluster, state: State, difference: Difference) -> bool:
    age = cluster.now - (state.created or 0.0)
    if isinstance(state, Node) and age < _SETTING_UP:
        is_labelled = difference.aspect == fields.LABEL and difference.old == fields.NONE
        return is_labelled or (difference.aspect == fields.TAINT and difference.new == fields.NONE)
    return (
        isinstance(state, (facts.Namespace, *_SETTINGS)) and age < _MADE_TOGETHER and difference.aspect == "annotation"
    )


def _rival(row: ChangeRow, history: list[ChangeRow]) -> str:
    """Returns the other writer, if two have taken turns at the row's field and have twice undone the write before."""
    turns = [row]
    for earlier in reversed([each for each in history if each.concerns_the_same(row)]):
        is_alternating = earlier.writer == turns[-2].writer if len(turns) > 1 else earlier.writer != row.writer
        if not is_alternating or turns[-1].time - earlier.time > _RIVALRY:
            break
        turns.append(earlier)
    undoings = sum(later.undoes(earlier) for later, earlier in pairwise(turns))
    return turns[1].writer if undoings >= 2 and row.writer else ""


def _companions(cluster: Cluster, key: Key, state: State) -> list[tuple[State, bool]]:
    """Returns the object's namespace and owner as far as they are known, each with whether it is gone."""
    keys = (namespace_key(state.namespace), cluster.owner(key) or "")
    return [(known.state, known.gone is not None) for each in keys if (known := cluster.get(each)) and known.state]


def _goes_with_another(cluster: Cluster, key: Key, state: State) -> bool:
    if not isinstance(state, _SETTINGS):
        return False
    return any(is_gone or other.deleting is not None for other, is_gone in _companions(cluster, key, state))


def _came_with_another(cluster: Cluster, key: Key, state: State, created: float) -> bool:
    """Returns whether something was provided with its namespace or owner. A restriction is news whenever it comes."""
    if audiences.tracking_of(key).stance is not Stance.PROVIDES:
        return False
    if state.writer is not None and state.writer.manager == "kube-apiserver":  # it came with the cluster
        return True
    return any(created - (other.created or 0.0) < _MADE_TOGETHER for other, _ in _companions(cluster, key, state))


def _deletion(cluster: Cluster, key: Key, state: State) -> ChangeRow:
    """Returns the row for a deletion. `old` has a workload's replicas, or says that a node was of the control plane."""
    row = ChangeRow(cluster.now, key, ChangeType.DELETED, created=state.created, owner=cluster.owner(key) or "")
    if isinstance(state, Node):
        row.planned = _was_meant_to_go(cluster, state)
        row.old = CONTROL_PLANE if cluster.is_control_plane(state.name) else ""
    elif isinstance(state, facts.Workload):
        row.old = "" if state.desired is None else str(state.desired)
        row.labels = state.template.labels if state.template else {}
    if isinstance(state, facts.Workload | facts.CronJob):
        row.remains = remains_of(state)
    return row


def _at_first_sight(cluster: Cluster, key: Key, state: State) -> list[ChangeRow]:
    """Returns the changes that a newly seen object's own timestamps show."""
    now, created, write = cluster.now, state.created, _last_write(state)
    if created is None:
        return []
    rows = []
    is_edited = write is not None and (write.time or 0.0) > created + 1  # both are in whole seconds
    if _is_new(cluster, key, state, created):
        creator = _named(write.manager) if write and not is_edited else ""
        rows.append(ChangeRow(min(created, now), key, ChangeType.CREATED, writer=creator, created=created))
    if write and write.time and is_edited and write.time > now - KEPT_FOR:
        rows.append(
            ChangeRow(min(write.time, now), key, ChangeType.EDITED, writer=_named(write.manager), created=created)
        )
    return rows


def _is_new(cluster: Cluster, key: Key, state: State, created: float) -> bool:
    if isinstance(state, _SETTINGS) and _came_with_another(cluster, key, state, created):
        return False
    # A restriction may do nothing until a pod is next made, days later.
    tracking = audiences.tracking_of(key)
    lies_in_wait = tracking.needs_restart and tracking.stance is not Stance.PROVIDES
    return created > cluster.now - (KEPT_FOR if lies_in_wait else _LOOK_BACK)


def _last_write(state: State) -> Write | None:
    """Returns the last write to what is tracked of an object. A workload's revisions tell more than that."""
    if isinstance(state, facts.Workload):
        return None
    if state.spec is not None:
        return state.spec.written
    return state.writer if isinstance(state, _SETTINGS) else None


def _was_meant_to_go(cluster: Cluster, node: Node) -> bool:
    if planned_maintenance.is_leaving(cluster, node) or planned_maintenance.is_spot(node):
        return True
    return occupancy.was_emptied(cluster, node) or planned_maintenance.is_retired(cluster, node)


def _writer(before: State, after: State, difference: Difference, now: float) -> str:
    if difference.type in (ChangeType.UPGRADED, ChangeType.DELETING):  # `managedFields` does not say who did these
        return ""
    if difference.type == ChangeType.SCALED and isinstance(after, facts.Workload):
        return _named(after.scaled_by)
    if difference.type == ChangeType.CORDONED and isinstance(after, Node):
        return _named(after.cordoned_by)
    if after.writer is None:
        return ""
    # Whoever only removes a field leaves no entry, so the newest one may be of an earlier write.
    is_new_entry = after.writer != before.writer and (after.writer.time or now) >= _time_of(before.writer)
    is_recent = (after.writer.time or now) >= now - (_JUST_WRITTEN if is_new_entry else _SAME_WRITE)
    return _named(after.writer.manager) if is_recent else ""


def _time_of(write: Write | None) -> float:
    return (write and write.time) or 0.0


def _named(manager: str) -> str:
    return "" if manager == _NAMELESS_CLIENT else manager
