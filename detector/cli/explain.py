"""`detector explain`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from detector.cli._options import with_settings
from detector.cli.analyze import moment
from detector.config.settings import Settings
from detector.config.values import Url
from detector.errors import DetectorError

if TYPE_CHECKING:
    from detector.engine.explanation.model import ExplainResponse, Question


@click.command()
@click.argument("target", metavar="KIND/NAME")
@click.argument("paths", nargs=-1, type=Path)
@click.option("--namespace", "-n", default="", metavar="NAME", help="Default: any.")
@click.option("--url", type=Url.parse, metavar="URL", help="A running detector. Default: the one at `listen`.")
@click.option("--at", type=moment, metavar="TIME", help="When a dump or a paste was taken, if it does not tell.")
@click.option("--output", "-o", type=click.Choice(["text", "json"]), default="text", show_default=True)
@with_settings("cluster")
def command(
    settings: Settings,
    target: str,
    paths: tuple[Path, ...],
    namespace: str,
    url: Url | None,
    at: float | None,
    output: str,
) -> None:
    """Say why an object did, or did not, alert.

    It asks a running detector, or reads PATHS as `analyze` does ("-" is standard input).

    \b
    detector explain deployment/web -n shop
    detector explain node/worker-3 must-gather/ --config config.yaml
    """
    import msgspec

    from detector.engine.explanation.model import Question
    from detector.reports import explanation, terminal

    try:
        question = Question.parse(target, namespace, settings.cluster)
    except ValueError as error:
        raise click.UsageError(str(error)) from None
    if paths and url:
        raise click.UsageError("give either PATHS or --url")
    if at and not paths:
        raise click.UsageError("--at goes with PATHS")

    if paths:
        answer = _from_files(settings, question, paths, at)
    else:
        import asyncio

        from detector.web.access import Access
        from detector.web.explanations import ask

        answer = asyncio.run(ask(url or _own_url(settings), question, Access(settings)))
    if not answer.explanations:
        which = f"cluster {question.cluster}" if question.cluster else "any cluster"
        raise DetectorError("\n".join((f"nothing is known of {which}", *answer.skipped)))
    if output == "json":
        click.echo(msgspec.json.format(msgspec.json.encode(answer)))
    else:
        terminal.show(explanation.render(answer))


def _from_files(
    settings: Settings, question: "Question", paths: tuple[Path, ...], at: float | None
) -> "ExplainResponse":
    from detector.analysis import sources
    from detector.analysis.fleet import Fleet
    from detector.engine.explanation.explain import explain, most_telling
    from detector.engine.explanation.model import ExplainResponse

    fleet = Fleet([settings])
    account = sources.play_files(fleet, paths, at)
    (engines,) = fleet.finish()
    skipped = tuple(line.encode(errors="replace").decode() for line in account.skipped)  # a file's name is any bytes
    return ExplainResponse(explanations=most_telling(explain(engines, question)), skipped=skipped)


def _own_url(settings: Settings) -> str:
    host, _, port = settings.listen.rpartition(":")
    listens_everywhere = host in ("", "0.0.0.0", "[::]")
    return f"http://{'localhost' if listens_everywhere else host}:{port}"
