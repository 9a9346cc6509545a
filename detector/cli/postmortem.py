"""`detector postmortem`."""

from pathlib import Path

import click

from detector.cli._asking import Asking, asking


@click.command()
@click.argument("id")
@click.argument("paths", nargs=-1, type=Path)
@asking
async def command(asking: Asking, id: str, paths: tuple[Path, ...]) -> None:
    """Draft an incident's postmortem in Markdown: its impact, cause and timeline, and when people were told.

    It asks a running detector, or reads PATHS as `analyze` does. `detector incidents --since 7d` lists the ids.

    \b
    detector postmortem e61e544916 > postmortem.md
    """
    from detector.query.filters import OneIncident, Scope
    from detector.query.text import postmortem

    OneIncident(id=id)  # before any file is read
    Scope(**asking.scope)
    async with asking.source(paths) as source:
        detail = await asking.one_incident(source, id)
        asking.show(detail, lambda: postmortem.render(detail))
