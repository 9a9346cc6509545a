"""`detector review`."""

from pathlib import Path

import click

from detector.cli._asking import Asking, asking

_USUAL_ROWS = 10  # of each list, so that all the lists fit on a screen or two


@click.command()
@click.argument("paths", nargs=-1, type=Path)
@click.option("--team-label", default="team", show_default=True, metavar="LABEL", help="Names an alert's team.")
@click.option("--limit", type=click.IntRange(0), default=_USUAL_ROWS, metavar="N", help="Rows of each list; 0 for all.")
@asking
async def command(asking: Asking, paths: tuple[Path, ...], team_label: str, limit: int) -> None:
    """Review who was paged and for what, and which settings would have spared the noisiest.

    It counts the pages by team, alert and cause, and lists what recurs, what ended by itself and what was silenced.
    It asks a running detector, or reads PATHS as `analyze` does. Without --since it covers 7 days.

    \b
    detector review --since 30d
    """
    from detector.query.filters import ReviewFilter
    from detector.query.text import review

    wanted = ReviewFilter(**asking.scope, team_label=team_label)
    async with asking.source(paths) as source:
        answer = await source.review(wanted)
        asking.show(answer, lambda: review.render(answer, limit or None))
