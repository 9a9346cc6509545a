"""The evidence in comparisons: what a change touches should fail, and what it does not touch should be well."""

import math
from bisect import bisect_left, bisect_right
from itertools import islice

from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base import effects
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.keys import Key
from detector.engine.causes import exposure
from detector.engine.causes.assessment import Evidence, Ground
from detector.engine.causes.candidate import Case
from detector.engine.causes.timing import NOTICING
from detector.engine.model import dependencies
from detector.engine.model.influence import Influence, Tie
from detector.engine.model.roles import Role, role_of
from detector.observations.facts import Pod

_CONTRAST = 3.0
_WEIGHT_OF_THE_WELL = 1 / 3  # beside others that fail: a broad change harms only those that need what it takes away
_MOST_COMPARED = 20
_STRANGERS_FAIL = -4.0
_ENOUGH_STRANGERS = 2  # in a large cluster, one other workload can begin to fail in the same minute by chance
_STILL_SERVES = -3.0


def others_that_it_touches(case: Case, influence: Influence) -> Evidence | None:
    """Counts for it if they fail in the same way, and against it if they are well."""
    index, alert = case.index, case.alert
    if case.candidate.bears_on != alert.subject:
        return None
    others = [each for each in index.reach.touched_by(influence)[: _MOST_COMPARED + 1] if each != alert.subject]
    onsets, without_alerts = index.shared(_how_they_fare, tuple(others[:_MOST_COMPARED]), case.mode)
    written = influence.rows[0].time
    failing = len(onsets) - bisect_left(onsets, written - NOTICING)
    well = len(without_alerts)
    if case.exposure.is_by_new_pod:
        well = sum(exposure.is_made_after(pod, written) for pod in index.shared(_newest_ready_pods, without_alerts))
    points = _contrast(failing, _WEIGHT_OF_THE_WELL * well if failing else well)
    if points > 0:
        return Evidence(Ground.OTHERS_FAIL, points, failing)
    return Evidence(Ground.OTHERS_ARE_WELL, points, well)


def _how_they_fare(
    index: AlertIndex, workloads: tuple[Key, ...], mode: FailureMode
) -> tuple[list[float], tuple[Key, ...]]:
    """Returns when the workloads last began to fail alike, in order, and those of them that have no alert at all."""
    onsets = {key: index.shared(_last_onset, key, mode) for key in workloads}
    without_alerts = tuple(key for key, onset in onsets.items() if onset is None)
    return sorted(onset for onset in onsets.values() if onset is not None), without_alerts


def _last_onset(index: AlertIndex, subject: Key, mode: FailureMode) -> float | None:
    """Returns when the subject last began to fail alike: never if it only fails otherwise, and None if it is well."""
    alerts, ways = [each for each in index.alerts_on(subject) if not each.hint], effects.ways_like(mode)
    if not alerts:
        return None
    return max((each.began for each in alerts if index.failure_mode(each) in ways), default=-math.inf)


def older_pods_are_well(case: Case, influence: Influence) -> Evidence | None:
    """Counts for it if only the pods that were made after it fail."""
    if not case.exposure.is_by_new_pod:
        return None
    ready = [pod for pod in case.index.cluster.owned(case.alert.subject, Pod) if pod.ready and not pod.terminating]
    if not any(exposure.is_made_after(pod, influence.rows[0].time) for pod in ready):
        return Evidence(Ground.UNTOUCHED_ARE_WELL, _contrast(len(ready), 0), len(ready))
    return None


def strangers_fail_too(case: Case, influence: Influence) -> Evidence | None:
    """Counts against it if the subject ran well with it, and then failed with others that it cannot have reached."""
    index, alert = case.index, case.alert
    has_run_well = exposure.onset(alert) - case.exposure.time > NOTICING
    if case.candidate.bears_on != alert.subject or not has_run_well:
        return None
    if not (failing := _failing_with(case)):
        return None
    reached = {alert.subject, *index.reach.touched_by(influence)}
    strangers = {each.subject for each in failing if reached.isdisjoint((each.subject, case.root_of(each)))}
    if len(strangers) >= _ENOUGH_STRANGERS:
        return Evidence(Ground.STRANGERS_FAIL, _STRANGERS_FAIL, len(strangers))
    return None


def dependency_still_serves(case: Case, influence: Influence) -> Evidence | None:
    """Counts against a change inside a dependency's pods, if those look well. A policy acts on the way to them."""
    key, acts_inside = case.candidate.bears_on, influence.needs_restart or influence.tie is Tie.SAME
    if key == case.alert.subject or not acts_inside:
        return None
    if case.candidate.way.is_named or case.naming or _other_failing_clients(case):  # whatever it looks like
        return None
    if any(pod.ready for pod in case.index.cluster.owned(key, Pod)):
        return Evidence(Ground.STILL_SERVES, _STILL_SERVES, key=key)
    return None


def other_clients_fail(case: Case, influence: Influence) -> Evidence | None:
    """Counts for a change to a dependency whose other clients began to fail at the same time."""
    if case.candidate.bears_on == case.alert.subject:
        return None
    clients = len(_other_failing_clients(case))
    return Evidence(Ground.OTHER_CLIENTS_FAIL, _contrast(clients, 0), clients, case.candidate.way.steps[0].key)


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


def _newest_ready_pods(index: AlertIndex, workloads: tuple[Key, ...]) -> list[Pod]:
    return [pod for key in workloads if (pod := index.shared(_newest_ready_pod, key))]


def _newest_ready_pod(index: AlertIndex, workload: Key) -> Pod | None:
    ready = (pod for pod in index.cluster.owned(workload, Pod) if pod.ready)
    return max(ready, key=lambda pod: pod.created or 0.0, default=None)
