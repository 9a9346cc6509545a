"""Roots that have no alert of their own: what has been removed, and what several alerts' evidence names."""

from typing import NamedTuple

from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Suspect
from detector.engine.base.keys import Key, kind_of, name_of, namespace_of, node_key
from detector.engine.causes.diagnosis import Basis, Cause, Diagnosis, Write
from detector.engine.causes.timing import AT_ONCE, LONG_AGO, TOGETHER, Onset
from detector.engine.learners.wordings import Wording, are_alike, wording_of
from detector.engine.model import displacement, fields
from detector.engine.model.change_log import ChangeRow, ChangeType
from detector.observations.facts import Deployment, Object, StatefulSet

_ENOUGH_TO_TELL = 50  # of the alerts that share a suspect


class Removal(NamedTuple):
    onset: Onset
    cause: Cause
    alerts: list[AlertState]  # on a mass removal that it was part of


def removal(index: AlertIndex, key: Key) -> Removal | None:
    """Returns the object's removal, if it has been deleted or is a workload at zero replicas."""
    cluster = index.cluster
    state, rows = cluster.state(key, Object), cluster.change_log.of(key)
    if state is None:
        basis, row = Basis.DELETED, _last(rows, ChangeType.DELETED)
        if row is None or row.planned:
            return None
    elif isinstance(state, Deployment | StatefulSet) and state.desired == 0:
        basis, row = Basis.SCALED_TO_ZERO, _last(rows, ChangeType.SCALED)
    else:
        return None
    if row is None:  # it was found so
        found = cluster.objects.rows[key].first_seen
        return Removal(Onset(key, FailureMode.REMOVED, None, found), Cause(key, found, basis=basis), [])
    alerts = [alert for alert in index.alerts_with(FailureMode.REMOVED) if _was_part_of(alert, row)]
    cause = Cause(key, row.time, basis=basis, write=Write(key, row.time))
    return Removal(Onset(key, FailureMode.REMOVED, row.time, row.time), cause, alerts)


def node_taken_away(index: AlertIndex, alert: AlertState) -> Diagnosis | None:
    """Returns the node that was removed on purpose from under pods which have found no other."""
    cluster = index.cluster
    left = displacement.node_left(cluster, alert.subject, alert.began)
    if left is None or index.failure_mode(alert) is not FailureMode.UNSCHEDULABLE:
        return None
    node = node_key(left)
    rows = cluster.changes(node)
    deletion = _last(rows, ChangeType.DELETED)
    if deletion is None or not deletion.planned or not cluster.is_missing(node):
        return None
    was_closed = any(row.type == ChangeType.CORDONED or row.aspect == fields.TAINT for row in rows)
    basis = Basis.DRAINED if was_closed else Basis.DELETED
    return Diagnosis.at(node, "lost pods from", Cause(node, alert.began, basis=basis, write=Write(node, deletion.time)))


def _last(rows: list[ChangeRow], type: ChangeType) -> ChangeRow | None:
    return next((row for row in reversed(rows) if row.type == type), None)


def _was_part_of(alert: AlertState, removal: ChangeRow) -> bool:
    if alert.affected <= len(alert.objects):
        return removal.key in alert.objects
    # It names only some of them.
    is_of_its_kind = any(kind_of(each) == kind_of(removal.key) for each in alert.objects)
    return is_of_its_kind and abs(removal.time - alert.began) <= AT_ONCE


def suspected(index: AlertIndex, alert: AlertState, suspect: Suspect) -> Diagnosis | None:
    """Returns the suspect as the root, if the evidence alone says so or it links several subjects."""
    if suspect.when == "failing":
        return None
    if suspect.when == "shared" and not _links_several(index, alert, suspect.key):
        return None
    return Diagnosis((), Cause(suspect.key, alert.began, basis=Basis.NAMED, error=_error(alert)))


def _error(alert: AlertState) -> Wording:
    return wording_of(alert.finding.quote, name_of(alert.subject), namespace_of(alert.subject))


def _links_several(index: AlertIndex, alert: AlertState, key: Key) -> bool:
    """Whether another subject began to fail on it at about the same time, or two did that day with the same error."""
    others = [other for other in index.shared(_latest_to_suspect, key) if other.subject != alert.subject]
    if any(abs(other.began - alert.began) <= TOGETHER for other in others):
        return True
    same_day = (other for other in others if abs(other.began - alert.began) <= LONG_AGO)
    return sum(are_alike(_error(other), _error(alert)) for other in same_day) >= 2


def _latest_to_suspect(index: AlertIndex, key: Key) -> list[AlertState]:
    """Returns the latest alert of each subject that suspects it."""
    alerts = sorted((index.alerts[each] for each in index.suspecting(key)), key=lambda each: (each.began, each.key))
    return list({alert.subject: alert for alert in alerts[-_ENOUGH_TO_TELL:]}.values())
