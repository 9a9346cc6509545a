"""Finds the way back for a whole incident: on every object that its change broke, or on none."""

from collections.abc import Iterable, Iterator
from itertools import chain

from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base.keys import Key, kind_of
from detector.engine.causes.diagnoses import Diagnoses
from detector.engine.causes.timing import SAME_ACT
from detector.engine.incidents import recent_changes
from detector.engine.incidents.open_incident import OpenIncident
from detector.engine.incidents.undo.rollouts import of_rollout
from detector.engine.incidents.undo.steps import Steps, joined
from detector.engine.incidents.undo.writes import of_write, uncordon
from detector.engine.model.change_log import ChangeRow, ChangeType
from detector.engine.model.cluster import Cluster
from detector.observations.facts import (
    Node,
)


def of_incident(diagnoses: Diagnoses, incident: OpenIncident, members: Iterable[AlertState]) -> Steps:
    """Returns the steps that take the blamed change back, on every object that it broke."""
    if not incident.blamed:
        return ()
    index, first = diagnoses.index, incident.changes[0]
    victims = [alert for alert in members if not alert.hint and diagnoses.root_of(alert) == incident.root]
    if first.type == ChangeType.CORDONED and any(alert.subject != first.key for alert in victims):
        cordons = _cordons_until(index.cluster, first.time, incident.since)
        return joined(uncordon(index.cluster, row) for row in cordons)
    if first.key == incident.root or kind_of(first.key) == "ConfigMap":
        beside = _of_rollouts_beside(index.cluster, {alert.subject for alert in victims} - {incident.root}, first.time)
        return joined(chain([of_write(index, first.key, first.time)], beside))
    # The root is only what the broken objects share, such as an image. Each has a change of its own.
    return joined(_of_last_write(index, alert) for alert in _nearest(diagnoses, victims))


def _cordons_until(cluster: Cluster, time: float, began: float | None) -> Iterable[ChangeRow]:
    start, end = recent_changes.window(cluster, began)
    rows = cluster.change_log.of_type(ChangeType.CORDONED, min(start, time))
    latest = {row.key: row for row in rows if row.time <= max(end, time)}
    return [row for key, row in latest.items() if (node := cluster.state(key, Node)) and node.cordoned]


def _of_rollouts_beside(cluster: Cluster, victims: set[Key], time: float) -> Iterator[Steps]:
    """Yields the way back of each other broken workload that was rolled out together with the root."""
    for key in sorted(victims):
        rows = (row for row in recent_changes.rows_of(cluster, key) if row.type == ChangeType.ROLLOUT)
        if times := [row.time for row in rows if abs(row.time - time) <= SAME_ACT and not row.is_restart]:
            yield of_rollout(cluster, key, times[0])


def _of_last_write(index: AlertIndex, alert: AlertState) -> Steps:
    rows = recent_changes.last_write_before(index, alert)
    return of_write(index, alert.subject, rows[0].time) if rows else ()


def _nearest(diagnoses: Diagnoses, victims: list[AlertState]) -> list[AlertState]:
    """Returns the first alert on each object that the root breaks directly. The other alerts follow from these."""
    first: dict[Key, AlertState] = {}
    for alert in sorted(victims, key=lambda each: (each.began, each.key)):
        if len(diagnoses.of(alert).chain) <= 1:
            first.setdefault(alert.subject, alert)
    return [first[key] for key in sorted(first)]
