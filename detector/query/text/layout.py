"""What the answers in a terminal have in common: tables, and the lines that say what an answer rests on."""

from collections.abc import Iterator, Sequence

import click

from detector.engine.base import words
from detector.query.answers import Coverage
from detector.reports import wording
from detector.reports.terminal import entry
from detector.reports.untrusted import safe

COLOURS = {"critical": "red", "warning": "yellow", "info": "blue"}
_WIDEST_COLUMN = 40  # a longer cell pushes its own row out, and not every row


def table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Yields one line for each row, however long. A column that is empty throughout is left out."""
    kept = [number for number in range(len(headings)) if any(row[number] for row in rows)]
    lines = [[safe(row[number]) for number in kept] for row in (headings, *rows)]
    widths = [min(_WIDEST_COLUMN, max(map(len, column))) for column in zip(*lines, strict=True)]
    for number, cells in enumerate(lines if rows else ()):
        padded = [cell.ljust(width) for cell, width in zip(cells[:-1], widths, strict=False)]
        line = "  ".join(
            click.style(cell, fg=COLOURS[cell.strip()]) if cell.strip() in COLOURS else cell for cell in padded
        )
        line = f"{line}  {cells[-1]}".strip()
        yield line if number else click.style(line, dim=True)


def heading(text: str, coverage: Coverage) -> Iterator[str]:
    yield click.style(safe(text), bold=True)
    if coverage.clusters:
        yield click.style(safe(standing(coverage)), dim=True)


def standing(coverage: Coverage) -> str:
    if len(coverage.clusters) == 1:
        return wording.standing(coverage.clusters[0])
    return f"{words.counted(len(coverage.clusters), 'cluster')}, as of {wording.clock(coverage.now())} UTC"


def of_span(coverage: Coverage) -> str:
    """Returns words such as " since 07:31 UTC", or nothing if no time was asked for."""
    ends = (("since", coverage.since), ("until", coverage.until))
    return "".join(f" {word} {words.clock(time, coverage.now())}" for word, time in ends if time is not None)


def doubts(coverage: Coverage) -> list[tuple[str, str]]:
    """Returns all that the answer cannot vouch for, each with its caption."""
    failing = [cluster for cluster in coverage.clusters if cluster.failure]
    return [
        *(("BLIND", f"No alert can go out for cluster {each.name}: {each.failure}") for each in failing),
        *(("BLIND", line) for line in wording.blind_spots(coverage.report())),
        *(("Skipped", line) for line in coverage.skipped),
        *(("Note", line) for line in coverage.notes),
    ]


def footing(coverage: Coverage, *more: str) -> Iterator[str]:
    """Yields the last lines of an answer. `more` say what it leaves out, and how to get that."""
    lines = [*(("More", line) for line in more if line), *doubts(coverage)]
    if lines:
        yield ""
    for caption, line in lines:
        yield from entry(caption, [line], "red" if caption == "BLIND" else "yellow")


def rest(shown: int, total: int) -> str:
    return f"These are the first {shown:,} of {total:,}. --limit 0 lists all." if shown < total else ""
