"""`detector analyze`."""

import contextlib
import gc
import logging
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from detector.cli._options import load_settings, with_settings
from detector.config.kubernetes import Namespaces
from detector.config.rules import SEVERITIES, Severity
from detector.config.settings import Settings
from detector.config.values import Duration
from detector.errors import DetectorError

if TYPE_CHECKING:
    from detector.reports.report import Report

log = logging.getLogger(__name__)


def moment(text: str) -> float:
    from detector.observations.kubernetes.lenient import moment_of

    try:
        return moment_of(text) or time.time() - Duration.parse(text)
    except ValueError:
        raise ValueError('expected a time such as "2026-03-01T12:00:00Z", or an age such as "2h"') from None


def namespace(name: str) -> str:
    for _, problem in Namespaces(only=(name,)).problems():
        raise ValueError(problem.partition(";")[0])
    return name


@click.command()
@click.argument("paths", nargs=-1, type=Path)
@click.option("--output", "-o", type=click.Choice(["text", "json", "html"]), default="text", show_default=True)
@click.option("--fail-on", type=click.Choice(SEVERITIES), help="Exit with 1 if an alert this severe has fired.")
@click.option("--at", type=moment, metavar="TIME", help="When a dump or a paste was taken, if it does not tell.")
@click.option("--live", is_flag=True, help="Take one snapshot of the current cluster.")
@click.option(
    "--namespace",
    "-n",
    "namespaces",
    type=namespace,
    multiple=True,
    metavar="NAME",
    help="With --live: only this one, for which a Role is enough. Repeatable.",
)
@click.option("--since", type=moment, metavar="TIME", help="Leave out what had ended by then. A date, or an age.")
@click.option("--until", type=moment, metavar="TIME", help="With --kafka: stop there.")
@click.option("--compare", type=Path, metavar="OLD_CONFIG", help="List the alerts gained and lost against this file.")
@with_settings("cluster", "kubeconfig", "context", "kafka")
def command(
    settings: Settings,
    paths: tuple[Path, ...],
    output: str,
    fail_on: Severity | None,
    at: float | None,
    live: bool,
    namespaces: tuple[str, ...],
    since: float | None,
    until: float | None,
    compare: Path | None,
) -> None:
    """Diagnose pasted kubectl output, dumps, archives, recordings, a live cluster or a Kafka topic.

    PATHS are files or folders, mixed freely; "-" is standard input. Each is read by its content.
    """
    from detector.analysis import sources
    from detector.analysis.fleet import Fleet
    from detector.analysis.reporting import report_of

    from_topic = bool(settings.kafka.bootstrap_servers) and not paths and not live
    has_source = bool(paths) or live or from_topic
    if not has_source and not sys.stdin.isatty():
        paths = (Path("-"),)
    _check_source(settings, has_paths=bool(paths), live=live, from_topic=from_topic)
    _check_options_fit_source(
        has_paths=bool(paths), live=live, from_topic=from_topic, at=at, until=until, namespaces=namespaces
    )
    _check_options_agree(since=since, until=until, compare=compare, output=output)

    if settings.log.level != "debug":  # the report names a step that failed; its traceback is for debugging
        logging.getLogger("detector.engine").setLevel(logging.CRITICAL)
    gc.disable()  # nothing here is cyclic, and the collector would cost a quarter of the time
    fleet = Fleet([settings, load_settings(compare, {})] if compare else [settings])
    with without_traceback():
        if paths:
            summary = sources.play_files(fleet, paths, at)
        else:
            import asyncio

            from detector.analysis.remote import play_live, play_topic

            playing = play_live(fleet, settings, namespaces) if live else play_topic(fleet, settings, since, until)
            summary = asyncio.run(playing)
        report, *old = (report_of(engines, summary).since(since) for engines in fleet.finish())
        _show(report, old, output)
    if summary.failures:
        raise DetectorError("\n".join(summary.failures))
    if fail_on and _has_fired(report, fail_on):
        raise SystemExit(1)


def _check_source(settings: Settings, *, has_paths: bool, live: bool, from_topic: bool) -> None:
    if [has_paths, live, from_topic].count(True) != 1:
        raise click.UsageError("give one of: PATHS, --live, or --kafka with --cluster")
    if from_topic and not settings.cluster:
        raise click.UsageError("--kafka needs --cluster NAME")


def _check_options_fit_source(
    *, has_paths: bool, live: bool, from_topic: bool, at: float | None, until: float | None, namespaces: tuple[str, ...]
) -> None:
    if until and not from_topic:
        raise click.UsageError("--until goes with --kafka")
    if namespaces and not live:
        raise click.UsageError("--namespace goes with --live")
    if at and not has_paths:
        raise click.UsageError("--at goes with PATHS")


def _check_options_agree(*, since: float | None, until: float | None, compare: Path | None, output: str) -> None:
    if since and until and since >= until:
        raise click.UsageError("--since must be before --until")
    if compare and output == "html":
        raise click.UsageError("--compare prints text or JSON")


@contextlib.contextmanager
def without_traceback() -> Iterator[None]:
    """Turns a crash into an error message. An uncaught exception would exit with 1, like the verdict of --fail-on."""
    try:
        yield
    except (DetectorError, BrokenPipeError):
        raise
    except MemoryError:
        raise DetectorError("ran out of memory; analyze the input in parts") from None
    except Exception as error:
        log.debug("the analysis failed", exc_info=True)
        problem = f"{type(error).__name__}: {error}"[:300]
        raise DetectorError(f"the analysis failed ({problem}). This is a bug; --log-level debug shows where") from None


def _has_fired(report: "Report", severity: Severity) -> bool:
    grave = SEVERITIES[SEVERITIES.index(severity) :]
    return any(alert.labels["severity"] in grave and not alert.shadow for alert in report.alerts)


def _show(report: "Report", old: list["Report"], output: str) -> None:
    if old:
        from detector.analysis import comparison

        click.echo(comparison.render(report, old[0], as_json=output == "json"))
    elif output == "json":
        from detector.reports import json

        click.echo(json.render(report), nl=False)
    elif output == "html":
        from detector.reports import html

        click.echo(html.render(report).encode(errors="replace"))
    else:
        from detector.reports import text

        text.show(report)
