"""The report for a terminal: the verdict, the incidents that fire, those that do not, and what was read."""

import os
import shutil
import sys
import textwrap
from collections.abc import Iterator, Sequence

import click

from detector.engine.words import counted
from detector.reports import wording
from detector.reports.report import Case, Report
from detector.reports.untrusted import safe

__all__ = ["render", "safe", "show"]

_IN_BRIEF = 40  # incidents of one line each, after those that a section shows in full
_EVIDENCE_LINES = 8
_CHANGES = 3
_WIDEST = 120  # longer lines are hard to follow
_NARROWEST = 40
_SCREENFUL = 40  # lines
_MARGIN = 10
# Each section's state, its heading, and how many of its incidents are shown in full.
_SECTIONS = (
    ("firing", "", 10),
    ("pending", "Pending: wrong now, but not known to have lasted long enough to fire", 10),
    ("hint", "Hints: suspicious, but perhaps meant", 3),
    ("resolved", "Resolved", 0),
)
_COLOURS = {"critical": "red", "warning": "yellow", "info": "blue"}


def show(report: Report) -> None:
    """Wrapped and in colour on a terminal. In a pipe each fact is one plain line, for grep."""
    terminal = sys.stdout.isatty()
    width = max(_NARROWEST, min(shutil.get_terminal_size().columns, _WIDEST)) if terminal else None
    wants_colour = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    encoding = sys.stdout.encoding or "utf-8"
    text = render(report, width).encode(encoding, "backslashreplace").decode(encoding)
    click.echo(text, color=terminal and wants_colour)


def render(report: Report, width: int | None = None) -> str:
    """With colour codes, which are the only escape codes in it."""
    return "\n".join(_Layout(report, width).lines())


class _Layout:
    def __init__(self, report: Report, width: int | None) -> None:
        self._report = report
        self._width = width

    def lines(self) -> list[str]:
        report, cases = self._report, self._report.cases()
        verdict = click.style(wording.verdict(report, cases), bold=True)
        lines = [verdict, *(click.style(safe(wording.standing(cluster)), dim=True) for cluster in report.clusters)]
        for blind_spot in wording.blind_spots(report):
            lines += self._entry("BLIND", blind_spot, "red")
        for state, heading, in_full in _SECTIONS:
            lines += self._section(heading, [case for case in cases if case.state == state], in_full)
        lines.append("")
        lines += self._list("Too old", report.notes, "yellow")
        lines += self._list("Read", report.read)
        lines += self._list("Skipped", report.skipped, "yellow")
        # The top has scrolled away by now.
        return [*lines, "", verdict] if len(lines) > _SCREENFUL else lines

    def _list(self, caption: str, entries: Sequence[str], colour: str | None = None) -> Iterator[str]:
        """In a pipe each entry has the caption, for grep."""
        for number, entry in enumerate(entries):
            yield from self._entry("" if number and self._width else caption, entry, colour)

    def _section(self, heading: str, cases: Sequence[Case], in_full: int) -> Iterator[str]:
        if cases and heading:
            yield from ("", click.style(heading, bold=True, underline=True))
        for case in cases[:in_full]:
            yield from ("", *self._in_full(case))
        if in_brief := cases[in_full : in_full + _IN_BRIEF]:
            yield ""
        for case in in_brief:
            severity = case.incident.severity
            colour = None if case.state == "resolved" else _COLOURS.get(severity)
            yield from self._entry(severity, f"{case.incident.summary} ({self._context(case)})", colour)
        if (rest := len(cases) - in_full - _IN_BRIEF) > 0:
            yield from self._entry("", f"and {counted(rest, 'more incident')}: --output html or json has them all")

    def _in_full(self, case: Case) -> Iterator[str]:
        incident = case.incident
        caption = incident.severity if case.state == "firing" else case.state
        yield from self._entry(caption.upper(), incident.summary, _COLOURS.get(incident.severity), bold=True)
        yield from self._entry("", f"{self._context(case)}, {wording.members(case)}")
        yield from self._entry("Cause", wording.cause(case))
        if len(incident.chain) > 1:
            yield from self._bullets("Chain", wording.chain(incident), bullet="")
        if incident.impact:
            yield from self._entry("Impact", incident.impact)
        yield from self._bullets("Evidence", _evidence(case))
        changes = [change.text for change in incident.changes[1:_CHANGES]]
        yield from self._bullets("Change", [incident.recent_change, *changes], bullet="- " if changes else "")
        yield from _command("Next", incident.next_step)
        if incident.undo:
            yield from _command("Undo", incident.undo, remark="  # this changes the cluster")
        yield from _command("Runbook", wording.runbook(incident.runbook_url))

    def _bullets(self, caption: str, lines: Sequence[str], bullet: str = "- ") -> Iterator[str]:
        for number, line in enumerate(filter(None, lines)):
            yield from self._entry("" if number else caption, line, bullet=bullet)

    def _context(self, case: Case) -> str:
        parts = [wording.duration(case, self._report), f"incident {case.incident.id}"]
        if len(self._report.clusters) > 1:
            parts.append(f"cluster {case.incident.cluster}")
        if case.alerts and all(alert.shadow for alert in case.alerts):
            parts.append("shadow")
        return ", ".join(parts)

    def _entry(
        self, caption: str, text: str, colour: str | None = None, *, bold: bool = False, bullet: str = ""
    ) -> Iterator[str]:
        """A caption in the margin, and text that hangs beside it."""
        lines = [bullet + safe(text)]
        if self._width:
            hang = " " * len(bullet)
            lines = textwrap.wrap(lines[0], self._width - _MARGIN, subsequent_indent=hang, break_on_hyphens=False)
        margin = click.style(safe(caption).ljust(_MARGIN), fg=colour, bold=bold or None, dim=not colour or None)
        for line in lines:
            yield margin + (click.style(line, bold=True) if bold else line)
            margin = " " * _MARGIN


def _evidence(case: Case) -> list[str]:
    lines = wording.new_evidence(case.incident)
    if len(lines) <= _EVIDENCE_LINES:
        return lines
    members = case.incident.firing + case.incident.pending + case.incident.hints
    return [*lines[:_EVIDENCE_LINES], f"and {max(members, len(lines)) - _EVIDENCE_LINES} more"]


def _command(caption: str, command: str, remark: str = "") -> Iterator[str]:
    """It is copied or clicked, so it stays on one line."""
    if command:
        yield click.style(caption.ljust(_MARGIN), dim=True) + click.style(safe(command), fg="cyan") + remark
