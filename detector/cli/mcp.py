"""`detector mcp`."""

import importlib.util
from pathlib import Path

import click

from detector.cli._options import with_settings
from detector.cli._remote import remote_options
from detector.cli.analyze import moment, without_traceback
from detector.config.settings import Settings
from detector.config.values import Url
from detector.errors import DetectorError


@click.command()
@click.argument("paths", nargs=-1, type=Path)
@click.option("--at", type=moment, metavar="TIME", help="When a dump or a paste was taken, if it does not tell.")
@remote_options
@with_settings("cluster", "kubeconfig", "context")
def command(
    settings: Settings, paths: tuple[Path, ...], at: float | None, url: Url | None, installation: str | None
) -> None:
    """Answer an agent's questions, by the Model Context Protocol on standard input and output.

    It asks a running detector, or reads PATHS as `analyze` does. Its tools only read.

    \b
    detector mcp --context prod-eu
    detector mcp must-gather/
    """
    if importlib.util.find_spec("mcp") is None:
        raise DetectorError("this command needs the extra mcp: in the project's folder, run pip install '.[mcp]'")
    if paths and (url or installation):
        raise DetectorError(f"give either PATHS or {'--url' if url else '--detector'}")
    if at and not paths:
        raise DetectorError("--at goes with PATHS")
    if Path("-") in paths:
        raise DetectorError("standard input is the agent's, so it cannot be one of PATHS")

    from detector.analysis.asking import FileSource
    from detector.mcp_server.backends import Backend, RunningDetector
    from detector.mcp_server.tools import server

    with without_traceback():
        backend: Backend = FileSource(settings, paths, at) if paths else RunningDetector(settings, url, installation)
    server(backend, settings.cluster).run("stdio")
