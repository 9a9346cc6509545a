"""Answers, for one object, which incident it is part of, and why it does or does not alert."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from itertools import islice

from detector.engine.base import words
from detector.engine.base.keys import Key, kind_of, subject_key, subject_of, title
from detector.engine.engine import Engine
from detector.engine.explanation import answers, causes, habits, knowledge, lookup, parts, planned
from detector.engine.explanation.involvement import involvements
from detector.engine.explanation.model import Explanation, Question
from detector.engine.explanation.troubles import Examination
from detector.engine.output import Incident, Subject

_MOST_MATCHES = 5  # of a name that is in many namespaces
_MOST_OBJECTS = 5000  # the engine detects nothing while it explains, and this many take it under a second
_MOST_TROUBLES = 30
_MOST_INCIDENTS = 10
_MOST_SEARCHES = 5  # for a cause; each takes up to a screenful
_MOST_LINES = 5  # of each list that is only background

_EFFECTS = {"ignored": "ignores", "disabled": "switches off", "shadow": "shows but does not send", "delayed": "delays"}


def explain(engines: Iterable[Engine], question: Question) -> list[Explanation]:
    """Returns an explanation for each object that the question names. A cluster that has none says so."""
    asked = (engine for engine in engines if question.cluster in ("", engine.cluster))
    return [explanation for engine in asked for explanation in _in_cluster(engine, question)]


def most_telling(explanations: Sequence[Explanation]) -> tuple[Explanation, ...]:
    """Returns the explanations worth showing, those with a firing incident first.

    In a fleet, clusters that know nothing of the object are shown only if all are such.
    """
    chosen = [each for each in explanations if each.found or each.incidents or each.why or each.changes]
    return tuple(sorted(chosen or explanations, key=lambda each: (not _fires(each), each.cluster)))


def _fires(explanation: Explanation) -> bool:
    return any(incident.state in ("firing", "shadow") for incident in explanation.incidents)


def _in_cluster(engine: Engine, question: Question) -> list[Explanation]:
    cluster = engine.model
    incidents = [incident for incident in engine.incidents() if incident.closed is None]
    casts = parts.casts(engine, incidents)
    # An incident may name what is not there: a Secret that is missing, a workload that was deleted, an image.
    named = {key for cast in casts for key in cast.parts} | {subject_key(incident.root) for incident in incidents}
    keys = lookup.keys_named(cluster, question, named | cluster.change_log.keys_named(question.name))
    if not keys:
        return [_explain_absence(engine, question)]
    paging = {key for cast in casts if cast.incident.firing for key in cast.parts}
    keys.sort(key=lambda key: (key not in paging, key not in named, not lookup.is_found(cluster, key)))
    return [_explain(engine, key, len(keys), incidents, casts) for key in keys[:_MOST_MATCHES]]


def _explain(
    engine: Engine, key: Key, matches: int, incidents: Sequence[Incident], casts: Sequence[parts.Cast]
) -> Explanation:
    cluster, now = engine.model, engine.now
    family, found = list(islice(lookup.family(cluster, key), _MOST_OBJECTS)), lookup.is_found(cluster, key)
    examination = Examination(engine, family)
    troubles, involved = examination.troubles(), involvements(cluster, casts, key, family)
    subjects = {subject_of(each) for each in (*family, cluster.top_owner(key))}
    searches = causes.searches(engine, incidents, subjects, troubles[:_MOST_TROUBLES], involved)
    why = list(islice(searches, _MOST_SEARCHES + 1))
    blindness = tuple(_blindness(engine, family, examination))
    if involved:
        answer = answers.of_incidents(involved, troubles, now)
    elif troubles:
        answer = answers.of_troubles(troubles, now)
    elif why:
        answer = answers.of_root_of_hints(why[0])
    elif found:
        answer = answers.of_health(is_blind=bool(blindness))
    else:
        answer = f"{title(key)} is in no open incident, and only its past is known."
    state = list(knowledge.state(cluster, key, family) if found else knowledge.absence(cluster, key, is_named=True))
    state += _left_out(len(family), len(involved), len(troubles), len(why), matches)
    changes = [change for change in engine.changes() if change.subject in subjects]
    mistakes = [mistake.text for mistake in engine.policy.mistakes(key, *family)[:_MOST_LINES]]
    return Explanation(
        cluster=engine.cluster,
        as_of=words.moment(now),
        subject=subject_of(key),
        found=found,
        answer=" ".join([answer, *mistakes[:1]]),
        incidents=tuple(involved[:_MOST_INCIDENTS]),
        state=tuple(state),
        known=(*state, *knowledge.internals(cluster, key, family)),
        troubles=tuple(troubles[:_MOST_TROUBLES]),
        why=tuple(why[:_MOST_SEARCHES]),
        blindness=blindness,
        planned=tuple(islice(planned.churn(cluster, family), _MOST_LINES)),
        settings=(*mistakes, *_settings(engine, key, [*examination.rules, *engine.warm_up()])),
        changes=tuple(f"{words.clock(change.time, now)}: {change.text}" for change in changes[-_MOST_LINES:]),
        earlier=tuple(_earlier(engine, subjects)),
        checked=tuple(sorted(examination.rules.keys() - {trouble.alertname for trouble in troubles})) if found else (),
        warm_up={name: progress for name, progress in engine.warm_up().items() if progress < 1},
        baselines=tuple(engine.learners.summaries(key)),
        habits=tuple(islice(habits.habits_of(cluster, key, family), _MOST_TROUBLES)),
    )


def _explain_absence(engine: Engine, question: Question) -> Explanation:
    cluster, key = engine.model, lookup.presumed_key(question)
    known = list(knowledge.absence(cluster, key, is_named=False))
    if similar := lookup.near_misses(cluster, question):
        known.append(f"These are known: {words.listed(similar)}.")
    return Explanation(
        cluster=engine.cluster,
        as_of=words.moment(engine.now),
        subject=subject_of(key),
        found=False,
        answer=f"Nothing is known of {title(key)}.",
        state=tuple(known),
        known=tuple(known),
        blindness=tuple(knowledge.blindness(cluster, ("Event", kind_of(key)))),
    )


def _blindness(engine: Engine, family: Sequence[Key], examination: Examination) -> Iterator[str]:
    read = {"Event", *map(kind_of, family), *(kind for rule in examination.rules.values() for kind in rule.needs)}
    yield from knowledge.blindness(engine.model, read)
    for name in sorted(engine.errors().keys() & examination.rules.keys()):
        yield f"The rule {name} has failed on some object; the detector's log says why."
    if engine.failure:
        yield words.because("The detector has failed, and no alert can go out", engine.failure) + "."


def _left_out(objects: int, incidents: int, troubles: int, searches: int, matches: int) -> Iterator[str]:
    if objects == _MOST_OBJECTS:
        yield f"Only the first {_MOST_OBJECTS:,} of its objects were examined."
    if incidents > _MOST_INCIDENTS:
        yield f"Only {_MOST_INCIDENTS} of its {incidents:,} incidents are shown. `detector incidents` lists them all."
    if troubles > _MOST_TROUBLES:
        yield f"Only {_MOST_TROUBLES} of its {troubles:,} troubles are shown."
    if searches > _MOST_SEARCHES:
        yield f"The causes of only {_MOST_SEARCHES} troubles are shown. Ask about one object for its own."
    if matches > _MOST_MATCHES:
        yield f"{matches} objects have this name, and {_MOST_MATCHES} are shown. Give a namespace to choose."


def _earlier(engine: Engine, subjects: Set[Subject]) -> Iterator[str]:
    for alert in [each for each in engine.resolved() if each.subject in subjects][-_MOST_LINES:]:
        fired, ended = alert.starts_at or 0, alert.ends_at or 0
        when = f"at {words.clock(fired, engine.now)}, for {words.span(ended - fired)}"
        yield f"{alert.labels['alertname']} fired {when}: {alert.annotations['summary']}"


def _settings(engine: Engine, key: Key, alertnames: Sequence[str]) -> Iterator[str]:
    """Yields a line for each setting that would hold an alert back. One setting may cover every rule."""
    covered: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for name in sorted(set(alertnames)):
        for restraint in engine.policy.restraints(name, key):
            covered[restraint.source, restraint.effect].append(name)
    for (source, effect), names in covered.items():
        which = "every alert" if len(names) == len(set(alertnames)) else words.listed(names, most=10)
        yield f"{source} {_EFFECTS[effect]} {which}."
