"""Which learned alert tells of the same trouble as which other alert.

A cause must come before its effect, but a learner can see a trouble before any rule would say that it has begun: a run
hangs long before the next one is missed. Timing cannot link those two, and sharing a subject is not enough, so each row
asks for evidence that both are about the same run, pod or objects.

A surge of events or a new wording has no row. Where a rule reads those events, its trouble begins with them and timing
links the two. Where it does not, nothing shows that they have to do with what fails later.
"""

from collections.abc import Callable
from enum import StrEnum

from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base.failure_modes import FailureMode as Mode
from detector.engine.base.keys import kind_of
from detector.engine.causes.timing import NOTICING
from detector.observations.facts import Job, Pod, ResourceQuota


class Sign(StrEnum):
    """The learned alerts of which more is known than that something is unusual."""

    OVERRUN = "JobOverrunning"
    SLOW_PODS = "PodLifecycleSlow"
    OBJECT_GROWTH = "ObjectsPilingUp"
    MISSING_EVENTS = "EventsStopped"


_FROM_A_SLOW_START = frozenset({Mode.STUCK_STARTING, Mode.UNREADY, Mode.KILLED, Mode.UNAVAILABLE})


def is_early_sign(index: AlertIndex, learned: AlertState, later: AlertState, is_its_own_root: bool) -> bool:
    """Whether the learned alert told of a rule's `later` alert, which is on its subject or on one of its suspects."""
    # With a root elsewhere, something else has befallen it since. Only growth leads to such a root: a full quota.
    if not is_its_own_root and learned.name != Sign.OBJECT_GROWTH:
        return False
    shows_it = _EVIDENCE.get(learned.name)
    return shows_it is not None and shows_it(index, learned, later)


def explains_learned(cause: AlertState, effect: AlertState) -> bool:
    """Whether one learned alert explains another. Only a hung run does: its CronJob has no events meanwhile."""
    return cause.name == Sign.OVERRUN and effect.name == Sign.MISSING_EVENTS


def is_of_another_run(index: AlertIndex, learned: AlertState, sibling: AlertState) -> bool:
    """Whether the sibling is the failure of another run than the one that hangs, and so does not explain it."""
    if learned.name != Sign.OVERRUN or index.failure_mode(sibling) is not Mode.RUN_FAILED:
        return False
    return set(learned.objects).isdisjoint(sibling.objects)


def _is_of_that_run(index: AlertIndex, overrun: AlertState, later: AlertState) -> bool:
    """Whether the run that was too long has failed, or holds up the next ones."""
    if index.failure_mode(later) is Mode.RUNS_MISSED:
        return any(suspect.key in overrun.objects for suspect in later.suspects)
    return index.failure_mode(later) is Mode.RUN_FAILED and not is_of_another_run(index, overrun, later)


def _came_with_a_hung_run(index: AlertIndex, missing: AlertState, later: AlertState) -> bool:
    """Whether the run that holds up the next ones was already going when its CronJob's events were missed."""
    if index.failure_mode(later) is not Mode.RUNS_MISSED:
        return False
    runs = (index.cluster.state(suspect.key, Job) for suspect in later.suspects)
    return any(run.started <= missing.opened for run in runs if run and run.started)


def _is_of_those_pods(index: AlertIndex, slow: AlertState, later: AlertState) -> bool:
    """Whether a pod that was slow to start or to stop has never got there."""
    if later.subject != slow.subject:
        return False
    states = (index.cluster.state(key, Pod) for key in later.objects if key in slow.objects)
    pods = [pod for pod in states if pod is not None]
    if index.failure_mode(later) is Mode.STUCK_TERMINATING:
        return any(_was_stopping_at(pod, slow.opened) for pod in pods)
    return index.failure_mode(later) in _FROM_A_SLOW_START and any(map(_has_never_been_ready, pods))


def _was_stopping_at(pod: Pod, time: float) -> bool:
    return pod.deleting is not None and pod.deleting - (pod.grace or 0) <= time


def _has_never_been_ready(pod: Pod) -> bool:
    """Whether the pod's Ready condition is still the one that the kubelet wrote on taking it."""
    if pod.ready or pod.scheduled is None:
        return False
    return (pod.ready_changed or 0.0) <= pod.scheduled + NOTICING


def _has_filled_a_quota(index: AlertIndex, growth: AlertState, later: AlertState) -> bool:
    """Whether a quota now refuses the workload that made the objects."""
    if index.failure_mode(later) not in (Mode.PODS_REFUSED, Mode.RUNS_MISSED):
        return False
    return any(kind_of(suspect.key) == ResourceQuota.kind for suspect in later.suspects)


_EVIDENCE: dict[str, Callable[[AlertIndex, AlertState, AlertState], bool]] = {
    Sign.OVERRUN: _is_of_that_run,
    Sign.MISSING_EVENTS: _came_with_a_hung_run,
    Sign.SLOW_PODS: _is_of_those_pods,
    Sign.OBJECT_GROWTH: _has_filled_a_quota,
}
