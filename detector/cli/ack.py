"""`detector ack`."""

from typing import TYPE_CHECKING

import click

from detector.cli._options import with_settings
from detector.cli._remote import remote_options
from detector.config.settings import Settings
from detector.config.values import Url
from detector.errors import DetectorError

if TYPE_CHECKING:
    from detector.web.acknowledgements import Outcome


@click.command()
@click.argument("id")
@click.option("--comment", "-m", default="", metavar="TEXT", help="What you are doing about it. Needed.")
@click.option("--by", default="", metavar="NAME", help="Default: your name in the cluster, or on this machine.")
@click.option("--namespace", "-n", default="", metavar="NAME", help="Only the alerts of this namespace.")
@click.option(
    "--label", "-l", "labels", multiple=True, metavar="NAME=VALUE", help="Only the alerts with this label. Repeatable."
)
@click.option("--undo", is_flag=True, help="Take acknowledgements back, so that the alerts notify again.")
@click.option("--output", "-o", type=click.Choice(["text", "json"]), default="text", show_default=True)
@remote_options
@with_settings("cluster", "kubeconfig", "context")
def command(
    settings: Settings,
    id: str,
    comment: str,
    by: str,
    namespace: str,
    labels: tuple[str, ...],
    undo: bool,
    output: str,
    url: Url | None,
    installation: str | None,
) -> None:
    """Acknowledge an incident, so that it stops notifying.

    It makes a silence in Alertmanager that lasts while the incident fires. "Resolved" is still sent, and so is a
    worsening.

    \b
    detector ack e61e544916 -m "replacing the disk"
    detector ack e61e544916 -m "waiting for the node" -l team=payments
    detector ack e61e544916 --undo
    """
    import asyncio

    import msgspec

    from detector import remote
    from detector.reports.untrusted import safe
    from detector.web.acknowledgements import PATH, Outcome

    if not (id.isascii() and id.isalnum()):
        raise DetectorError(safe(f'expected the id of an incident, such as e61e544916, got "{id[:80]}"'))
    if undo and (comment or by):
        raise DetectorError("--undo takes neither --comment nor --by")
    if not undo and not comment.strip():
        raise DetectorError('say what you are doing about it, with --comment "TEXT"')
    scope = [*labels, f"namespace={namespace}"] if namespace else list(labels)
    query = [("cluster", settings.cluster), *(("label", label) for label in scope)]

    async def send() -> Outcome:
        async with remote.connect(settings, url, installation) as detector:
            if undo:
                return await detector.ask(Outcome, "DELETE", PATH.format(id=id), query)
            wish = {"by": by or await detector.user(), "comment": comment}
            return await detector.ask(Outcome, "POST", PATH.format(id=id), query, wish)

    outcome = asyncio.run(send())
    if output == "json":
        click.echo(msgspec.json.format(msgspec.json.encode(outcome)))
        return
    for line in _account(outcome, id, undo):
        click.echo(safe(line))
    for line in outcome.skipped:
        click.echo(safe(f"Warning: could not tell the {line}"), err=True)


def _account(outcome: "Outcome", id: str, undo: bool) -> list[str]:
    from detector.engine.base.words import counted

    incident = f"incident {outcome.id} in cluster {outcome.cluster}: {outcome.summary}"
    if undo:
        return [f"Took back the acknowledgement of {incident}"]
    is_whole = outcome.acknowledged == outcome.firing
    share = "" if is_whole else f"{outcome.acknowledged} of the {counted(outcome.firing, 'alert')} of "
    lines = [
        f"Acknowledged {share}{incident}",
        'It lasts while the alerts fire. "Resolved" and a worsening still notify.',
    ]
    if id != outcome.id:
        lines.append(f"{id} is an earlier id, and covers only its own alerts. Look at {outcome.id}: it may be worse.")
    return lines
