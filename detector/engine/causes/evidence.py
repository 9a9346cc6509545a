"""Scores a candidate. Each row is one sort of evidence, and none knows a kind of object.

The rows on what errors name are in `naming.py`, and those that compare with other objects in `contrasts.py`.

A point is roughly a doubling of the odds. The figures are judgement, checked against `load-tests/planted`.
"""

import math
from collections.abc import Callable, Sequence

from detector.config.values import HOUR, MINUTE
from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base import effects
from detector.engine.base.keys import Key
from detector.engine.causes import contrasts, exposure, naming
from detector.engine.causes.assessment import Evidence, Ground
from detector.engine.causes.candidate import Candidate, Case, Offer
from detector.engine.causes.exposure import Exposure
from detector.engine.causes.timing import NOTICING, OWN_PODS
from detector.engine.model.habits.routines import TIMES_FOR_A_HABIT
from detector.engine.model.influence import Influence, Tie

_TIES = {Tie.SAME: 3.5, Tie.FIELD: 2.0, Tie.SELECTOR: 2.0, Tie.CONVENTION: 1.0}
OWN_FAULT = _TIES[Tie.SAME]  # the points of "it has simply broken", which is always possible
_EACH_FURTHER_HOP = -0.5
# Most changes do no harm, but few dependencies fail unnoticed by those that use them.
_OFFERS = {
    Offer.FAILURE: Evidence(Ground.FAILING, 5.0),
    Offer.HINT: Evidence(Ground.SUSPICIOUS, 3.0),
    Offer.SUSPICION: Evidence(Ground.SHARED, 1.0),
    Offer.MENTION: Evidence(Ground.SHARED, 0.0),
    Offer.COMMON_FACTOR: Evidence(Ground.SHARED, 8.0),  # it has passed tests of timing and contrast of its own
}
_NEEDED = 4.0
_TIMING = 3.0  # within a minute, falling to none in an hour
_UNSURE_TIMING = 2.0  # the most where the onset is unknown, or nothing shows that the change has taken effect
_DELAYED_TIMING = 2.5  # the most for an old change, as every first pod since meets all of those at once
_CAME_LAST = 3.0
_FITS = 1.5
_UNTYPICAL = -2.0  # so that timing alone makes no winner, even of a change to the subject itself
_RAN_WELL = -3.0  # for two hours; probes and retries can hide a fault for the first five minutes
_STARTED_WELL = -1.0  # a bad setting mostly shows at the start
_ROUTINE = -2.0
_MOST_ROUTINE = -3.0  # what the failure of several that it touches makes up for
_NO_EXPOSURE = Exposure(math.inf)  # of a failure, whose rows do not ask


def evidence_for(
    index: AlertIndex, alert: AlertState, candidates: Sequence[Candidate], root_of: Callable[[AlertState], Key]
) -> list[tuple[Evidence, ...]]:
    """Returns the evidence for and against each of the alert's candidates."""
    if not candidates:
        return []
    mode, namings = index.failure_mode(alert), naming.namings(index, alert, candidates)
    accused = naming.accused(index, alert, candidates, namings)
    return [
        _evidence(Case(index, alert, mode, root_of, candidates, accused, each, named, _exposure(index, alert, each)))
        for each, named in zip(candidates, namings, strict=True)
    ]


def _exposure(index: AlertIndex, alert: AlertState, candidate: Candidate) -> Exposure:
    if candidate.influence is None:
        return _NO_EXPOSURE
    if candidate.bears_on != alert.subject:  # the failing pods are not those that it acts on
        return Exposure(candidate.influence.rows[0].time)
    return exposure.of_subject(index.cluster, alert, index.failure_mode(alert), candidate.influence)


def _evidence(case: Case) -> tuple[Evidence, ...]:
    found = [case.naming, _tied(case)]
    if influence := case.candidate.influence:
        found += [row(case, influence) for row in _FOR_A_CHANGE]
    else:
        found += [row(case) for row in _FOR_A_FAILURE]
    return tuple([each for each in found if each is not None and each.points])


def _tied(case: Case) -> Evidence:
    way = case.candidate.way
    return Evidence(Ground.TIED, _TIES[way.tie] + _EACH_FURTHER_HOP * max(0, len(way.steps) - 1))


def _closeness(gap: float) -> float:
    """Returns 1 for a minute or less, and 0 for an hour or more."""
    return 1 - _share_of(gap, MINUTE, HOUR)


def _for_running_well(time: float) -> float:
    return _RAN_WELL * _share_of(time, 5 * MINUTE, 2 * HOUR)


def _share_of(time: float, least: float, most: float) -> float:
    """Returns where a time lies between two others, from 0 to 1, on a scale on which each doubling counts the same."""
    if time <= least:
        return 0.0
    return min(1.0, math.log(time / least) / math.log(most / least))


# For a failure, a hint, or what the victims point to.


def _offered(case: Case) -> Evidence:
    return _OFFERS[case.candidate.offer]


def _needed(case: Case) -> Evidence | None:
    if case.candidate.is_sufficient:
        return Evidence(Ground.NEEDED, _NEEDED)
    return None


def _began_just_before(case: Case) -> Evidence | None:
    began, onset = case.candidate.began, case.alert.since
    if began is None or onset is None:
        return None
    gap = onset - began
    # One that seems to have come second may only have been noticed late.
    points = _TIMING * _closeness(gap) if gap >= -OWN_PODS else _TIMING / 3
    steps = case.candidate.way.steps
    return Evidence(Ground.JUST_BEFORE, points, gap, steps[-1].key if steps else case.alert.subject)


def _was_borne(case: Case) -> Evidence | None:
    """Counts against it if the subject did without it for a long time."""
    began, onset = case.candidate.began, case.alert.since
    if began is None or onset is None or case.candidate.way.is_needed or not case.candidate.way.steps:
        return None
    made = [pod.created or 0.0 for pod in exposure.failing_pods(case.index.cluster, case.alert)]
    borne = onset - max(began, min(made, default=0.0))
    return Evidence(Ground.RAN_WELL, _for_running_well(borne), borne)


def _came_last(case: Case) -> Evidence | None:
    """Favours what began last, which is what brought down a workload that both crashes and has a dead node."""
    failures = [each for each in case.others if each.is_sufficient]
    if case.mode in effects.GENERIC and len(failures) > 1 and case.candidate.is_sufficient:
        if case.candidate.diagnosis.cause.began >= max(each.diagnosis.cause.began for each in failures):
            return Evidence(Ground.CAME_LAST, _CAME_LAST)
    return None


# For a change.


def _reached_it_just_before(case: Case, influence: Influence) -> Evidence:
    alert = case.alert
    written, reached = influence.rows[0].time, case.exposure
    gap, delay = exposure.onset(alert) - reached.time, reached.time - written
    if alert.since is None or (influence.needs_new_pod and not reached.is_by_new_pod):
        return Evidence(Ground.JUST_BEFORE, _UNSURE_TIMING * _closeness(gap), gap)
    if delay <= NOTICING:
        return Evidence(Ground.JUST_BEFORE, _TIMING * _closeness(gap), gap + delay)
    most = _DELAYED_TIMING + (_TIMING - _DELAYED_TIMING) * _closeness(delay)
    return Evidence(Ground.FIRST_EXPOSURE, most * _closeness(gap), delay)


def _ran_well_with_it(case: Case, influence: Influence) -> Evidence | None:
    if case.alert.since is None:
        return None
    reached = case.exposure
    borne = exposure.onset(case.alert) - reached.time
    points = _for_running_well(borne)
    if reached.is_by_new_pod and borne > NOTICING:
        points = min(points, _STARTED_WELL)
    return Evidence(Ground.RAN_WELL, points, borne)


def _fits(case: Case, influence: Influence) -> Evidence:
    return Evidence(Ground.FITS, _FITS) if case.candidate.is_typical else Evidence(Ground.UNTYPICAL, _UNTYPICAL)


def _routine(case: Case, influence: Influence) -> Evidence | None:
    """Counts against a change that its writer often makes with no harm: the more often, the more."""
    times = case.index.cluster.habits.routines.harmless_times(influence.rows[0])
    if times >= TIMES_FOR_A_HABIT:
        return Evidence(Ground.ROUTINE, max(_ROUTINE - math.log2(times / TIMES_FOR_A_HABIT), _MOST_ROUTINE), times)
    return None


_FOR_A_FAILURE = (_offered, _needed, _began_just_before, _was_borne, _came_last)
_FOR_A_CHANGE = (
    _reached_it_just_before,
    _fits,
    naming.other_is_named,
    contrasts.others_that_it_touches,
    contrasts.older_pods_are_well,
    contrasts.strangers_fail_too,
    _ran_well_with_it,
    _routine,
    contrasts.dependency_still_serves,
    contrasts.other_clients_fail,
)
