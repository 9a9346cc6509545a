"""`detector config check`."""

from pathlib import Path

import click

from detector.cli._options import FLAGS, with_settings
from detector.config.conversion import as_plain
from detector.config.settings import Settings


@click.group()
def command() -> None:
    """Work with the configuration."""


@command.command()
@click.argument("file", type=Path, required=False)
@with_settings(*(flag for flag in FLAGS if flag != "log-level"), file_argument="file")
def check(settings: Settings) -> None:
    """Validate a configuration and print the effective one, secrets hidden."""
    import yaml

    click.echo(yaml.safe_dump(as_plain(settings), sort_keys=False), nl=False)
