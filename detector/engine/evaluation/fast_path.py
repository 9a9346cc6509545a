"""Most of what a cluster reports is pods that start, run and stop as they should. The rules are spared all that.

A rule that declares `sees_healthy` switches this off for its kinds.
"""

import math
from collections.abc import Iterable

from detector.engine.evaluation.rule import Rule
from detector.engine.model.object_state import ObjectState
from detector.engine.model.signal_names import PROGRESS, Mark, SignalName
from detector.observations.facts import ORDINARY_WAITS, Container, Deployment, Pod, ReplicaSet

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
        if type(state) not in self.kinds:
            return _NOW
        if type(state) is Pod:
            return self._pod_spared_until(known, state)
        if known.signals:
            return _NOW
        if type(state) is ReplicaSet and _is_sound_replica_set(state):
            return math.inf
        if type(state) is Deployment and _is_sound_deployment(state):
            return math.inf
        return _NOW

    def _pod_spared_until(self, known: ObjectState, pod: Pod) -> float:
        if pod.partial or pod.reason or pod.unscheduled or pod.infeasible_resize:
            return _NOW
        is_ending = pod.terminating or known.gone is not None
        for container in pod.containers:
            if not _is_sound_container(container, is_ending):
                return _NOW
        for name in known.signals or ():
            if name not in _ROUTINE_SIGNALS and name.partition(":")[0] not in _ROUTINE_SIGNALS:
                return _NOW
        if known.gone is not None:
            return math.inf
        if pod.terminating:
            return min(pod.deleting or _NOW, (known.mark(Mark.GRACE_ENDED) or math.inf) + self.patience)
        if pod.ready or pod.phase == "Succeeded":
            return math.inf
        if not pod.created:
            return _NOW
        return min(pod.created, known.first_seen) + self.patience


def _is_sound_container(container: Container, is_ending: bool) -> bool:
    if container.restarts or container.reason not in ORDINARY_WAITS:
        return False
    end = container.exit
    if end is None or end.reason == "Completed":
        return True
    return is_ending and end.reason != "OOMKilled"  # many programs answer SIGTERM with an error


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
