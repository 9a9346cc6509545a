"""The answer of `detector explain`, for a terminal. The page shows the same sections."""

from collections.abc import Iterator, Sequence

import click

from detector.engine.explanation.model import ExplainResponse, Explanation
from detector.reports import certainty
from detector.reports.terminal import entry
from detector.reports.untrusted import safe
from detector.reports.wording import title

_COLOURS = {"firing": "red", "pending": "yellow", "held": "red"}


def sections(explanation: Explanation) -> list[tuple[str, Sequence[str]]]:
    """Returns the sections that are plain lines, with those that may be the answer first.

    Troubles, causes and baselines are drawn apart.
    """
    warm_up = [f"{name} is {done:.0%} warmed up, and cannot fire yet." for name, done in explanation.warm_up.items()]
    checked = [f"These found nothing: {', '.join(explanation.checked)}."] if explanation.checked else []
    every = {
        "Blind": explanation.blindness,
        "Planned": explanation.planned,
        "Settings": explanation.settings,
        "Usual": [habit.text for habit in explanation.habits],
        "Known": explanation.known,
        "Changes": explanation.changes,
        "Earlier": explanation.earlier,
        "Rules": checked,
        "Learning": warm_up,
    }
    return [(caption, lines) for caption, lines in every.items() if lines]


def render(answer: ExplainResponse) -> str:
    blocks = ["\n".join(_lines(explanation)) for explanation in answer.explanations]
    if answer.skipped:
        blocks.append("\n".join(entry("Skipped", answer.skipped, "yellow")))
    return "\n\n".join(blocks)


def _lines(explanation: Explanation) -> Iterator[str]:
    standing = f"{title(explanation.subject)} in cluster {explanation.cluster}, as of {explanation.as_of}"
    yield click.style(safe(explanation.answer), bold=True)
    yield click.style(safe(standing), dim=True)
    for trouble in explanation.troubles:
        since = f" (since {trouble.since})" if trouble.since else ""
        lines = [f"{trouble.alertname}: {trouble.summary}{since}", *trouble.why]
        yield from ("", *entry(trouble.state.upper(), lines, _COLOURS.get(trouble.state, "blue")))
    for search in explanation.why:
        yield from ("", *entry("WHY", [f"{search.problem} (incident {search.incident})"], "blue"))
        yield from certainty.in_terminal(certainty.sections(search))
    yield ""
    for caption, section in sections(explanation):
        yield from entry(caption, section)
    yield from entry("Learned", [f"{baseline.alertname}: {baseline.text}" for baseline in explanation.baselines])
