"""Answers "why did it not alert?" for one object."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from detector.engine.base import words
from detector.engine.base.keys import Key, kind_of, subject_of, title
from detector.engine.engine import Engine
from detector.engine.explanation import causes, habits, knowledge, lookup, planned
from detector.engine.explanation.model import CauseSearch, Explanation, Question, Trouble
from detector.engine.explanation.troubles import Examination

_MOST_MATCHES = 5  # of a name that is in many namespaces
_MOST_OBJECTS = 5000  # the engine detects nothing while it explains, and this many take it under a second
_MOST_TROUBLES = 30
_MOST_SEARCHES = 5  # for a cause; each takes up to a screenful
_MOST_LINES = 5  # of each list that is only background

_EFFECTS = {"ignored": "ignores", "disabled": "switches off", "shadow": "shows but does not send", "delayed": "delays"}


def explain(engines: Iterable[Engine], question: Question) -> list[Explanation]:
    """Returns an explanation for each object that the question names. A cluster that has none says so."""
    explanations = []
    for engine in engines:
        if question.cluster in ("", engine.cluster):
            keys = lookup.keys_named(engine.model, question)
            explanations += [_explain(engine, key, len(keys)) for key in keys[:_MOST_MATCHES]]
            if not keys:
                explanations.append(_explain_absence(engine, question))
    return explanations


def most_telling(explanations: Sequence[Explanation]) -> tuple[Explanation, ...]:
    """Returns the explanations worth showing. In a fleet, clusters that lack the object are shown only if all do."""
    chosen = [each for each in explanations if each.found or each.why] or explanations
    return tuple(sorted(chosen, key=lambda each: each.cluster))


def _explain(engine: Engine, key: Key, matches: int) -> Explanation:
    cluster = engine.model
    family = list(islice(lookup.family(cluster, key), _MOST_OBJECTS))
    examination = Examination(engine, family)
    troubles = examination.troubles()
    read = {"Event", *map(kind_of, family), *(kind for rule in examination.rules.values() for kind in rule.needs)}
    blindness = list(knowledge.blindness(cluster, read))
    failed = sorted(engine.errors().keys() & examination.rules.keys())
    blindness += [f"The rule {name} has failed on some object; the detector's log says why." for name in failed]
    if engine.failure:
        blindness.append(words.because("The detector has failed, and no alert can go out", engine.failure) + ".")
    known = list(knowledge.known(cluster, key, family))
    if len(family) == _MOST_OBJECTS:
        known.append(f"Only the first {_MOST_OBJECTS:,} of its objects were examined.")
    if len(troubles) > _MOST_TROUBLES:
        known.append(f"Only {_MOST_TROUBLES} of its {len(troubles):,} troubles are shown.")
    if matches > _MOST_MATCHES:
        known.append(f"{matches} objects have this name, and {_MOST_MATCHES} are shown. Give a namespace to choose.")
    subjects = {subject_of(each) for each in (*family, cluster.top_owner(key))}
    why = list(islice(causes.searches(engine, subjects, troubles[:_MOST_TROUBLES]), _MOST_SEARCHES + 1))
    if len(why) > _MOST_SEARCHES:
        known.append(f"The causes of only {_MOST_SEARCHES} troubles are shown. Ask about one object for its own.")
    answer = _answer_for_root(why[0]) if why and not troubles else _answer(troubles, is_blind=bool(blindness))
    changes = [change for change in engine.changes() if change.subject in subjects]
    earlier = [alert for alert in engine.resolved() if alert.subject in subjects]
    mistakes = [mistake.text for mistake in engine.policy.mistakes(key, *family)[:_MOST_LINES]]
    return Explanation(
        cluster=engine.cluster,
        as_of=words.moment(engine.now),
        subject=subject_of(key),
        found=True,
        answer=" ".join([answer, *mistakes[:1]]),
        known=tuple(known),
        troubles=tuple(troubles[:_MOST_TROUBLES]),
        why=tuple(why[:_MOST_SEARCHES]),
        blindness=tuple(blindness),
        planned=tuple(islice(planned.churn(cluster, family), _MOST_LINES)),
        settings=(*mistakes, *_settings(engine, key, [*examination.rules, *engine.warm_up()])),
        changes=tuple(f"{words.moment(change.time)}: {change.text}" for change in changes[-_MOST_LINES:]),
        earlier=tuple(
            f"{alert.labels['alertname']} fired at {words.moment(alert.starts_at or 0)} and resolved at "
            f"{words.moment(alert.ends_at or 0)}: {alert.annotations['summary']}"
            for alert in earlier[-_MOST_LINES:]
        ),
        checked=tuple(sorted(examination.rules.keys() - {trouble.alertname for trouble in troubles})),
        warm_up={name: progress for name, progress in engine.warm_up().items() if progress < 1},
        baselines=tuple(engine.learners.summaries(key)),
        habits=tuple(islice(habits.habits_of(cluster, key, family), _MOST_TROUBLES)),
    )


def _explain_absence(engine: Engine, question: Question) -> Explanation:
    cluster, key = engine.model, lookup.presumed_key(question)
    known = list(knowledge.absence(cluster, key))
    if similar := lookup.near_misses(cluster, question):
        known.append(f"These are known: {words.listed(similar)}.")
    # A root need not be an object that is there: it may be a Secret that is missing, or a Service that was deleted.
    roots = {each.root for each in engine.incidents() if lookup.is_named(each.root, question)}
    why = tuple(islice(causes.searches(engine, roots, ()), _MOST_SEARCHES))
    return Explanation(
        cluster=engine.cluster,
        as_of=words.moment(engine.now),
        subject=subject_of(key),
        found=False,
        answer=_answer_for_root(why[0]) if why else f"Nothing is known of {title(key)}.",
        known=tuple(known),
        why=why,
        blindness=tuple(knowledge.blindness(cluster, ("Event", kind_of(key)))),
    )


def _answer_for_root(search: CauseSearch) -> str:
    leads = "leads" if search.confident else "may lead"
    return f"It has no alert of its own, but the trouble of incident {search.incident} {leads} to it."


def _answer(troubles: Sequence[Trouble], *, is_blind: bool) -> str:
    if not troubles:
        return "No rule finds anything wrong" + (", but not everything is in sight." if is_blind else ".")
    first = troubles[0]
    names = words.listed(dict.fromkeys(trouble.alertname for trouble in troubles if trouble.state == first.state))
    if first.state == "pending" and first.fires_at:
        return f"Not yet: {first.alertname} is pending, and fires at {first.fires_at} if nothing changes."
    return {
        "firing": f"It does alert: {names}.",
        "shadow": f"It does alert, but in shadow mode, so nothing is sent: {names}.",
        "pending": f"Not yet: there is too little evidence for {names}.",
        "expected": f"Something is wrong, but planned work causes it, so it waits until {first.fires_at}: {names}.",
        "held": f"Something is wrong, but the detector cannot see enough to judge it: {names}.",
        "ignored": f"Something is wrong, but a setting or an annotation silences it: {names}.",
        "hint": f"There is only a hint, which is never sent: {names}.",
    }[first.state]


def _settings(engine: Engine, key: Key, alertnames: Sequence[str]) -> Iterator[str]:
    """Yields a line for each setting that would hold an alert back. One setting may cover every rule."""
    covered: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for name in sorted(set(alertnames)):
        for restraint in engine.policy.restraints(name, key):
            covered[restraint.source, restraint.effect].append(name)
    for (source, effect), names in covered.items():
        which = "every alert" if len(names) == len(set(alertnames)) else words.listed(names, most=10)
        yield f"{source} {_EFFECTS[effect]} {which}."
