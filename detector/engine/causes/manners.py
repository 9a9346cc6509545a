"""Tells whether workloads fail for the same reason, as far as their containers show."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base.failure_modes import FailureMode as Mode
from detector.engine.base.keys import name_of, namespace_of
from detector.engine.learners.wordings import Wording, are_alike, wording_of
from detector.engine.model.signal_names import SignalName
from detector.observations.facts import Container, CronJob, Object, Pod, Workload

_MOST_COMPARED = 5  # manners, the commonest first; comparing every pair would cost the square of their number


class Manner(NamedTuple):
    """How a workload fails."""

    mode: Mode
    exit_code: int | None
    error: Wording  # empty if unknown


def failing_container(index: AlertIndex, alert: AlertState) -> Container | None:
    """Returns the container that fails in the pod that stands for the alert."""
    pod = index.cluster.state(alert.objects[0], Pod) if alert.objects else None
    unready = [each for each in (pod.containers if pod else ()) if not each.ready]
    return max(unready, key=lambda each: (each.state != "running", each.restarts or 0), default=None)


def failing_image(index: AlertIndex, alert: AlertState) -> str:
    """Returns the failing container's image as the template names it, or nothing if that is unknown."""
    container, state = failing_container(index, alert), index.cluster.state(alert.subject, Object)
    if container is None or not isinstance(state, Pod | Workload | CronJob) or state.template is None:
        return ""
    spec = state.template.container(container.name)
    return spec.image if spec else ""


def manner_of(index: AlertIndex, alert: AlertState) -> Manner:
    mode, container = index.failure_mode(alert), failing_container(index, alert)
    error, exit_code = alert.finding.quote, None
    if mode is Mode.CRASHING and container is not None:
        exit_code = container.exit.code if container.exit else None
        error = error or _last_logged(index, alert, container)
    return Manner(mode, exit_code, wording_of(error, name_of(alert.subject), namespace_of(alert.subject)))


def _last_logged(index: AlertIndex, alert: AlertState, container: Container) -> str:
    workload = index.cluster.objects.get(alert.subject)
    tail = workload.signal(SignalName.LOG_TAIL.of(container.name)) if workload else None
    return tail.message.rstrip().rpartition("\n")[2] if tail else ""


def are_the_same(one: Manner, other: Manner) -> bool:
    return one.mode is other.mode and not contradict(one, other)


def contradict(one: Manner, other: Manner) -> bool:
    """Whether two failures of one mode are known to differ in exit code or error."""
    if one.mode is not other.mode:
        return False
    if None not in (one.exit_code, other.exit_code) and one.exit_code != other.exit_code:
        return True
    return bool(one.error and other.error) and not are_alike(one.error, other.error)


def most_alike(
    index: AlertIndex, alerts: Sequence[AlertState], agree: Callable[[Manner, Manner], bool]
) -> list[AlertState]:
    """Returns the largest set of these alerts that all agree with one another."""
    manners = [manner_of(index, alert) for alert in alerts]
    counts = Counter(manners)
    best: set[Manner] = set()
    for first, _ in counts.most_common(_MOST_COMPARED):
        chosen = [first]
        for manner, _ in counts.most_common():
            if manner != first and all(agree(manner, each) for each in chosen[:_MOST_COMPARED]):
                chosen.append(manner)
        best = max(best, set(chosen), key=lambda each: sum(map(counts.__getitem__, each)))
    return [alert for alert, manner in zip(alerts, manners, strict=True) if manner in best]
