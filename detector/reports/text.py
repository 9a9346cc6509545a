"""The report for a terminal: the verdict, the incidents that fire, those that do not, and what was read."""

from collections.abc import Iterator, Sequence

import click

from detector.engine.base.words import counted
from detector.engine.output import Incident
from detector.reports import certainty, elsewhere, planned, terminal, wording
from detector.reports.report import IncidentCase, Report
from detector.reports.terminal import command, entry
from detector.reports.untrusted import safe

_IN_BRIEF = 40  # incidents of one line each, after those that a section shows in full
_EVIDENCE_LINES = 8
_SCREENFUL = 40  # lines
# Each section's state, its heading, and how many of its incidents are shown in full.
_SECTIONS = (
    ("firing", "", 10),
    ("pending", "Pending: wrong now, but not shown to have lasted or recurred enough to fire", 10),
    ("expected", "Expected: planned work causes it", 3),
    ("resolved", "Resolved", 0),
    ("hint", "Hints: suspicious, but perhaps meant", 3),
)
_COLOURS = {"critical": "red", "warning": "yellow", "info": "blue"}


def show(report: Report) -> None:
    terminal.show(render(report))


def render(report: Report) -> str:
    """Returns the report as text. Its colour codes are the only escape codes in it."""
    cases = report.cases()
    verdict = click.style(wording.verdict(report, cases), bold=True)
    lines = [verdict, *(click.style(safe(wording.standing(cluster)), dim=True) for cluster in report.clusters)]
    lines += _list("BLIND", wording.blind_spots(report), "red")
    lines += _list("Planned", planned.notices(report.clusters))
    for state, heading, shown_in_full in _SECTIONS:
        lines += _section(
            heading, [case for case in cases if wording.shown_state(case) == state], shown_in_full, report
        )
    lines.append("")
    lines += _list("Seen", report.warnings, "yellow")
    lines += _list("Too old", report.notes, "yellow")
    lines += _list("Read", report.read)
    lines += _list("Skipped", report.skipped, "yellow")
    if len(lines) > _SCREENFUL:  # the top has scrolled away by now
        lines += ["", verdict]
    return "\n".join(lines)


def _list(caption: str, entries: Sequence[str], colour: str | None = None) -> Iterator[str]:
    """Yields a list under its caption. In a pipe each entry has the caption, for grep."""
    if terminal.width():
        yield from entry(caption, entries, colour)
    else:
        for each in entries:
            yield from entry(caption, [each], colour)


def _section(heading: str, cases: Sequence[IncidentCase], shown_in_full: int, report: Report) -> Iterator[str]:
    if cases and heading:
        yield from ("", click.style(heading, bold=True, underline=True))
    for case in cases[:shown_in_full]:
        yield from ("", *in_full(case, report))
    if in_brief := cases[shown_in_full : shown_in_full + _IN_BRIEF]:
        yield ""
    for case in in_brief:
        line = f"{case.incident.summary} ({_context(case, report)})"
        colour = _COLOURS.get(case.incident.severity) if case.state in ("firing", "pending") else None
        yield from entry("hint" if case.state == "hint" else case.incident.severity, [line], colour)
    if (rest := len(cases) - shown_in_full - _IN_BRIEF) > 0:
        yield from entry("", [f"and {counted(rest, 'more incident')}: --output html or json has them all"])


def in_full(case: IncidentCase, report: Report) -> Iterator[str]:
    incident = case.incident
    caption = incident.severity if case.state == "firing" else wording.shown_state(case)
    yield from entry(caption.upper(), [incident.summary], _COLOURS.get(incident.severity), bold=True)
    yield from entry("", [f"{_context(case, report)}, {wording.members(case)}"])
    yield from entry("Planned", filter(None, [planned.sentence(incident.expected, report.as_of)]))
    yield from cause(incident)
    if len(incident.chain) > 1:
        yield from entry("Chain", wording.chain(incident))
    yield from entry("Impact", filter(None, [incident.impact]))
    yield from entry("Fleet", filter(None, [elsewhere.sentence(incident, report.as_of)]))
    yield from entry("Change", _changes(case))
    yield from entry("Evidence", (f"- {line}" for line in _evidence(case)))
    yield from command("Next", incident.next_step)
    yield from command("Undo", incident.undo, remark="  # this changes the cluster")
    yield from command("Runbook", wording.runbook(incident.runbook_url))


def cause(incident: Incident) -> Iterator[str]:
    account = certainty.account_of(incident)
    reason = certainty.Claim(wording.cause_beyond_heading(incident), account.evidence)
    return certainty.in_terminal([certainty.Section(account.reason_caption, [reason]), *account.sections])


def _context(case: IncidentCase, report: Report) -> str:
    parts = [wording.duration(case, report), f"incident {case.incident.id}"]
    if len(report.clusters) > 1:
        parts.append(f"cluster {case.incident.cluster}")
    if case.alerts and all(alert.shadow for alert in case.alerts):
        parts.append("shadow")
    return ", ".join(parts)


def _evidence(case: IncidentCase) -> list[str]:
    lines = wording.new_evidence(case.incident)
    if len(lines) <= _EVIDENCE_LINES:
        return lines
    members = case.incident.firing + case.incident.pending + case.incident.hints
    return [*lines[:_EVIDENCE_LINES], f"and {max(members, len(lines)) - _EVIDENCE_LINES} more"]


def _changes(case: IncidentCase) -> list[str]:
    """Returns the incident's changes in words, those that are blamed first."""
    told = case.incident.recent_change
    others = [change.text for change in case.incident.changes if change.text.rstrip(".") not in told]
    return [told, *others] if told else others
