"""Captions in a margin, with text beside them: wrapped and in colour on a terminal, one plain line each in a pipe."""

import os
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator

import click

from detector.reports.untrusted import safe

_MARGIN = 10
_WIDEST = 120  # longer lines are hard to follow
_NARROWEST = 40


def show(text: str) -> None:
    wants_colour = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    encoding = sys.stdout.encoding or "utf-8"
    click.echo(text.encode(encoding, "backslashreplace").decode(encoding), color=sys.stdout.isatty() and wants_colour)


def width() -> int | None:
    """Returns the width to wrap at. None in a pipe, where each fact stays one line, for grep."""
    return max(_NARROWEST, min(shutil.get_terminal_size().columns, _WIDEST)) if sys.stdout.isatty() else None


def entry(caption: str, paragraphs: Iterable[str], colour: str | None = None, *, bold: bool = False) -> Iterator[str]:
    margin = click.style(safe(caption).ljust(_MARGIN), fg=colour, bold=bold or None, dim=not colour or None)
    for paragraph in map(safe, paragraphs):
        lines = [paragraph]
        if columns := width():
            lines = textwrap.wrap(paragraph, columns - _MARGIN, subsequent_indent="  ", break_on_hyphens=False)
        for line in lines:
            yield margin + (click.style(line, bold=True) if bold else line)
            margin = " " * _MARGIN


def command(caption: str, text: str, remark: str = "") -> Iterator[str]:
    """Yields a command on one line, since it is copied or clicked."""
    if text:
        yield click.style(caption.ljust(_MARGIN), dim=True) + click.style(safe(text), fg="cyan") + remark
