"""Most of what a cluster reports is pods that start, run and stop as they should. The rules are spared all that."""

import math

from detector.engine.cluster.event_reasons import PROGRESS
from detector.engine.cluster.object_state import ObjectState
from detector.observations.facts import ORDINARY_WAITS, Deployment, Pod, ReplicaSet, State

PATIENCE = 30.0  # with a pod that is starting; never more than the shortest wait of a rule
_ROUTINE_SIGNALS = PROGRESS | {"stopped", "unready", "starting-up"}


def _is_sound(state: State | None) -> bool:
    if type(state) is ReplicaSet:
        return not state.conditions
    if type(state) is Deployment and state.when("Available"):
        return all((each.status == "True") != (each.type == "ReplicaFailure") for each in state.conditions)
    return False


def routine_until(view: ObjectState, patience: float) -> float:
    """Until when no rule need look at it, if it does not change. Zero if they should look now."""
    pod = view.state
    if type(pod) is not Pod:
        return math.inf if not view.signals and _is_sound(pod) else 0.0
    if pod.partial or pod.reason or pod.unscheduled:
        return 0.0
    is_ending = pod.terminating or view.gone is not None
    for container in pod.containers:
        if container.restarts or container.reason not in ORDINARY_WAITS:
            return 0.0
        if (end := container.exit) and end.reason != "Completed" and (end.reason == "OOMKilled" or not is_ending):
            return 0.0
    for name in view.signals or ():
        if name not in _ROUTINE_SIGNALS and name.partition(":")[0] not in _ROUTINE_SIGNALS:
            return 0.0
    if is_ending:
        return math.inf if view.gone is not None else pod.deleting or 0.0
    if pod.ready or pod.phase == "Succeeded":
        return math.inf
    return min(pod.created, view.first_seen) + patience if pod.created else 0.0
