"""A verification for a terminal, or the log of a pipeline."""

from collections.abc import Iterator, Sequence

import click

from detector.engine.base import words
from detector.engine.output import Subject
from detector.reports import terminal
from detector.reports.untrusted import safe
from detector.reports.wording import title
from detector.verification.outcome import Outcome, Standing

_STILL_THERE = 30  # seconds; many pipelines end a step that has printed nothing for some minutes


class ProgressLog:
    """A line on standard error whenever a workload's progress changes."""

    def __init__(self) -> None:
        self._said: dict[Subject, tuple[str, float]] = {}

    def __call__(self, seconds: float, standings: Sequence[Standing]) -> None:
        for standing in standings:
            line = f"{title(standing.subject)}: {standing.progress}"
            if standing.reason:
                line += f" ({standing.reason})"
            before, then = self._said.get(standing.subject, ("", 0.0))
            if line != before or (standing.state == "waiting" and seconds - then >= _STILL_THERE):
                self._said[standing.subject] = line, seconds
                click.echo(f"{seconds:4.0f}s  {safe(line)}", err=True)


def render(outcome: Outcome) -> str:
    elapsed = words.lasting(outcome.seconds)
    verdict, colour = {
        "passed": (f"Passed after {elapsed}", "green"),
        "failed": (f"Failed after {elapsed}", "red"),
        "timeout": (f"Timed out after {elapsed}, with no proof either way", "red"),
    }[outcome.result]
    lines = [click.style(verdict, fg=colour, bold=True)]
    for standing in sorted(outcome.workloads, key=lambda standing: bool(standing.reason)):  # the last is seen first
        lines += _workload(standing)
    lines += terminal.entry("Warning", outcome.warnings, "yellow")
    return "\n".join(lines)


def _workload(standing: Standing) -> Iterator[str]:
    colour = {"ready": "green", "waiting": "yellow", "failed": "red"}[standing.state]
    if standing.reason:
        yield ""
    yield from terminal.entry(standing.state.upper(), [f"{title(standing.subject)}: {standing.progress}"], colour)
    if not standing.reason:
        return
    yield from terminal.entry("Reason", [f"{standing.reason}: {standing.summary}"])
    yield from terminal.entry("Cause", filter(None, [standing.cause]))
    yield from terminal.entry("Change", filter(None, [standing.change]))
    yield from terminal.command("Next", standing.next_step)
    yield from terminal.command("Undo", standing.undo, "  # this changes the cluster")
