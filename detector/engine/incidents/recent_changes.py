"""Finds the changes that may have caused an incident."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from detector.config.values import HOUR, MINUTE
from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base import effects
from detector.engine.base.failure_modes import FailureMode as Mode
from detector.engine.base.keys import Key, key_of, kind_of
from detector.engine.causes.assessment import Assessment
from detector.engine.causes.diagnosis import Write
from detector.engine.causes.links import CONFIG_MAP
from detector.engine.causes.timing import CLOCKS_DIFFER
from detector.engine.incidents.open_incident import OpenIncident
from detector.engine.model.change_log import ChangeRow, ChangeType
from detector.engine.model.cluster import Cluster
from detector.engine.model.past_changes import rows_of as rows_of
from detector.observations.facts import ClusterVersion, Node

LOOK_BACK = HOUR
_JUST_CREATED = 5 * MINUTE  # an object that worked for longer than this did not fail because it is new
_MOST = 4
_REMOVALS = (ChangeType.DELETED, ChangeType.DELETING, ChangeType.SCALED)
_READS_SETTINGS = effects.UNWELL | effects.GENERIC | {Mode.CANNOT_START, Mode.NO_VOLUME}
NEEDS_ROOM = frozenset({Mode.UNSCHEDULABLE, Mode.PODS_REFUSED, Mode.PREEMPTING})
_OF_THE_PLATFORM = effects.CANNOT_RUN | {Mode.OTHER, Mode.NO_LEADER, Mode.API_SERVER_FAILING, Mode.NOT_ANSWERING}


def of_incident(
    index: AlertIndex, assessment: Assessment, root: Key, alerts: Sequence[AlertState], began: float | None
) -> tuple[tuple[ChangeRow, ...], int]:
    """Returns the blamed changes, the possible ones and then others nearby; and how many are blamed."""
    cluster = index.cluster
    blamed = [row for write in assessment.blamed for row in rows_of_write(cluster, write)][:_MOST]
    possible = [row for each in assessment.ranked if each.write for row in rows_of_write(cluster, each.write)]
    rows = list(blamed)
    for row in (*possible, *_changes_before(index, root, alerts, began)):
        if row not in rows:
            rows.append(row)
    return tuple(rows[: max(_MOST, len(blamed) + 1)]), len(blamed)


def left_out(index: AlertIndex, incident: OpenIncident, alerts: Sequence[AlertState]) -> int:
    """Returns how many of the blamed changes, or of the removals that its alerts count, the incident does not list."""
    if not incident.changes:
        return 0
    writes = incident.inquiry.assessment.blamed if incident.inquiry else ()
    blamed = sum(len(rows_of_write(index.cluster, write)) for write in writes)
    waves = (alert for alert in alerts if alert.affected > 1 and index.failure_mode(alert) is Mode.REMOVED)
    removed = max((alert.affected for alert in waves), default=0)
    listed = {row.key for row in incident.changes if row.type in _REMOVALS}
    return max(0, blamed - incident.blamed, removed - len(listed))


def with_rival(cluster: Cluster, row: ChangeRow) -> ChangeRow:
    """Returns the row with the writer that has since kept undoing it, which no one could know at the first write."""
    later = (each for each in cluster.change_log.of(row.key) if each.time > row.time and each.concerns_the_same(row))
    rival = next((each.rival for each in later if each.rival and each.writer == row.writer), "")
    return replace(row, rival=rival) if rival and not row.rival else row


def rows_of_write(cluster: Cluster, write: Write) -> list[ChangeRow]:
    return [row for row in rows_of(cluster, write.key) if row.time == write.time]


def _changes_before(
    index: AlertIndex, root: Key, alerts: Sequence[AlertState], began: float | None
) -> tuple[ChangeRow, ...]:
    """Returns the changes to the root, then to what it reads, to its first symptoms, and to the cluster."""
    cluster, lead = index.cluster, alerts[0]
    modes = {index.failure_mode(alert) for alert in alerts}
    rows: list[ChangeRow] = []
    seen: set[Key] = set()
    for key in _places(index, root, alerts, modes):
        if key not in seen:
            seen.add(key)
            rows += _last_write(cluster, key, modes, key == root, began)
        if len(rows) >= _MOST:  # a drain may have cordoned every node
            break
    if not lead.hint:
        rows += _upgrade_under_way(cluster, *window(cluster, began))
    return tuple(rows[:_MOST])


def window(cluster: Cluster, began: float | None) -> tuple[float, float]:
    """Returns the earliest and the latest time of a change that may have caused trouble which began then."""
    if began is None:
        return cluster.now - LOOK_BACK, cluster.now
    return began - LOOK_BACK, began + CLOCKS_DIFFER


def last_write_before(index: AlertIndex, alert: AlertState) -> list[ChangeRow]:
    """Returns the rows of the last write to the alert's own subject that may have caused it."""
    return _last_write(index.cluster, alert.subject, {index.failure_mode(alert)}, False, alert.since)


def _last_write(cluster: Cluster, key: Key, modes: set[Mode], is_root: bool, began: float | None) -> list[ChangeRow]:
    start, end = window(cluster, began)
    known = [row for row in rows_of(cluster, key) if start <= row.time <= end]
    relevant = [row for row in known if _can_matter(row, modes, is_root, end)]
    return [row for row in relevant if row.time == relevant[-1].time]


def _places(index: AlertIndex, root: Key, alerts: Sequence[AlertState], modes: set[Mode]) -> Iterator[Key]:
    yield root
    lead = alerts[0]
    if modes & _READS_SETTINGS and lead.subject == root:
        yield from CONFIG_MAP.follow(index, root)
    if lead.subject != root or kind_of(root) == "Cluster":  # the root has no alert, or is that of many objects
        for alert in alerts[:_MOST]:
            yield alert.subject
            yield from alert.objects[:_MOST] if index.failure_mode(alert) is Mode.REMOVED else ()
    if Mode.UNSCHEDULABLE in modes and any("unschedulable" in alert.finding.quote for alert in alerts):
        yield from _cordoned_nodes(index.cluster)
    if modes & _OF_THE_PLATFORM or kind_of(root) == "Node":
        yield index.cluster.key


def _cordoned_nodes(cluster: Cluster) -> Iterator[Key]:
    for key in cluster.keys_of_kind(Node.kind, ""):
        if (node := cluster.state(key, Node)) and node.cordoned:
            yield key


def _can_matter(row: ChangeRow, modes: set[Mode], is_root: bool, end: float) -> bool:
    if row.type == ChangeType.CREATED:
        if modes == {Mode.STUCK_TERMINATING}:  # what cannot be deleted does not fail because it is new
            return False
        return row.time >= end - CLOCKS_DIFFER - _JUST_CREATED
    if row.type == ChangeType.SCALED:
        from_or_to_zero = "0" in (row.old, row.new)
        return from_or_to_zero or bool(modes & NEEDS_ROOM) or modes == {Mode.OTHER}
    if row.type == ChangeType.CORDONED and is_root:
        return Mode.DRAIN_STUCK in modes
    return True


def _upgrade_under_way(cluster: Cluster, start: float, end: float) -> list[ChangeRow]:
    version = cluster.version
    if version is None or not version.history:
        return []
    latest, earlier = version.history[0], version.history[1:]
    if latest.started is None or latest.started > end or (latest.finished or end) < start:
        return []
    key, old = key_of(ClusterVersion.kind, "", version.name), earlier[0].version if earlier else ""
    return [ChangeRow(latest.started, key, ChangeType.UPGRADED, "version", old, latest.version)]
