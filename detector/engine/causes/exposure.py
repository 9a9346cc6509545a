"""When a change first reached what now fails. Many do nothing until the next pod is made, which can be days later."""

from msgspec import Struct

from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base.failure_modes import FailureMode as Mode
from detector.engine.base.keys import Key
from detector.engine.causes.timing import ROUNDING
from detector.engine.model.cluster import Cluster
from detector.engine.model.influence import Influence
from detector.engine.model.signal_names import Mark
from detector.observations.facts import Pod


class Exposure(Struct, frozen=True, gc=False):
    time: float
    is_by_new_pod: bool = False  # else the change is taken to have acted at once


def onset(alert: AlertState) -> float:
    """Returns the time that a change must explain. If the alert has got much worse, that is the news."""
    return alert.worsened or alert.began


def of_subject(cluster: Cluster, alert: AlertState, mode: Mode, influence: Influence) -> Exposure:
    """Returns when a change that bears on the alert's own subject reached it."""
    written = influence.rows[0].time
    if not influence.needs_new_pod or was_well_with(cluster, alert.subject, written):
        return Exposure(written)
    if mode is Mode.PODS_REFUSED:  # the pod that it reached was never made
        return Exposure(max(written, onset(alert)), is_by_new_pod=True)
    pods = failing_pods(cluster, alert)
    made = [pod.created for pod in pods if pod.created is not None and is_made_after(pod, written)]
    if not made or len(made) < len(pods):
        return Exposure(written)
    # Pods that failed and have been replaced since are no longer there to ask.
    return Exposure(max(written, min(onset(alert), *made)), is_by_new_pod=True)


def failing_pods(cluster: Cluster, alert: AlertState) -> list[Pod]:
    return [pod for key in alert.objects if (pod := cluster.state(key, Pod))]


def is_made_after(pod: Pod, time: float) -> bool:
    return pod.created is not None and pod.created >= time - ROUNDING


def has_restarted_since(pod: Pod, time: float) -> bool:
    return any(each.restarts and (each.exit is None or (each.exit.finished or time) >= time) for each in pod.containers)


def was_well_with(cluster: Cluster, workload: Key, written: float) -> bool:
    """Whether a pod that was made after the change has served for a good while, and is gone."""
    known = cluster.objects.get(workload)
    made = known.mark(Mark.WELL_POD_MADE) if known else None
    return made is not None and made >= written - ROUNDING
