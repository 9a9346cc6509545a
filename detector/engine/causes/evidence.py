"""Scores a candidate. Each row is one sort of evidence, and none knows a kind of object.

A point is roughly a doubling of the odds. The figures are judgement, checked against `load-tests/planted`.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from detector.config.values import HOUR, MINUTE
from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base import effects
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.keys import Key, name_of, namespace_of
from detector.engine.causes import exposure
from detector.engine.causes.assessment import Evidence, Ground
from detector.engine.causes.candidate import Candidate, Offer
from detector.engine.causes.timing import NOTICING, OWN_PODS
from detector.engine.model.change_log import ChangeType
from detector.engine.model.influence import Influence, Tie, touched_by
from detector.engine.model.signal_names import SignalName
from detector.observations.facts import Pod

_NAMED = 4.0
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
_FITS = 1.5  # and as much against, if it does not
_OTHER_IS_NAMED = -3.0
_CONTRAST = 3.0
_WEIGHT_OF_THE_WELL = 1 / 3  # beside others that fail: a broad change harms only those that need what it takes away
_MOST_COMPARED = 20
_RAN_WELL = -3.0  # for two hours; probes and retries can hide a fault for the first five minutes
_STARTED_WELL = -1.0  # a bad setting mostly shows at the start
_ROUTINE = -2.0
_TIMES_FOR_A_HABIT = 3
_HARMLESS_AFTER = 15 * MINUTE  # an earlier write that is older than this has shown what it does
_STILL_SERVES = -3.0


@dataclass(frozen=True)
class Case:
    """What a row may look at."""

    index: AlertIndex
    alert: AlertState
    candidate: Candidate
    others: Sequence[Candidate]

    @property
    def mode(self) -> FailureMode:
        return self.index.failure_mode(self.alert)


def evidence_for(case: Case) -> tuple[Evidence, ...]:
    found = [*_named(case), *_tied(case)]
    if influence := case.candidate.influence:
        found += (each for row in _FOR_A_CHANGE for each in row(case, influence))
    else:
        found += (each for row in _FOR_A_FAILURE for each in row(case))
    return tuple(each for each in found if each.points)


# For any candidate.


def _named(case: Case) -> Iterator[Evidence]:
    """The error, or the log that was read, names it or the way to it."""
    candidate, subject = case.candidate, case.alert.subject
    steps, influence = candidate.way.steps, candidate.influence
    # That an error names an object says little of a change to it which has other effects.
    is_change_to_suspect = len(steps) == 1 and candidate.is_typical
    if candidate.way.is_named and (influence is None or is_change_to_suspect):
        yield Evidence(Ground.SUSPECTED, _NAMED, key=steps[0].key)
        return
    # Any message may have the subject's own name or namespace in it.
    names = {name_of(step.key): step.key for step in (steps[-1:] if influence else steps)}
    names |= dict.fromkeys(influence.names, influence.rows[0].key) if influence else {}
    said = case.index.shared(_what_was_said, case.alert.key)
    for name in sorted(names.keys() - {"", name_of(subject), namespace_of(subject)}):
        if name in said and re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", said):
            yield Evidence(Ground.NAMED, _NAMED, key=names[name])
            return


def _what_was_said(index: AlertIndex, alert_key: str) -> str:
    alert = index.alerts[alert_key]
    known = index.cluster.objects.get(alert.subject)
    tails = [tail for _, tail in known.signals_of(SignalName.LOG_TAIL)] if known else []
    return "\n".join([alert.finding.quote, *(tail.message for tail in tails if tail.last >= alert.began)])


def _tied(case: Case) -> Iterator[Evidence]:
    way = case.candidate.way
    yield Evidence(Ground.TIED, _TIES[way.tie] + _EACH_FURTHER_HOP * max(0, len(way.steps) - 1))


def _closeness(gap: float) -> float:
    """Returns 1 for a minute or less, and 0 for an hour or more."""
    return 1 - _share_of(gap, MINUTE, HOUR)


def _for_running_well(time: float) -> float:
    return _RAN_WELL * _share_of(time, 5 * MINUTE, 2 * HOUR)


def _share_of(time: float, least: float, most: float) -> float:
    """Returns where a time lies between two others, from 0 to 1, on a scale on which each doubling counts the same."""
    return min(1.0, math.log(max(time, least) / least) / math.log(most / least))


# For a failure, a hint, or what the victims point to.


def _offered(case: Case) -> Iterator[Evidence]:
    yield _OFFERS[case.candidate.offer]


def _needed(case: Case) -> Iterator[Evidence]:
    if case.candidate.is_sufficient:
        yield Evidence(Ground.NEEDED, _NEEDED)


def _began_just_before(case: Case) -> Iterator[Evidence]:
    began, onset = case.candidate.began, case.alert.since
    if began is None or onset is None:
        return
    gap = onset - began
    # One that seems to have come second may only have been noticed late.
    points = _TIMING * _closeness(gap) if gap >= -OWN_PODS else _TIMING / 3
    steps = case.candidate.way.steps
    yield Evidence(Ground.JUST_BEFORE, points, gap, steps[-1].key if steps else case.alert.subject)


def _was_borne(case: Case) -> Iterator[Evidence]:
    """The subject did without it for a long time."""
    began, onset = case.candidate.began, case.alert.since
    if began is None or onset is None or case.candidate.way.is_needed or not case.candidate.way.steps:
        return
    made = [pod.created or 0.0 for pod in exposure.failing_pods(case.index.cluster, case.alert)]
    borne = onset - max(began, min(made, default=0.0))
    yield Evidence(Ground.RAN_WELL, _for_running_well(borne), borne)


def _came_last(case: Case) -> Iterator[Evidence]:
    """Its pods may be both crashing and on a dead node. What began last is what brought it down."""
    failures = [each for each in case.others if each.is_sufficient]
    if case.mode in effects.GENERIC and len(failures) > 1 and case.candidate.is_sufficient:
        if case.candidate.diagnosis.cause.began >= max(each.diagnosis.cause.began for each in failures):
            yield Evidence(Ground.CAME_LAST, _CAME_LAST)


# For a change.


def _reached_it_just_before(case: Case, influence: Influence) -> Iterator[Evidence]:
    alert = case.alert
    written, reached = influence.rows[0].time, exposure.exposure(case.index, alert, influence)
    gap, delay = exposure.onset(alert) - reached.time, reached.time - written
    if alert.since is None or (exposure.needs_new_pod(influence) and not reached.is_by_new_pod):
        yield Evidence(Ground.JUST_BEFORE, _UNSURE_TIMING * _closeness(gap), gap)
    elif delay <= NOTICING:
        yield Evidence(Ground.JUST_BEFORE, _TIMING * _closeness(gap), gap + delay)
    else:
        most = _DELAYED_TIMING + (_TIMING - _DELAYED_TIMING) * _closeness(delay)
        yield Evidence(Ground.FIRST_EXPOSURE, most * _closeness(gap), delay)


def _ran_well_with_it(case: Case, influence: Influence) -> Iterator[Evidence]:
    if case.alert.since is None:
        return
    reached = exposure.exposure(case.index, case.alert, influence)
    borne = exposure.onset(case.alert) - reached.time
    points = _for_running_well(borne)
    if reached.is_by_new_pod and borne > NOTICING:
        points = min(points, _STARTED_WELL)
    yield Evidence(Ground.RAN_WELL, points, borne)


def _fits(case: Case, influence: Influence) -> Iterator[Evidence]:
    yield Evidence(Ground.FITS, _FITS) if case.candidate.is_typical else Evidence(Ground.UNTYPICAL, -_FITS)


def _other_is_named(case: Case, influence: Influence) -> Iterator[Evidence]:
    """The error says what is at fault, and it is not this. The subject's own change may have led it there."""
    named = [each for each in case.others if each.offer in (Offer.SUSPICION, Offer.MENTION)]
    if named and not case.candidate.is_own_change and not any(_named(case)):
        yield Evidence(Ground.OTHER_IS_NAMED, _OTHER_IS_NAMED, key=named[0].way.steps[0].key)


def _contrast(case: Case, influence: Influence) -> Iterator[Evidence]:
    """The others that it touches fail in the same way, or are well."""
    index, alert = case.index, case.alert
    if case.candidate.bears_on != alert.subject:
        return
    ways = effects.UNWELL if case.mode in effects.UNWELL else {case.mode}
    acts_at_once = not exposure.exposure(index, alert, influence).is_by_new_pod
    written, failing, well = influence.rows[0].time, 0, 0
    for key in [each for each in _touched(index, influence) if each != alert.subject][:_MOST_COMPARED]:
        alerts = [each for each in index.alerts_on(key) if not each.hint]
        failing += any(index.failure_mode(each) in ways and each.began >= written - NOTICING for each in alerts)
        well += not alerts and (acts_at_once or _has_ready_pod_since(index, key, written))
    against = _WEIGHT_OF_THE_WELL * well if failing else well
    points = _CONTRAST * (failing - against) / (failing + against + 0.5)  # so that one alone counts for less than many
    yield (
        Evidence(Ground.OTHERS_FAIL, points, failing) if points > 0 else Evidence(Ground.OTHERS_ARE_WELL, points, well)
    )


def _touched(index: AlertIndex, influence: Influence) -> list[Key]:
    """Returns the workloads that it touches, worked out once for all of its victims."""
    row = influence.rows[0]
    question = touched_by, row.key, row.time, influence.tie
    touched: list[Key] = index.tracker.shared(question, lambda: touched_by(index.cluster, influence)).value
    return touched


def _has_ready_pod_since(index: AlertIndex, workload: Key, written: float) -> bool:
    return any(pod.ready and exposure.is_made_after(pod, written) for pod in index.cluster.owned(workload, Pod))


def _older_pods_are_well(case: Case, influence: Influence) -> Iterator[Evidence]:
    """Only the pods that were made after it fail."""
    cluster = case.index.cluster
    if not exposure.exposure(case.index, case.alert, influence).is_by_new_pod:
        return
    written = influence.rows[0].time
    ready = [pod for pod in cluster.owned(case.alert.subject, Pod) if pod.ready and not pod.terminating]
    older = sum(not exposure.is_made_after(pod, written) for pod in ready)
    if older and older == len(ready):
        yield Evidence(Ground.UNTOUCHED_ARE_WELL, _CONTRAST * older / (older + 0.5), older)


def _routine(case: Case, influence: Influence) -> Iterator[Evidence]:
    """This writer often makes such a change, with no harm. That does not hold for releases, each of which is new."""
    row = influence.rows[0]
    if row.type == ChangeType.ROLLOUT:
        return
    alike = (each for each in case.index.cluster.change_log.of(row.key) if each.field == row.field)
    times = {each.time for each in alike if each.writer == row.writer and each.time < row.time - _HARMLESS_AFTER}
    if len(times) >= _TIMES_FOR_A_HABIT:
        yield Evidence(Ground.ROUTINE, _ROUTINE, len(times))


def _still_serves(case: Case, influence: Influence) -> Iterator[Evidence]:
    """It would act inside a dependency's pods, and those look as well as ever. A policy acts on the way to them."""
    key, acts_inside = case.candidate.bears_on, influence.needs_restart or influence.tie is Tie.SAME
    if key != case.alert.subject and acts_inside and any(pod.ready for pod in case.index.cluster.owned(key, Pod)):
        yield Evidence(Ground.STILL_SERVES, _STILL_SERVES, key=key)


_FOR_A_FAILURE = (_offered, _needed, _began_just_before, _was_borne, _came_last)
_FOR_A_CHANGE = (
    _reached_it_just_before,
    _fits,
    _other_is_named,
    _contrast,
    _older_pods_are_well,
    _ran_well_with_it,
    _routine,
    _still_serves,
)
