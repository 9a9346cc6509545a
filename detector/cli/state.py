"""`detector state`."""

import asyncio
import contextlib
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from detector.cli._options import with_settings
from detector.config.settings import Settings
from detector.errors import DetectorError
from detector.text import escaped

if TYPE_CHECKING:
    from detector.service.transfer import Clusters, IfPresent

_with_store = with_settings("cluster", "kafka", "state-dir")


@click.group()
def command() -> None:
    """Manage stored checkpoints."""


def _directory(settings: Settings) -> Path | None:
    """Returns the state directory, or None for Kafka. Where the settings name both, a flag chooses."""
    stores = {"kafka": settings.kafka.bootstrap_servers, "state_dir": settings.state_dir}
    flags = click.get_current_context().params
    chosen = [name for name in stores if flags[name]] or [name for name, value in stores.items() if value]
    if len(chosen) != 1:
        raise click.UsageError("give either --kafka HOST:PORT or --state-dir DIR")
    return Path(settings.state_dir) if settings.state_dir and chosen == ["state_dir"] else None


def _listed(clusters: Iterable[str]) -> str:
    return escaped(", ".join(sorted(clusters)))


@contextlib.contextmanager
def _failing_as(what: str) -> Iterator[None]:
    from detector.engine.base.tables import UnreadableState

    try:
        yield
    except UnreadableState as error:
        raise DetectorError(f"{what}: {error}") from None
    except OSError as error:
        raise DetectorError(f"{what}: {error.strerror}") from None


@command.command()
@click.option("--all", "everything", is_flag=True, help="Forget every cluster.")
@_with_store
def reset(settings: Settings, everything: bool) -> None:
    """Forget a cluster: its objects, alerts and all that was learned.

    This is the way out when a checkpoint cannot be restored, and the way to retire a cluster. On Kafka the consumers
    may keep running. Detection starts again with the watcher's next full list.
    """
    from detector.service.reset import reset_directory, reset_topic

    if not everything and not settings.cluster:
        raise click.UsageError("give --cluster NAME, or --all")
    cluster = None if everything else settings.cluster
    directory = _directory(settings)
    forgotten = asyncio.run(reset_directory(directory, cluster) if directory else reset_topic(settings.kafka, cluster))
    click.echo(f"Forgot {_listed(forgotten)}." if forgotten else "Nothing was stored.")


@command.command()
@click.argument("file", type=Path)
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@click.option("--if-present", is_flag=True, help="Where nothing is stored, write an empty export and succeed.")
@_with_store
def export(settings: Settings, file: Path, force: bool, if_present: bool) -> None:
    """Copy clusters' state to FILE, or with "-" to standard output.

    It takes every cluster, unless one is named. A state directory must not be in use; on Kafka the consumers may keep
    running. FILE holds objects' names, labels and event messages.
    """
    from detector.checkpoints.export import write_export

    is_stdout = str(file) == "-"
    if is_stdout and sys.stdout.isatty():
        raise click.UsageError("an export is not text: name a file, or redirect standard output")
    if not is_stdout and file.exists() and not force:
        raise DetectorError(f"{file} exists already: choose another name, or give --force")
    with _failing_as("cannot read the state"):
        stored = _stored(settings)
    clusters = _named(stored, settings, "the state")
    if not clusters and not if_present:
        raise DetectorError("nothing is stored" + (f" about cluster {settings.cluster}" if settings.cluster else ""))
    with _failing_as(f"cannot write {file}"), click.open_file(file, "wb", atomic=not is_stdout) as stream:
        write_export(stream, clusters)
    click.echo(f"Exported {_listed(clusters) or 'nothing'}.", err=True)


def _stored(settings: Settings) -> "Clusters":
    from detector.checkpoints.sqlite import FILE_NAME
    from detector.service.transfer import export_directory, export_topic

    directory = _directory(settings)
    if directory is None:
        return asyncio.run(export_topic(settings.kafka, settings.cluster))
    return asyncio.run(export_directory(directory)) if (directory / FILE_NAME).exists() else {}


def _named(clusters: "Clusters", settings: Settings, holder: str) -> "Clusters":
    if not clusters or not settings.cluster:
        return clusters
    if settings.cluster not in clusters:
        raise DetectorError(
            f"{holder} is about {_listed(clusters)}, not about cluster {settings.cluster}. "
            "Keep the name: it is a label of every alert, so under another each would page again"
        )
    return {settings.cluster: clusters[settings.cluster]}


@command.command("import")
@click.argument("file", type=Path)
@click.option("--force", is_flag=True, help="Replace the state of a cluster that has some.")
@click.option("--if-absent", is_flag=True, help="Leave a cluster that has state as it is, and succeed.")
@_with_store
def import_(settings: Settings, file: Path, force: bool, if_absent: bool) -> None:
    """Store the state in FILE, or with "-" that on standard input.

    Stop the detector that the state came from first, and start the new one within 15 minutes, before Alertmanager
    lets the alerts expire. Then nobody is paged twice.
    """
    from detector.checkpoints.export import read_export
    from detector.service.transfer import check_restorable, import_into_directory, import_into_topic

    if force and if_absent:
        raise click.UsageError("give either --force or --if-absent")
    if_present: IfPresent = "replace" if force else "keep" if if_absent else "refuse"
    directory = _directory(settings)
    with _failing_as(f"cannot import {file}"):
        with click.open_file(file, "rb") as stream:
            clusters = _named(read_export(stream), settings, str(file))
        check_restorable(clusters, settings)
    with _failing_as("cannot add to the stored state, which `detector state reset` clears"):
        if not clusters:
            written = set()
        elif directory:
            written = asyncio.run(import_into_directory(directory, clusters, if_present))
        else:
            written = asyncio.run(import_into_topic(settings.kafka, clusters, if_present))
    click.echo(f"Imported {_listed(written) or 'nothing'}.")
    if kept := clusters.keys() - written:
        click.echo(f"Kept the state that there was about {_listed(kept)}.")
