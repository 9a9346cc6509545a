"""The evidence in comparisons: what a change touches should fail, and what it does not touch should be well."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import islice

from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base import effects
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.keys import Key
from detector.engine.causes import exposure, naming
from detector.engine.causes.assessment import Evidence, Ground
from detector.engine.causes.candidate import Case
from detector.engine.causes.timing import NOTICING
from detector.engine.model import dependencies
from detector.engine.model.influence import Influence, Tie, touched_by
from detector.engine.model.roles import Role, role_of
from detector.observations.facts import Pod

_CONTRAST = 3.0
_WEIGHT_OF_THE_WELL = 1 / 3  # beside others that fail: a broad change harms only those that need what it takes away
_MOST_COMPARED = 20
_STRANGERS_FAIL = -4.0
_ENOUGH_STRANGERS = 2  # in a large cluster, one other workload can begin to fail in the same minute by chance
_STILL_SERVES = -3.0


def others_that_it_touches(case: Case, influence: Influence) -> Iterator[Evidence]:
    """Counts for it if they fail in the same way, and against it if they are well."""
    index, alert = case.index, case.alert
    if case.candidate.bears_on != alert.subject:
        return
    others = tuple(islice((each for each in _touched(index, influence) if each != alert.subject), _MOST_COMPARED))
    failing, well = index.shared(_fared, others, case.mode, influence.rows[0].time, case.exposure.is_by_new_pod)
    points = _contrast(failing, _WEIGHT_OF_THE_WELL * well if failing else well)
    if points > 0:
        yield Evidence(Ground.OTHERS_FAIL, points, failing)
    else:
        yield Evidence(Ground.OTHERS_ARE_WELL, points, well)


def _fared(
    index: AlertIndex, workloads: tuple[Key, ...], mode: FailureMode, written: float, is_by_new_pod: bool
) -> tuple[int, int]:
    """Returns how many of the workloads have begun to fail alike since a write, and how many are well with it."""
    ways, failing, well = effects.ways_like(mode), 0, 0
    for key in workloads:
        if onsets := index.shared(_onsets, key):
            failing += any(its_mode in ways and began >= written - NOTICING for its_mode, began in onsets)
        else:
            well += not is_by_new_pod or _has_ready_pod_since(index, key, written)
    return failing, well


def _onsets(index: AlertIndex, subject: Key) -> list[tuple[FailureMode, float]]:
    return [(index.failure_mode(each), each.began) for each in index.alerts_on(subject) if not each.hint]


def older_pods_are_well(case: Case, influence: Influence) -> Iterator[Evidence]:
    """Counts for it if only the pods that were made after it fail."""
    if not case.exposure.is_by_new_pod:
        return
    ready = [pod for pod in case.index.cluster.owned(case.alert.subject, Pod) if pod.ready and not pod.terminating]
    if not any(exposure.is_made_after(pod, influence.rows[0].time) for pod in ready):
        yield Evidence(Ground.UNTOUCHED_ARE_WELL, _contrast(len(ready), 0), len(ready))


def strangers_fail_too(case: Case, influence: Influence) -> Iterator[Evidence]:
    """Counts against it if the subject ran well with it, and then failed with others that it cannot have reached."""
    index, alert = case.index, case.alert
    has_run_well = exposure.onset(alert) - case.exposure.time > NOTICING
    if case.candidate.bears_on != alert.subject or not has_run_well:
        return
    reached = {alert.subject, *_touched(index, influence)}
    strangers = {each.subject for each in _failing_with(case) if reached.isdisjoint((each.subject, case.root_of(each)))}
    if len(strangers) >= _ENOUGH_STRANGERS:
        yield Evidence(Ground.STRANGERS_FAIL, _STRANGERS_FAIL, len(strangers))


def dependency_still_serves(case: Case, influence: Influence) -> Iterator[Evidence]:
    """Counts against a change inside a dependency's pods, if those look well. A policy acts on the way to them."""
    key, acts_inside = case.candidate.bears_on, influence.needs_restart or influence.tie is Tie.SAME
    if key == case.alert.subject or not acts_inside:
        return
    if case.candidate.way.is_named or any(naming.named(case)) or _other_failing_clients(case):  # whatever it looks like
        return
    if any(pod.ready for pod in case.index.cluster.owned(key, Pod)):
        yield Evidence(Ground.STILL_SERVES, _STILL_SERVES, key=key)


def other_clients_fail(case: Case, influence: Influence) -> Iterator[Evidence]:
    """Counts for a change to a dependency whose other clients began to fail at the same time."""
    if case.candidate.bears_on == case.alert.subject:
        return
    clients = len(_other_failing_clients(case))
    yield Evidence(Ground.OTHER_CLIENTS_FAIL, _contrast(clients, 0), clients, case.candidate.way.steps[0].key)


def _other_failing_clients(case: Case) -> set[Key]:
    """Returns those that began to fail with the subject, and have no other known cause."""
    steps = case.candidate.way.steps
    as_clients = (each for each in _failing_with(case) if _fails_as_a_client(case.index, each.subject))
    unexplained = (each for each in as_clients if case.root_of(each) in (each.subject, steps[-1].key))
    return {each.subject for each in unexplained if _depends_on(case.index, each, steps[0].key)}


def _fails_as_a_client(index: AlertIndex, subject: Key) -> bool:
    return all(index.failure_mode(alert) is not FailureMode.OUT_OF_MEMORY for alert in index.alerts_on(subject))


def _contrast(in_favour: float, against: float) -> float:
    """Returns points that grow with the share in favour. One alone counts for less than many."""
    return _CONTRAST * (in_favour - against) / (in_favour + against + 0.5)


def _failing_with(case: Case) -> list[AlertState]:
    """Returns some alerts on other subjects, whose programs began to fail within a minute of this one's."""
    if case.mode not in effects.UNWELL or case.alert.since is None:
        return []
    alerts, onset = case.index.shared(_unwell_by_onset), case.alert.since
    first = bisect_left(alerts, onset - NOTICING, key=lambda each: each.began)
    end = bisect_right(alerts, onset + NOTICING, key=lambda each: each.began)
    others = (alerts[at] for at in range(first, end) if alerts[at].subject != case.alert.subject)
    return list(islice(others, _MOST_COMPARED))


def _unwell_by_onset(index: AlertIndex) -> list[AlertState]:
    alerts = (alert for mode in effects.UNWELL for alert in index.alerts_with(mode) if not alert.hint)
    return sorted(alerts, key=lambda each: (each.began, each.key))


def _depends_on(index: AlertIndex, alert: AlertState, key: Key) -> bool:
    if role_of(key) is Role.DNS:
        return True
    is_suspected = any(suspect.key == key for suspect in alert.suspects)
    return is_suspected or key in dependencies.called_services(index.cluster, alert.subject)


def _touched(index: AlertIndex, influence: Influence) -> list[Key]:
    """Returns the workloads that it touches, worked out once for all of its victims."""
    row = influence.rows[0]
    question = touched_by, row.key, row.time, influence.tie
    touched: list[Key] = index.tracker.shared(question, lambda: touched_by(index.subjects, influence)).value
    return touched


def _has_ready_pod_since(index: AlertIndex, workload: Key, written: float) -> bool:
    return any(pod.ready and exposure.is_made_after(pod, written) for pod in index.cluster.owned(workload, Pod))
