"""`detector runbook`."""

import difflib
from importlib import resources

import click

from detector.errors import DetectorError


@click.command()
@click.argument("name", required=False)
def command(name: str | None) -> None:
    """Print what an alert means and what to do about it.

    NAME is the alert's, such as PodCrashLooping. Without one, the names are listed.
    """
    folder = resources.files("detector") / "runbooks"
    pages = {page.name.removesuffix(".md"): page for page in folder.iterdir() if page.name.endswith(".md")}
    if name is None:
        click.echo("\n".join(sorted(pages)))
        return
    spellings = {known.lower(): known for known in pages}
    wanted = name.removesuffix(".md").lower()
    if wanted not in spellings:
        nearest = difflib.get_close_matches(wanted, spellings, n=1)
        advice = f"did you mean {spellings[nearest[0]]}?" if nearest else "`detector runbook` lists them"
        raise DetectorError(f"there is no runbook named {name!r:.100}: {advice}")
    click.echo(pages[spellings[wanted]].read_text(encoding="utf-8"), nl=False)
