"""A pod's restarts, and what its end says about its node and its workload."""

from operator import attrgetter

from detector.config.values import HOUR, MINUTE
from detector.engine.base.keys import node_key
from detector.engine.model import displacement, occupancy, planned_maintenance, pod_losses
from detector.engine.model.signal_names import Mark, SignalName
from detector.engine.model.transitions.update import Update
from detector.observations.facts import Condition, Node, Pod

_SAME_OCCASION = MINUTE  # a pod's state and its event tell of one thing within this time, and a sweep of evictions ends
_SERVED_WELL = 10 * MINUTE  # a setting that breaks a program has done so by then
_LONGEST_CYCLE = HOUR  # a replacement that is evicted later than this had found its place

_restarts = attrgetter("restarts")


def note(update: Update, before: Pod | None, pod: Pod) -> None:
    is_ending = pod.terminating or update.known.gone is not None
    begins_to_end = is_ending and (before is None or not before.terminating)
    if before is not None:
        _note_change(update, before, pod, begins_to_end)
    if pod.disruption is not None or pod.reason:
        _note_disruption(update, before, pod)
    if begins_to_end and pod.node and planned_maintenance.is_absent_or_leaving(update.cluster, pod.node):
        _note_displacement(update, pod.node, update.known.seen)
    if pod.phase == "Failed":
        pod_losses.note_failure(update.cluster, update.key, update.known, pod, before is not None, update.changed)


def _note_change(update: Update, before: Pod, pod: Pod, begins_to_end: bool) -> None:
    """Notes what shows only beside the pod's earlier state."""
    if before.gated and not pod.gated:
        update.known.set_mark(Mark.UNGATED, update.known.seen)
    if any(map(_restarts, pod.containers)):
        _note_restarts(update, before, pod)
    if pod.node and before.unscheduled is not None:
        _note_arrival(update, before.unscheduled, pod.node)
    if begins_to_end:
        _note_good_service(update, before)
    has_just_ended = pod.phase != before.phase and pod.has_ended
    if (begins_to_end or has_just_ended) and not before.terminating and not before.has_ended:
        occupancy.note_pod_leaving(update.cluster, pod)


def _note_arrival(update: Update, refusal: Condition, node_name: str) -> None:
    """Learns how long a promised node took, from the first pod that gets a place on it."""
    cluster, key = update.cluster, node_key(node_name)
    node = cluster.state(key, Node)
    if node is None or refusal.since is None or update.known.signal(SignalName.SCALING_UP) is None:
        return
    if (node.created or 0.0) >= refusal.since and cluster.objects.rows[key].mark(Mark.DELIVERED) is None:
        cluster.edit(key).set_mark(Mark.DELIVERED, cluster.now)
        cluster.habits.paces.learn_arrival(node.node_group, cluster.now - refusal.since)


def _note_good_service(update: Update, pod: Pod) -> None:
    """Notes on the workload of a pod that goes that it served well, which clears the changes made before it."""
    if not pod.ready or pod.created is None or update.known.seen - (pod.ready_changed or pod.created) < _SERVED_WELL:
        return
    owner = update.cluster.top_owner(update.key)
    known = update.cluster.objects.get(owner)
    if owner != update.key and known is not None and pod.created > (known.mark(Mark.WELL_POD_MADE) or 0.0):
        update.cluster.edit(owner).set_mark(Mark.WELL_POD_MADE, pod.created)


def _note_restarts(update: Update, before: Pod, pod: Pod) -> None:
    for old, new in zip(before.containers, pod.containers, strict=False):
        if not new.restarts or old.restarts is None or old.name != new.name:
            continue
        if new.restarts <= old.restarts:
            continue
        update.known.note(SignalName.RESTARTED.of(new.name), update.known.seen, count=new.restarts - old.restarts)
        if new.restarts_on_resize and (before.resizing or pod.resizing):
            update.known.note(SignalName.RESIZED.of(new.name), update.known.seen)


def _note_disruption(update: Update, before: Pod | None, pod: Pod) -> None:
    disruption = pod.disruption or Condition("DisruptionTarget", "Unknown", message=pod.message)
    seen = update.known.seen
    time = min(seen, disruption.since or (seen if before else _last_activity(pod)))
    if disruption.reason == "PreemptionByScheduler" or pod.reason == "Preempting" or "reempted" in disruption.message:
        _note_preemption(update, time, disruption.message)
    elif pod.reason == "Evicted":
        _note_eviction(update, time, pod.message or disruption.message)
    elif disruption.reason == "TerminationByKubelet":
        if "shutdown" not in disruption.message:
            _note_eviction(update, time, pod.message or disruption.message)
    elif disruption.reason == "EvictionByEvictionAPI" and pod.node:
        if before is None or before.disruption is None:
            update.note_on(node_key(pod.node), SignalName.DRAINED, time)
            note_descheduling(update, time, "")


def _last_activity(pod: Pod) -> float:
    ends = (container.exit.finished for container in pod.containers if container.exit)
    return max(filter(None, (*ends, pod.ready_changed, pod.created)), default=0.0)


def _note_preemption(update: Update, time: float, why: str) -> None:
    known = update.known
    if known.mark(Mark.PREEMPTED) is None:
        known.set_mark(Mark.PREEMPTED, time)
        if known.last(SignalName.PREEMPTED) < time - _SAME_OCCASION:
            known.note(SignalName.PREEMPTED, time, why)


def _note_eviction(update: Update, time: float, why: str) -> None:
    """Notes an eviction by the kubelet. The pod's state and its event both tell of it, and it must count once."""
    known = update.known
    if known.mark(Mark.EVICTED) is not None:
        return
    known.set_mark(Mark.EVICTED, time)
    known.note(SignalName.EVICTED, time, why)
    if node := update.cluster.node_of(known):
        update.note_on(node_key(node), SignalName.EVICTIONS, time, why, update.key)
        _note_displacement(update, node, time)


def note_reported_eviction(update: Update, time: float, why: str) -> None:
    """Notes an eviction that an event reports, and corrects its time.

    A pod that is found evicted may not say when, and is dated by its last sign of life. Its event knows better.
    """
    known = update.known
    guessed = known.mark(Mark.EVICTED)
    if guessed is not None and time > guessed + _SAME_OCCASION:
        known.set_mark(Mark.EVICTED, None)
        known.retract(SignalName.EVICTED, guessed)
        if node := update.cluster.node_of(known):
            update.cluster.edit(node_key(node)).retract(SignalName.EVICTIONS, guessed)
    _note_eviction(update, time, why)


def note_descheduling(update: Update, time: float, why: str) -> None:
    """Notes an eviction through the API on the pod's workload, if that is left short by it."""
    cluster, pod = update.cluster, update.known.state
    owner = cluster.top_owner(update.key)
    if owner == update.key or planned_maintenance.is_absent_or_leaving(cluster, cluster.node_of(update.known)):
        return
    if not displacement.costs_availability(cluster, update.key):
        return
    earlier = cluster.edit(owner).signal(SignalName.DESCHEDULED)
    if earlier is not None and _SAME_OCCASION <= time - earlier.last <= _LONGEST_CYCLE:
        # Evicting each replica in turn, as a vertical autoscaler does, is no cycle.
        is_replacement = pod is None or pod.created is None or pod.created >= earlier.began - _SAME_OCCASION
        if is_replacement:
            update.note_on(owner, SignalName.DESCHEDULED_AGAIN, time, why)
    if earlier is None or time - earlier.last >= _SAME_OCCASION:
        update.note_on(owner, SignalName.DESCHEDULED, time, why)


def _note_displacement(update: Update, node: str, time: float) -> None:
    """Notes on the pod's workload that it lost a pod from this node.

    Once the pod is gone, this is all that ties its workload's trouble to the node.
    """
    owner = update.cluster.top_owner(update.key)
    if owner != update.key:
        update.note_on(owner, SignalName.DISPLACED, time, related=node_key(node))
