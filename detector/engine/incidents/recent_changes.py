"""Which changes may have caused an incident."""

from collections.abc import Iterator, Sequence

from detector.config.values import HOUR, MINUTE
from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base import effects, words
from detector.engine.base.failure_modes import FailureMode as Mode
from detector.engine.base.keys import Key, key_of, kind_of, node_key
from detector.engine.model import differences
from detector.engine.model.change_log import ChangeRow, ChangeType
from detector.engine.model.cluster import Cluster
from detector.engine.model.relations import CONFIG_MAP
from detector.engine.model.signal_names import SignalName
from detector.engine.output import Change
from detector.engine.text.changes import as_change
from detector.observations.facts import ClusterVersion, Node, ReplicaSet

LOOK_BACK = HOUR
_CLOCKS_DIFFER = MINUTE  # so a change may seem to come just after its effect
_JUST_CREATED = 5 * MINUTE  # an object that worked for longer than this did not fail because it is new
_MOST = 4
_READS_SETTINGS = effects.UNWELL | effects.GENERIC | {Mode.CANNOT_START, Mode.NO_VOLUME}
NEEDS_ROOM = frozenset({Mode.UNSCHEDULABLE, Mode.PODS_REFUSED, Mode.PREEMPTING})
_OF_THE_PLATFORM = effects.CANNOT_RUN | {Mode.OTHER, Mode.NO_LEADER, Mode.API_SERVER_FAILING, Mode.NOT_ANSWERING}


def changes_before(
    scene: AlertIndex, root: Key, alerts: Sequence[AlertState], began: float | None
) -> tuple[Change, ...]:
    """The likeliest first: those of the root, then of what it reads, of its first symptoms, and of the cluster."""
    cluster, lead = scene.cluster, alerts[0]
    troubles = {scene.trouble(alert) for alert in alerts}
    rows: list[ChangeRow] = []
    for key in dict.fromkeys(_places(scene, root, alerts, troubles)):
        rows += _last_write(cluster, key, troubles, key == root, began)
    if not lead.hint:
        rows += _upgrade_under_way(cluster, *window(cluster, began))
    return tuple(map(as_change, rows[:_MOST]))


def window(cluster: Cluster, began: float | None) -> tuple[float, float]:
    """Returns the earliest and the latest time of a change that may have caused trouble which began then."""
    if began is None:
        return cluster.now - LOOK_BACK, cluster.now
    return began - LOOK_BACK, began + _CLOCKS_DIFFER


def last_write_before(scene: AlertIndex, alert: AlertState) -> list[ChangeRow]:
    """Returns the rows of the last write to the alert's own subject that may have caused it."""
    return _last_write(scene.cluster, alert.subject, {scene.trouble(alert)}, False, alert.since)


def _last_write(cluster: Cluster, key: Key, troubles: set[Mode], is_root: bool, began: float | None) -> list[ChangeRow]:
    start, end = window(cluster, began)
    known = [row for row in rows_of(cluster, key) if start <= row.time <= end]
    relevant = [row for row in known if _can_matter(row, troubles, is_root, end)]
    return [row for row in relevant if row.time == relevant[-1].time]


def _places(scene: AlertIndex, root: Key, alerts: Sequence[AlertState], troubles: set[Mode]) -> Iterator[Key]:
    yield root
    lead = alerts[0]
    if troubles & _READS_SETTINGS and lead.subject == root:
        yield from CONFIG_MAP.follow(scene, root)
    if lead.subject != root or kind_of(root) == "Cluster":  # the root has no alert, or is that of many objects
        for alert in alerts[:_MOST]:
            yield alert.subject
            yield from alert.objects[:_MOST] if scene.trouble(alert) is Mode.REMOVED else ()
    if Mode.UNSCHEDULABLE in troubles and any("unschedulable" in alert.detail for alert in alerts):
        yield from (node_key(node.name) for node in scene.cluster.all(Node) if node.cordoned)
    if troubles & _OF_THE_PLATFORM or kind_of(root) == "Node":
        yield scene.cluster.key


def _can_matter(row: ChangeRow, troubles: set[Mode], is_root: bool, end: float) -> bool:
    if row.type == ChangeType.CREATED:
        if troubles == {Mode.STUCK_TERMINATING}:  # what cannot be deleted does not fail because it is new
            return False
        return row.time >= end - _CLOCKS_DIFFER - _JUST_CREATED
    if row.type == ChangeType.SCALED:
        from_or_to_zero = "0" in (row.old, row.new)
        return from_or_to_zero or bool(troubles & NEEDS_ROOM) or troubles == {Mode.OTHER}
    if row.type == ChangeType.CORDONED and is_root:
        return Mode.DRAIN_STUCK in troubles
    return True


def rows_of(cluster: Cluster, key: Key) -> list[ChangeRow]:
    """With what the objects themselves show of the time before we watched them. The oldest first."""
    rows, known = cluster.change_log.of(key), cluster.objects.get(key)
    more: list[ChangeRow] = []
    if not any(row.type == ChangeType.ROLLOUT for row in rows):
        more = _rollout_by_replica_sets(cluster, key)
        if not more and known is not None and (revision := known.signal(SignalName.REVISION)):
            more = [ChangeRow(revision.last, key, ChangeType.ROLLOUT, new=revision.message)]
    if known is not None and kind_of(key) == "Node" and (reboot := known.signal(SignalName.CHANGE)):
        more.append(ChangeRow(reboot.last, key, ChangeType.REBOOTED))
    return sorted([*rows, *more], key=lambda row: row.time) if more else rows


def _rollout_by_replica_sets(cluster: Cluster, key: Key) -> list[ChangeRow]:
    if kind_of(key) != "Deployment":
        return []
    revisions = sorted(cluster.owned(key, ReplicaSet), key=lambda each: (each.revision or 0, each.created or 0.0))
    if len(revisions) < 2 or revisions[-1].created is None:
        return []
    before, after = revisions[-2:]
    return [
        ChangeRow(after.created or 0.0, key, each.type, each.field, words.brief(each.old), words.brief(each.new))
        for each in differences.between_templates(before.template, after.template)
    ]


def _upgrade_under_way(cluster: Cluster, start: float, end: float) -> list[ChangeRow]:
    version = cluster.version
    if version is None or not version.history:
        return []
    latest, earlier = version.history[0], version.history[1:]
    if latest.started is None or latest.started > end or (latest.finished or end) < start:
        return []
    key, old = key_of(ClusterVersion.kind, "", version.name), earlier[0].version if earlier else ""
    return [ChangeRow(latest.started, key, ChangeType.UPGRADED, "version", old, latest.version)]


def in_words(changes: Sequence[Change], began: float | None) -> str:
    if not changes:
        return "No change is known in the hour before."
    return " ".join(f"{change.text.removesuffix('.')}, {_when(change.time, began)}." for change in changes)


def _when(time: float, began: float | None) -> str:
    if began is None or began - time < 1:
        return f"at {words.moment(time)}"
    return f"at {words.moment(time)}, {words.lasting(began - time)} before the trouble began"
