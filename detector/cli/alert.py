"""`detector alert`."""

import click

from detector.cli._checks import needs_alertmanager
from detector.cli._options import with_settings
from detector.config.rules import SEVERITIES
from detector.config.settings import Settings
from detector.errors import DetectorError


@click.group()
def command() -> None:
    """Try out the way from the detector to a receiver."""


@command.command()
@click.option(
    "--namespace", "-n", "namespaces", multiple=True, metavar="NAME", help="Also send one from here. Repeatable."
)
@click.option("--severity", type=click.Choice(SEVERITIES), default="warning", show_default=True)
@with_settings("cluster", "alertmanager", checks=[needs_alertmanager])
def test(settings: Settings, namespaces: tuple[str, ...], severity: str) -> None:
    """Send DetectorTest alerts to every Alertmanager peer.

    One is from the namespace "detector-test" and one has no namespace. A route that is confined to its own namespace,
    as an AlertmanagerConfig is by default, drops both, and would drop real alerts too.
    """
    import asyncio

    from detector.delivery.trial import LIFETIME, send_test_alerts

    wanted = list(dict.fromkeys([*namespaces, "detector-test", ""]))

    async def send() -> list[tuple[str, str]]:
        return [outcome async for outcome in send_test_alerts(settings, wanted, severity)]

    outcomes = asyncio.run(send())
    for peer in (peer for peer, problem in outcomes if not problem):
        click.echo(f"{peer} accepted {len(wanted)} alerts.")
    if failures := [f"{peer}: {problem}" for peer, problem in outcomes if problem]:
        raise DetectorError("\n".join(failures))
    origins = ", ".join(f"namespace {name}" if name else "no namespace" for name in wanted)
    click.echo(f"Check that your receiver gets each: {origins}. They resolve in {LIFETIME / 60:.0f} minutes.")
