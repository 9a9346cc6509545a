"""The evidence in what was said: whether an error or a log names a candidate, or names another."""

import re
from collections.abc import Iterator
from dataclasses import replace

from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.base import effects
from detector.engine.base.keys import Key, name_of, namespace_of
from detector.engine.causes import exposure, manners
from detector.engine.causes.assessment import Evidence, Ground
from detector.engine.causes.candidate import Case, Offer
from detector.engine.model.influence import Influence
from detector.engine.model.signal_names import SignalName
from detector.observations.facts import Workload

_NAMED = 4.0
_OTHER_IS_NAMED = -3.0


def named(case: Case) -> Iterator[Evidence]:
    """Counts for it if the error, or the log that was read, names it or the way to it."""
    candidate, influence, steps = case.candidate, case.candidate.influence, case.candidate.way.steps
    # That an error names an object says little of a change to it which has other effects.
    is_to_a_suspect = len(steps) == 1 and any(suspect.key == steps[0].key for suspect in case.alert.suspects)
    is_suspected = is_to_a_suspect and candidate.is_typical if influence else candidate.way.is_named
    if is_suspected:
        yield Evidence(Ground.SUSPECTED, _NAMED, key=steps[0].key)
    elif influence is not None and candidate.is_typical and _has_given_the_pods_a_value(case, influence):
        yield Evidence(Ground.IN_THE_PODS, _NAMED)
    elif key := _named_in_text(case):
        yield Evidence(Ground.NAMED, _NAMED, key=key)


def other_is_named(case: Case, influence: Influence) -> Iterator[Evidence]:
    """Counts against it if the error says that something else is at fault."""
    if any(named(case)):
        return
    for other in case.others:
        # The subject's own change may be what led it to a suspect.
        is_suspect = other.offer in (Offer.SUSPICION, Offer.MENTION) and not case.candidate.is_own_change
        # A program tells of the one thing that stopped it, whereas the scheduler lists every obstacle on every node.
        may_be_its_complaint = case.mode in effects.UNWELL and other.is_typical and not other.is_own_change
        if is_suspect or (may_be_its_complaint and any(named(replace(case, candidate=other)))):
            yield Evidence(Ground.OTHER_IS_NAMED, _OTHER_IS_NAMED, key=other.way.steps[-1].key)
            return


def _named_in_text(case: Case) -> Key | None:
    steps, influence, subject = case.candidate.way.steps, case.candidate.influence, case.alert.subject
    keys = {name_of(step.key): step.key for step in (steps[-1:] if influence else steps)}
    if steps:
        keys |= dict.fromkeys(case.candidate.way.symptoms, steps[0].key)
    if influence is not None:
        keys |= dict.fromkeys(influence.names, influence.rows[0].key)
    said = case.index.shared(_what_was_said, case.alert.key)
    # Any message may have the subject's own name or namespace in it.
    for name in sorted(keys.keys() - {"", name_of(subject), namespace_of(subject)}):
        if name in said and re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", said):
            return keys[name]
    return None


def _what_was_said(index: AlertIndex, alert_key: str) -> str:
    alert = index.alerts[alert_key]
    known, container = index.cluster.objects.get(alert.subject), manners.failing_container(index, alert)
    tails = [tail for _, tail in known.signals_of(SignalName.LOG_TAIL)] if known else []
    last_words = container.exit.message if container and container.exit else ""
    return "\n".join([alert.finding.quote, last_words, *(tail.message for tail in tails if tail.last >= alert.began)])


def _has_given_the_pods_a_value(case: Case, influence: Influence) -> bool:
    """Whether the failing pods have a limit that their template does not ask for, and that the change has set."""
    workload = case.index.cluster.state(case.alert.subject, Workload)
    if workload is None or workload.template is None:
        return False
    asked_for = {limit for container in workload.template.containers for limit in container.limits.items()}
    pods = exposure.failing_pods(case.index.cluster, case.alert)
    containers = (container for pod in pods if pod.template for container in pod.template.containers)
    given = {f"{name}={value}" for each in containers for name, value in each.limits.items() - asked_for}
    return any(given & (set(row.new.split(", ")) - set(row.old.split(", "))) for row in influence.rows)
