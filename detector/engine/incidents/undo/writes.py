"""Finds the way back from one write to one object."""

from detector.config.values import MINUTE
from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.base.keys import Key
from detector.engine.causes.timing import ROUNDING
from detector.engine.incidents import recent_changes
from detector.engine.incidents.undo.rollouts import of_rollout, roll_back_release
from detector.engine.incidents.undo.steps import Scale, Select, Steps, Uncordon, joined
from detector.engine.incidents.undo.writers import has_operator, helms_time, is_by_hand, is_by_helm
from detector.engine.model import planned_maintenance
from detector.engine.model.change_log import ChangeRow, ChangeType
from detector.engine.model.changes import is_whole_value
from detector.engine.model.cluster import Cluster
from detector.engine.model.relations import SCALES
from detector.observations.facts import (
    HorizontalPodAutoscaler,
    Node,
    Object,
    Pod,
    Requirement,
    Service,
    Workload,
)

_PROVEN = 10 * MINUTE  # a state that is not a revision has no verdict, so it must have lasted this long


def of_write(index: AlertIndex, key: Key, time: float) -> Steps:
    """Returns the steps that take back all that one write did to an object."""
    cluster = index.cluster
    state = cluster.state(key, Object)
    rows = [row for row in recent_changes.rows_of(cluster, key) if abs(row.time - time) < ROUNDING]
    rows = [row for row in rows if not row.is_restart]
    if state is None or not rows or has_operator(state):
        return ()
    if not all(_is_worth_undoing(index, row) for row in rows):
        return ()
    others = [row for row in rows if row.type != ChangeType.ROLLOUT]
    is_helms = is_by_helm(state, rows[-1].writer)
    if len(others) == len(rows):
        if is_helms:
            return _before_helms_edit(cluster, state, rows[-1])
        return joined(_of_field(cluster, state, row) for row in others)
    rollback = of_rollout(cluster, key, time)
    if is_helms:  # which puts the other fields back too
        return rollback
    return joined((rollback, *(_of_field(cluster, state, row) for row in others)))


def _is_worth_undoing(index: AlertIndex, row: ChangeRow) -> bool:
    if row.type == ChangeType.SCALED and row.old == "0":  # going back to no pod mends nothing but a lack of room
        return any(index.failure_mode(alert) in recent_changes.NEEDS_ROOM for alert in index.alerts_on(row.key))
    if row.type == ChangeType.ROLLOUT:
        # A revision that no one asked for is itself the alert, and the API server would only make it again.
        return all(alert.happened != row.time for alert in index.alerts_on(row.key))
    return row.type in (ChangeType.SCALED, ChangeType.EDITED, ChangeType.CORDONED)


def _of_field(cluster: Cluster, state: Object, row: ChangeRow) -> Steps:
    if row.type == ChangeType.CORDONED:
        return uncordon(cluster, row)
    if row.type == ChangeType.SCALED and isinstance(state, Workload):
        return _scale(cluster, state, row)
    if row.field == "selector" and isinstance(state, Service) and is_by_hand(state, row.writer):
        return _select(cluster, state, row)
    return ()


def uncordon(cluster: Cluster, row: ChangeRow) -> Steps:
    node = cluster.state(row.key, Node)
    if node is None or not node.cordoned or not is_by_hand(node, row.writer):
        return ()
    is_being_replaced = node.deleting is not None or bool(planned_maintenance.drain_taints(cluster, node))
    if node.updating or is_being_replaced:
        return ()
    return (Uncordon(row.key),)


def _scale(cluster: Cluster, workload: Workload, row: ChangeRow) -> Steps:
    if str(workload.desired) != row.new:  # someone has chosen another size since
        return ()
    # `kubectl scale --replicas=0` leaves the field with no manager, whereas an applier would own it.
    has_no_manager = workload.writer is not None and not workload.scaled_by
    if not has_no_manager and not is_by_hand(workload, row.writer):
        return ()
    if any(_has_last_word(each, workload) for each in cluster.sources(HorizontalPodAutoscaler, SCALES, row.key)):
        return ()
    return (Scale(row.key, int(row.old)),)


def _has_last_word(autoscaler: HorizontalPodAutoscaler, workload: Workload) -> bool:
    """Whether it would resize the workload again. It leaves one at zero alone, unless it or its owner goes there."""
    return bool(workload.desired) or autoscaler.minimum == 0 or autoscaler.owner is not None


def _select(cluster: Cluster, service: Service, row: ChangeRow) -> Steps:
    """Goes to the latest earlier selector that a ready pod matches. The one just before may have been wrong too."""
    for earlier in reversed(cluster.change_log.of(row.key)):
        if earlier.field != row.field or earlier.time > row.time:
            continue
        if not is_whole_value(earlier.old) or earlier.time < row.time - recent_changes.LOOK_BACK:
            break
        selector = {name: value for name, _, value in (pair.partition("=") for pair in earlier.old.split(", "))}
        if _selects_a_ready_pod(cluster, service.namespace, selector):
            return () if selector == service.selector else (Select(row.key, selector),)
    return ()


def _selects_a_ready_pod(cluster: Cluster, namespace: str, selector: dict[str, str]) -> bool:
    terms = (Requirement(name, "In", (value,)) for name, value in selector.items())
    return any(pod.ready for pod in cluster.selected(Pod, namespace, terms))


def _before_helms_edit(cluster: Cluster, state: Object, row: ChangeRow) -> Steps:
    """Returns the way back from a release that changed no pod template, only a ConfigMap or a Service, say."""
    times = [each.time for each in cluster.change_log.of(row.key) if each.type != ChangeType.CREATED]
    if any(row.time - _PROVEN < time < row.time - ROUNDING for time in times):
        return ()
    return roll_back_release(cluster, state, helms_time(state, row.time))
