"""`detector runbook`."""

import difflib

import click

from detector.errors import DetectorError


@click.command()
@click.argument("name", required=False)
def command(name: str | None) -> None:
    """Print what an alert means and what to do about it.

    NAME is the alert's, such as PodCrashLooping. Without one, the names are listed.
    """
    from detector.reports.page.runbooks import shipped

    pages = {file.removesuffix(".md"): text for file, text in shipped().items()}
    if name is None:
        click.echo("\n".join(sorted(pages)))
        return
    spellings = {known.lower(): known for known in pages}
    wanted = name.removesuffix(".md").lower()
    if wanted not in spellings:
        nearest = difflib.get_close_matches(wanted, spellings, n=1)
        advice = f"did you mean {spellings[nearest[0]]}?" if nearest else "`detector runbook` lists them"
        raise DetectorError(f"there is no runbook named {name!r:.100}: {advice}")
    click.echo(pages[spellings[wanted]], nl=False)
