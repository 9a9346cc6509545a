"""Most of what a cluster reports is pods that start, run and stop as they should. The rules are spared all that.

A rule that declares `sees_healthy` switches this off for its kinds.
"""

import math
from collections.abc import Iterable

from detector.engine.evaluation.rule import Rule
from detector.engine.model.object_state import ObjectState
from detector.engine.model.signal_names import PROGRESS, Mark, SignalName
from detector.observations.facts import ORDINARY_WAITS, Deployment, Exit, Pod, ReplicaSet

PATIENCE = 30.0  # with a pod that is starting; never more than the shortest wait of a rule
_ROUTINE_SIGNALS = PROGRESS | {
    SignalName.STOPPED,
    SignalName.READINESS_PROBE_FAILED,
    SignalName.STARTUP_PROBE_FAILED,
    SignalName.PULL_SECRET_MISSING,
}
_NOW = 0.0
_KINDS = (Pod, ReplicaSet, Deployment)


class FastPath:
    def __init__(self, rules: Iterable[Rule], shortest_wait: float) -> None:
        watchful = [rule for rule in rules if rule.sees_healthy]
        self.kinds: set[type] = {
            kind for kind in _KINDS if not any(kind.kind in rule.kinds or not rule.kinds for rule in watchful)
        }
        self.patience = min(PATIENCE, shortest_wait)

    def spared_until(self, known: ObjectState) -> float:
        """Returns until when no rule need look at the object, if it does not change."""
        state = known.state
        if type(state) is Pod:
            return self._pod_spared_until(known, state) if Pod in self.kinds else _NOW
        if known.signals or type(state) not in self.kinds:
            return _NOW
        if type(state) is ReplicaSet and _is_sound_replica_set(state):
            return math.inf
        if type(state) is Deployment and _is_sound_deployment(state):
            return math.inf
        return _NOW

    def _pod_spared_until(self, known: ObjectState, pod: Pod) -> float:
        if pod.partial or pod.reason or pod.unscheduled or pod.infeasible_resize:
            return _NOW
        for container in pod.containers:
            if container.restarts or container.reason not in ORDINARY_WAITS:
                return _NOW
            if container.exit is not None and not _is_harmless(container.exit, known, pod):
                return _NOW
        if known.signals and not all(map(_is_routine, known.signals)):
            return _NOW
        if known.gone is not None:
            return math.inf
        if pod.terminating:
            deadline, grace_ended = pod.deleting or _NOW, known.marks and known.mark(Mark.GRACE_ENDED)
            return min(deadline, grace_ended + self.patience) if grace_ended else deadline
        if pod.ready or pod.phase == "Succeeded":
            return math.inf
        if not pod.created:
            return _NOW
        began = pod.created if pod.created < known.first_seen else known.first_seen
        return began + self.patience


def _is_routine(signal_name: str) -> bool:
    return signal_name.partition(":")[0] in _ROUTINE_SIGNALS


def _is_harmless(end: Exit, known: ObjectState, pod: Pod) -> bool:
    is_ending = pod.terminating or known.gone is not None  # many programs answer SIGTERM with an error
    return end.reason == "Completed" or (is_ending and end.reason != "OOMKilled")


def _is_sound_replica_set(replica_set: ReplicaSet) -> bool:
    return replica_set.deleting is None and not replica_set.conditions  # its only condition is ReplicaFailure


def _is_sound_deployment(deployment: Deployment) -> bool:
    if deployment.deleting is not None or not deployment.when("Available"):
        return False
    for condition in deployment.conditions:
        is_true, should_be_true = condition.status == "True", condition.type != "ReplicaFailure"
        if is_true != should_be_true:
            return False
    return True
