"""The evidence in what was said: whether an error or a log names a candidate, or names another."""

import re
from collections.abc import Sequence
from functools import lru_cache

from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base import effects
from detector.engine.base.keys import Key, name_of, namespace_of
from detector.engine.causes import exposure, manners
from detector.engine.causes.assessment import Evidence, Ground
from detector.engine.causes.candidate import Candidate, Case, Offer
from detector.engine.model.influence import Influence
from detector.engine.model.signal_names import SignalName
from detector.observations.facts import Workload

_NAMED = 4.0
_OTHER_IS_NAMED = -3.0
_OF_SUSPECTS = Offer.SUSPICION, Offer.MENTION


def namings(index: AlertIndex, alert: AlertState, candidates: Sequence[Candidate]) -> list[Evidence | None]:
    """Returns for each candidate the evidence that the error, or the log that was read, names it or the way to it."""
    said = _what_was_said(index, alert)
    return [_naming(index, alert, candidate, said) for candidate in candidates]


def accused(
    index: AlertIndex, alert: AlertState, candidates: Sequence[Candidate], named: Sequence[Evidence | None]
) -> list[Candidate]:
    """Returns the candidates that the error says are at fault. `named` are their `namings`."""
    # A program tells of the one thing that stopped it, whereas the scheduler lists every obstacle on every node.
    is_a_complaint = index.failure_mode(alert) in effects.UNWELL
    return [
        each
        for each, naming in zip(candidates, named, strict=True)
        if each.offer in _OF_SUSPECTS or (is_a_complaint and naming and each.is_typical and not each.is_own_change)
    ]


def other_is_named(case: Case, influence: Influence) -> Evidence | None:
    """Counts against it if the error says that something else is at fault."""
    if case.naming:
        return None
    for other in case.accused:
        may_have_led_to_it = case.candidate.is_own_change and other.offer in _OF_SUSPECTS
        if not may_have_led_to_it:
            return Evidence(Ground.OTHER_IS_NAMED, _OTHER_IS_NAMED, key=other.way.steps[-1].key)
    return None


def _naming(index: AlertIndex, alert: AlertState, candidate: Candidate, said: str) -> Evidence | None:
    if _is_suspected(alert, candidate):
        return Evidence(Ground.SUSPECTED, _NAMED, key=candidate.way.steps[0].key)
    influence = candidate.influence
    if influence is not None and candidate.is_typical and _has_given_the_pods_a_value(index, alert, influence):
        return Evidence(Ground.IN_THE_PODS, _NAMED)
    key = _named_in(said, alert.subject, candidate)
    return Evidence(Ground.NAMED, _NAMED, key=key) if key else None


def _is_suspected(alert: AlertState, candidate: Candidate) -> bool:
    if candidate.influence is None:
        return candidate.way.is_named
    steps = candidate.way.steps
    is_to_a_suspect = len(steps) == 1 and steps[0].key in [suspect.key for suspect in alert.suspects]
    # That an error names an object says little of a change to it which has other effects.
    return is_to_a_suspect and candidate.is_typical


def _named_in(said: str, subject: Key, candidate: Candidate) -> Key | None:
    steps, influence = candidate.way.steps, candidate.influence
    keys = {name_of(step.key): step.key for step in (steps[-1:] if influence else steps)}
    if steps:
        keys |= dict.fromkeys(candidate.way.symptoms, steps[0].key)
    if influence is not None:
        keys |= dict.fromkeys(influence.names, influence.rows[0].key)
    for name in sorted(filter(said.__contains__, keys)):
        # Any message may have the subject's own name or namespace in it.
        if name not in ("", name_of(subject), namespace_of(subject)) and _as_a_word(name).search(said):
            return keys[name]
    return None


@lru_cache(256)
def _as_a_word(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w-]){re.escape(name)}(?![\w-])")


def _what_was_said(index: AlertIndex, alert: AlertState) -> str:
    known, container = index.cluster.objects.get(alert.subject), manners.failing_container(index, alert)
    tails = [tail for _, tail in known.signals_of(SignalName.LOG_TAIL)] if known else []
    last_words = container.exit.message if container and container.exit else ""
    return "\n".join([alert.finding.quote, last_words, *(tail.message for tail in tails if tail.last >= alert.began)])


def _has_given_the_pods_a_value(index: AlertIndex, alert: AlertState, influence: Influence) -> bool:
    """Whether the failing pods have a limit that their template does not ask for, and that the change has set."""
    if not any("=" in row.new for row in influence.rows):  # as every limit has
        return False
    workload = index.cluster.state(alert.subject, Workload)
    if workload is None or workload.template is None:
        return False
    asked_for = {limit for container in workload.template.containers for limit in container.limits.items()}
    pods = exposure.failing_pods(index.cluster, alert)
    containers = (container for pod in pods if pod.template for container in pod.template.containers)
    given = {f"{name}={value}" for each in containers for name, value in each.limits.items() - asked_for}
    return any(given & (set(row.new.split(", ")) - set(row.old.split(", "))) for row in influence.rows)
