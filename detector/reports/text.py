"""The report for a terminal: the verdict, the incidents that fire, what is pending, what is over, what was read."""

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

_IN_FULL, _IN_BRIEF = 10, 40  # incidents in each section
_EVIDENCE_LINES = 8
_WIDEST, _NARROWEST, _SCREENFUL = 120, 40, 40
_MARGIN = 10
_COLOURS = {"critical": "red", "warning": "yellow", "info": "blue"}


def show(report: Report) -> None:
    """Wrapped and in colour on a terminal. In a pipe each fact is one plain line, for grep."""
    terminal = sys.stdout.isatty()
    width = max(_NARROWEST, min(shutil.get_terminal_size().columns, _WIDEST)) if terminal else None
    colour = terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    encoding = sys.stdout.encoding or "utf-8"
    click.echo(render(report, width).encode(encoding, "backslashreplace").decode(encoding), color=colour)


def render(report: Report, width: int | None = None) -> str:
    """With colour codes, which are the only escape codes in it."""
    return "\n".join(_Layout(report, width).lines())


class _Layout:
    def __init__(self, report: Report, width: int | None) -> None:
        self._report, self._width = report, width

    def lines(self) -> list[str]:
        report, cases = self._report, self._report.cases()
        verdict = click.style(wording.verdict(report, cases), bold=True)
        lines = [verdict, *(click.style(safe(wording.standing(cluster)), dim=True) for cluster in report.clusters)]
        for blind_spot in wording.blind_spots(report):
            lines += self._entry("BLIND", blind_spot, "red")
        for state, heading, in_full in (
            ("firing", "", _IN_FULL),
            ("pending", "Pending: wrong now, but not yet for long enough to fire", _IN_FULL),
            ("resolved", "Resolved", 0),
        ):
            lines += self._section(heading, [case for case in cases if case.state == state], in_full)
        lines.append("")
        for caption, entries, colour in ("Read", report.read, None), ("Skipped", report.skipped, "yellow"):
            for number, entry in enumerate(entries):
                lines += self._entry("" if number and self._width else caption, entry, colour)
        # The top has scrolled away by now.
        return [*lines, "", verdict] if len(lines) > _SCREENFUL else lines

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
        caption = incident.severity.upper() if case.state == "firing" else "PENDING"
        yield from self._entry(caption, incident.summary, _COLOURS.get(incident.severity), bold=True)
        counts = (f"{count} {state}" for state in ("firing", "pending") if (count := getattr(incident, state)))
        yield from self._entry("", f"{self._context(case)}, alerts: {', '.join(counts)}")
        yield from self._entry("Cause", wording.cause(case))
        yield from self._entry("Impact", incident.impact)
        evidence = list(incident.evidence)
        if len(evidence) > _EVIDENCE_LINES:
            evidence[_EVIDENCE_LINES:] = [f"and {incident.firing + incident.pending - _EVIDENCE_LINES} more"]
        for number, line in enumerate(evidence):
            yield from self._entry("" if number else "Evidence", line, bullet="- ")
        yield from self._entry("Change", incident.recent_change)
        # These two are copied or clicked, so they stay on one line.
        yield click.style("Next".ljust(_MARGIN), dim=True) + click.style(safe(incident.next_step), fg="cyan")
        yield click.style("Runbook".ljust(_MARGIN), dim=True) + safe(incident.runbook_url)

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
