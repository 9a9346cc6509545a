"""`detector analyze`."""

from pathlib import Path

import click

from detector.cli._options import with_settings
from detector.config.settings import Settings


@click.command()
@click.argument("paths", nargs=-1, type=Path)
@click.option("--output", "-o", type=click.Choice(["text", "json", "html"]), default="text")
@with_settings("cluster")
def command(settings: Settings, paths: tuple[Path, ...], output: str) -> None:
    """Diagnose recordings, dumps, archives or pasted kubectl output."""
    from detector.engine.engine import Engine
    from detector.readers.recordings import read_recording
    from detector.reports import json, text
    from detector.reports.report import Report

    engines: dict[str, Engine] = {}
    for path in paths:
        for observation in read_recording(path):
            name = observation.cluster or settings.cluster or "default"
            if name not in engines:
                engines[name] = Engine(name, settings, keep_history=True)
            engines[name].observe(observation)
    for engine in engines.values():
        engine.finish()
    report = Report.of(list(engines.values()), read=[str(path) for path in paths], skipped=[])
    if output == "json":
        click.echo(json.render(report))
    else:
        text.show(report)
