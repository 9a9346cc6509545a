"""`detector record`."""

from pathlib import Path

import click
from msgspec.structs import replace

from detector.cli._options import with_settings
from detector.config.kubernetes import Lease
from detector.config.settings import Settings
from detector.config.values import Duration


@click.command()
@click.argument("file", type=Path)
@click.option("--duration", type=Duration.parse, metavar="TIME", help='Stop after this long, such as "30m".')
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@with_settings("cluster", "kubeconfig", "context")
def command(settings: Settings, file: Path, duration: float | None, force: bool) -> None:
    """Save a cluster's observations, until Ctrl-C.

    FILE is compressed if its name ends in .gz; "-" is standard output. It holds names, labels and event messages,
    but no Secrets, and no values of variables apart from the hosts and ports in them.
    """
    from detector.service.lifecycle import run_until_stopped
    from detector.service.recorder import record

    unelected = replace(settings, kubernetes=replace(settings.kubernetes, lease=Lease()))
    run_until_stopped(record(unelected, file, duration, force))
