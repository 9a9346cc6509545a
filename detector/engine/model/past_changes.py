"""Adds to an object's logged changes those that its revisions and events show of the time before it was watched."""

from detector.engine.base.keys import Key, kind_of
from detector.engine.model import differences, versions
from detector.engine.model.change_log import ChangeRow, ChangeType
from detector.engine.model.changes import row_of
from detector.engine.model.cluster import Cluster
from detector.engine.model.signal_names import SignalName
from detector.observations.facts import ReplicaSet


def rows_of(cluster: Cluster, key: Key) -> list[ChangeRow]:
    """Returns an object's changes, the oldest first, with what it shows of the time before it was watched."""
    rows, known = cluster.changes(key), cluster.objects.get(key)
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
    found = differences.between_templates(before.template, after.template)
    rows = [row_of(difference, after.created or 0.0, key) for difference in found]
    for row in rows:
        row.cause = after.change_cause if after.change_cause != before.change_cause else ""
        row.chart = versions.new_chart(before.labels, after.labels)
        row.version = versions.new_version(before.labels, after.labels)
    return rows
