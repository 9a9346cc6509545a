"""`detector state`."""

import click

from detector.cli._options import with_settings
from detector.config.settings import Settings


@click.group()
def command() -> None:
    """Manage stored checkpoints."""


@command.command()
@click.option("--all", "everything", is_flag=True, help="Forget every cluster.")
@with_settings("cluster", "kafka", "state-dir")
def reset(settings: Settings, everything: bool) -> None:
    """Forget a cluster: its objects, alerts and all that was learned.

    This is the way out when a checkpoint cannot be restored, and the way to retire a cluster. On Kafka the consumers
    may keep running. Detection starts again with the watcher's next full list.
    """
    import asyncio

    from detector.service.reset import reset as forget

    if not everything and not settings.cluster:
        raise click.UsageError("give --cluster NAME, or --all")
    if bool(settings.kafka.bootstrap_servers) == bool(settings.state_dir):
        raise click.UsageError("give either --kafka HOST:PORT or --state-dir DIR")
    forgotten = asyncio.run(forget(settings, None if everything else settings.cluster))
    click.echo(
        f"Forgot {', '.join(ascii(name)[1:-1] for name in sorted(forgotten))}." if forgotten else "Nothing was stored."
    )
