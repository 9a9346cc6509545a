"""Changes in a terminal, the latest first, each with the incidents that it is blamed for."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import click

from detector.engine.base import words
from detector.query.answers import ChangeList, ChangeRecord, Coverage, IncidentBrief
from detector.query.text import layout, times
from detector.reports.untrusted import safe


def listing(answer: ChangeList) -> str:
    coverage = answer.coverage
    count = f"{answer.total:,} change{'s' * (answer.total != 1)}" if answer.total else "No change is known"
    lines = list(layout.heading(count + layout.of_span(coverage), coverage))
    writes = groupby(answer.changes, lambda each: (each.cluster, each.change.subject, each.change.time))
    if answer.changes:
        lines.append("")
    for _, records in writes:
        lines += _write(list(records), coverage)
    lines += layout.footing(coverage, layout.rest(len(answer.changes), answer.total))
    return "\n".join(lines)


def _write(records: Sequence[ChangeRecord], coverage: Coverage) -> Iterator[str]:
    """Yields a line for each field of one write, each with its time for grep, and then what came of the write."""
    first = records[0]
    when = times.to_the_second(first.change.time, coverage.now())
    margin = f"{when}  {first.cluster}" if len(coverage.clusters) > 1 else when
    indent = " " * (len(when) + 2)
    for record in records:
        yield f"{click.style(safe(margin), dim=True)}  {safe(record.change.text)}"
    if first.fields_left_out:
        yield f"{indent}The same write changed {words.counted(first.fields_left_out, 'more field')}, not kept."
    for incident in first.blamed_for:
        yield indent + click.style("Blamed for ", fg="red") + _incident(incident, first.change.time)
    for incident in first.suspected_in:
        yield indent + click.style("May have caused ", fg="yellow") + _incident(incident, first.change.time)


def _incident(incident: IncidentBrief, changed: float) -> str:
    facts = [f"{incident.severity}, firing" if incident.state == "firing" else incident.state]
    if incident.began is not None and incident.began - changed >= 1:
        facts.append(f"began {times.beside(incident.began, changed)}")
    return safe(f"{incident.id} ({', '.join(facts)}): {incident.summary}")
