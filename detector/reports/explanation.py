"""The answer of `detector explain`, for a terminal. The page shows the same sections."""

from collections.abc import Iterator, Sequence

import click

from detector.engine.base import words
from detector.engine.explanation.model import ExplainResponse, Explanation, Involvement, time_of
from detector.reports import certainty
from detector.reports.terminal import command, entry
from detector.reports.untrusted import safe
from detector.reports.wording import title

_COLOURS = {"firing": "red", "pending": "yellow", "held": "red", "critical": "red", "warning": "yellow"}

Sections = list[tuple[str, Sequence[str]]]


def sections(explanation: Explanation) -> Sections:
    """Returns the sections that are plain lines, with those that may be the answer first.

    Incidents, troubles, causes and baselines are drawn apart.
    """
    every = {
        "Blind": explanation.blindness,
        "Planned": explanation.planned,
        "Settings": explanation.settings,
        "Usual": [habit.text for habit in explanation.habits],
        "Now": explanation.state,
        "Changes": explanation.changes,
        "Earlier": explanation.earlier,
    }
    return [(caption, lines) for caption, lines in every.items() if lines]


def internals(explanation: Explanation) -> Sections:
    """Returns the sections that tell of the detector more than of the object."""
    warm_up = [f"{name} is {done:.0%} warmed up, and cannot fire yet." for name, done in explanation.warm_up.items()]
    every = {
        "Observed": [line for line in explanation.known if line not in explanation.state],
        "Rules": [f"These found nothing: {', '.join(explanation.checked)}."] if explanation.checked else [],
        "Learning": warm_up,
    }
    return [(caption, lines) for caption, lines in every.items() if lines]


def learned(explanation: Explanation) -> list[str]:
    return [f"{baseline.alertname}: {baseline.text}" for baseline in explanation.baselines]


def heading(explanation: Explanation) -> tuple[str, str]:
    """Returns the title of the incident that the answer opens with, and the rest. With none, all comes first."""
    first = words.sentence(explanation.incidents[0].title) if explanation.incidents else explanation.answer
    return first, explanation.answer.removeprefix(first).strip()


def standing(explanation: Explanation) -> str:
    cluster = f"cluster {explanation.cluster}"
    is_the_cluster = explanation.subject.kind == "Cluster" and not explanation.subject.group
    what = title(explanation.subject) if is_the_cluster else f"{title(explanation.subject)} in {cluster}"
    return f"{what}, as of {words.clock(time_of(explanation.as_of))}"


def badge(incident: Involvement) -> str:
    return incident.severity if incident.state == "firing" else incident.state


def status(incident: Involvement, explanation: Explanation) -> str:
    """Returns an incident's id, state and age: "Incident 00a0f03ec0, firing, began 6 min ago"."""
    said = [f"Incident {incident.id}", incident.state]
    if incident.began_at is not None:
        said.append(f"began {words.span(time_of(explanation.as_of) - time_of(incident.began_at))} ago")
    if incident.silenced:
        said.append("silenced or acknowledged")
    return ", ".join(said)


def render(answer: ExplainResponse, *, verbose: bool = False) -> str:
    blocks = ["\n".join(_lines(explanation, verbose)) for explanation in answer.explanations]
    if answer.skipped:
        blocks.append("\n".join(entry("Skipped", answer.skipped, "yellow")))
    return "\n\n".join(blocks)


def _lines(explanation: Explanation, verbose: bool) -> Iterator[str]:
    first, rest_of_answer = heading(explanation)
    yield click.style(safe(first), bold=True)
    yield from filter(None, [safe(rest_of_answer)])
    yield click.style(safe(standing(explanation)), dim=True)
    yield from _incidents(explanation)
    for trouble in explanation.troubles:
        since = f" (since {words.clock(time_of(trouble.since), time_of(explanation.as_of))})" if trouble.since else ""
        lines = [f"{trouble.alertname}: {trouble.summary}{since}", *trouble.why]
        yield from ("", *entry(trouble.state.upper(), lines, _COLOURS.get(trouble.state, "blue")))
    for search in explanation.why:
        yield from ("", *entry("WHY", [f"{search.problem} (incident {search.incident})"], "blue"))
        yield from certainty.in_terminal(certainty.sections(search))
    rest = [*sections(explanation), ("Learned", learned(explanation)), *(internals(explanation) if verbose else ())]
    if lines := [line for caption, section in rest for line in entry(caption, section)]:
        yield from ("", *lines)


def _incidents(explanation: Explanation) -> Iterator[str]:
    """Yields the incidents. The answer has given the title of the first, and the object's part in it."""
    for rank, incident in enumerate(explanation.incidents):
        told = [f"{words.sentence(incident.title)} {incident.text}".strip()] if rank else []
        caption = badge(incident)
        yield from ("", *entry(caption.upper(), [*told, status(incident, explanation)], _COLOURS.get(caption, "blue")))
        if not rank:
            yield from entry("Impact", filter(None, [incident.impact]))
            yield from command("Next", incident.next_step)
