"""The review of a span's pages, in a terminal."""

import json
from collections.abc import Iterator, Sequence

import click

from detector.engine.base import words
from detector.query.answers import CauseTally, IncidentBrief, Review, Tally
from detector.query.text import layout
from detector.reports import wording
from detector.reports.untrusted import safe

_BY_ITSELF = "Ended by itself: no change to its objects was seen"


def render(review: Review, most: int | None) -> str:
    """Returns the review, with up to `most` rows in each of its lists."""
    now, has_fleet = review.coverage.now(), len(review.coverage.clusters) > 1
    lines = list(layout.heading(_verdict(review), review.coverage))
    of_causes = ("PAGES", "IN SHADOW", "INCIDENTS", "LATEST", "CLUSTER", "CAUSE")
    of_incidents = ("ID", "BEGAN", "CLUSTER", "WHAT")
    silenced = [(*_incident(each.incident, now, has_fleet), " ".join(each.silences)) for each in review.silenced]
    recurring = [cause for cause in review.causes if len(cause.incidents) > 1]
    once = [cause for cause in review.causes if len(cause.incidents) == 1]
    sections: list[tuple[str, Sequence[str], Sequence[Sequence[str]]]] = [
        ("By team", ("PAGES", "IN SHADOW", "TEAM"), list(map(_tally, review.teams))),
        ("By alert", ("PAGES", "IN SHADOW", "ALERT"), list(map(_tally, review.alerts))),
        ("By cause: what recurs", of_causes, [_cause(each, has_fleet) for each in recurring]),
        ("By cause: what came once", of_causes, [_cause(each, has_fleet) for each in once]),
        (_BY_ITSELF, of_incidents, [_incident(each, now, has_fleet) for each in review.ended_by_itself]),
        ("Silenced", (*of_incidents, "SILENCES"), silenced),
    ]
    for title, headings, rows in sections:
        if rows:
            lines += ["", click.style(title, bold=True), *layout.table(headings, rows[:most])]
        if most is not None and len(rows) > most:
            lines.append(f"and {len(rows) - most:,} more: --limit 0 lists all")
    lines += _advice(review.causes)
    return "\n".join([*lines, *layout.footing(review.coverage)])


def _verdict(review: Review) -> str:
    span = layout.of_span(review.coverage)
    if not review.incidents:
        return f"No page{span}"
    shadow = f", and {review.in_shadow} in shadow," if review.in_shadow else ""
    recurring = sum(len(cause.incidents) for cause in review.causes if len(cause.incidents) > 1)
    return (
        f"{words.counted(review.pages, 'page')}{shadow} for {words.counted(review.incidents, 'incident')}{span}:"
        f" {recurring} of a cause that recurs, {len(review.ended_by_itself)} ended with no change,"
        f" {len(review.silenced)} silenced"
    )


def _tally(tally: Tally) -> tuple[str, ...]:
    return str(tally.pages), str(tally.in_shadow or ""), tally.name


def _cause(cause: CauseTally, has_fleet: bool) -> tuple[str, ...]:
    incidents = str(len(cause.incidents)) if len(cause.incidents) > 1 else ""
    cluster = cause.cluster if has_fleet else ""
    return str(cause.pages), str(cause.in_shadow or ""), incidents, cause.incidents[0], cluster, cause.summary


def _incident(incident: IncidentBrief, now: float, has_fleet: bool) -> tuple[str, ...]:
    when = "unknown" if incident.began is None else words.clock(incident.began, now)
    if incident.began is not None and incident.closed is not None:
        when += f", lasted {words.span(incident.closed - incident.began)}"
    return incident.id, when, incident.cluster if has_fleet else "", incident.summary


def _advice(causes: Sequence[CauseTally]) -> Iterator[str]:
    """Yields the settings as YAML that can be pasted whole. JSON's quoting keeps a cluster's names as values."""
    advised = [(cause, cause.advice) for cause in causes if cause.advice]
    if advised:
        yield from (
            "",
            click.style("Settings that would have spared the noisiest. Mend the cause if you can", bold=True),
        )
        yield "overrides:"
    elif causes:
        yield from ("", "No setting is offered: nothing came back or passed by itself that one setting would spare.")
    for cause, advice in advised:
        spared = words.counted(cause.pages + cause.in_shadow, "page")
        latest = wording.title(cause.root)
        yield click.style(safe(f"  # Spares {spared}, the latest for {latest}. {advice.price}"), dim=True)
        for number, (key, value) in enumerate(advice.override.items()):
            yield f"  {' ' if number else '-'} {safe(key)}: {json.dumps(value)}"
