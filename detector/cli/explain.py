"""`detector explain`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from detector.cli._options import with_settings
from detector.cli._remote import remote_options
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
@click.option("--at", type=moment, metavar="TIME", help="When a dump or a paste was taken, if it does not tell.")
@click.option("--output", "-o", type=click.Choice(["text", "json"]), default="text", show_default=True)
@click.option("--verbose", "-v", is_flag=True, help="Add signals, the rules that were checked, and warm-up.")
@remote_options
@with_settings("cluster", "kubeconfig", "context")
def command(
    settings: Settings,
    target: str,
    paths: tuple[Path, ...],
    namespace: str,
    url: Url | None,
    installation: str | None,
    at: float | None,
    output: str,
    verbose: bool,
) -> None:
    """Say which incident an object is part of, and why it did or did not alert.

    It asks a running detector, or reads PATHS as `analyze` does ("-" is standard input). If nothing says which
    detector, one that is at `listen` on this machine comes before the kubeconfig's.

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
    if paths and (url or installation):
        raise click.UsageError(f"give either PATHS or {'--url' if url else '--detector'}")
    if at and not paths:
        raise click.UsageError("--at goes with PATHS")

    if paths:
        answer = _from_files(settings, question, paths, at)
    else:
        import asyncio

        answer = asyncio.run(_from_a_detector(settings, question, url, installation))
    if not answer.explanations:
        which = f"cluster {question.cluster}" if question.cluster else "any cluster"
        raise DetectorError("\n".join((f"nothing is known of {which}", *answer.skipped)))
    if output == "json":
        click.echo(msgspec.json.format(msgspec.json.encode(answer)))
    else:
        terminal.show(explanation.render(answer, verbose=verbose))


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


async def _from_a_detector(
    settings: Settings, question: "Question", url: Url | None, installation: str | None
) -> "ExplainResponse":
    from detector import remote
    from detector.engine.explanation.model import ExplainResponse
    from detector.web.explanations import API_PATH, query_of

    async with remote.connect(settings, url, installation, local_first=True) as detector:
        return await detector.ask(ExplainResponse, "GET", API_PATH, query_of(question))
