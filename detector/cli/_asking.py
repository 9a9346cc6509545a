"""What the commands that ask about incidents and changes have in common: whom they ask, and about what."""

import contextlib
import functools
import logging
import os
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click
from msgspec.structs import replace

from detector.cli._options import with_settings
from detector.cli._remote import remote_options
from detector.config.settings import Settings
from detector.errors import DetectorError

if TYPE_CHECKING:
    from detector.query.answers import IncidentDetail
    from detector.query.documents import Answer
    from detector.query.source import Source

_USUAL_ROWS = 100  # in a terminal; a program gets all
# How a command spells a parameter of the API, where that is not `--parameter`.
_SPELLINGS = {"object": "KIND/NAME", "id": "ID", "q": "--search", "teamLabel": "--team-label"}


class Asking(NamedTuple):
    """The shared options, as given."""

    settings: Settings
    url: str | None
    installation: str | None
    at: str
    cluster: str
    namespace: str
    since: str
    until: str
    as_json: bool

    @property
    def scope(self) -> dict[str, Any]:
        """Returns the fields that every filter takes, as far as they were given."""
        given = {"cluster": self.cluster, "namespace": self.namespace, "since": self.since, "until": self.until}
        return {name: value for name, value in given.items() if value}

    @contextlib.asynccontextmanager
    async def source(self, paths: Sequence[Path]) -> AsyncIterator["Source"]:
        """Yields the files if there are any, else the detector at --url, else the one that the kubeconfig leads to."""
        if not paths:
            from detector import remote
            from detector.query.remote import RemoteSource

            if self.at:
                raise DetectorError("--at goes with files")
            async with remote.connect(self.settings, self.url, self.installation) as detector:
                yield RemoteSource(functools.partial(detector.request, "GET"))
            return
        from detector.analysis.asking import FileSource
        from detector.cli.analyze import moment, without_traceback

        if self.url or self.installation:
            raise DetectorError(f"give either files or {'--url' if self.url else '--detector'}; got {paths[0]}")
        try:
            at = moment(self.at) if self.at else None
        except ValueError as error:
            raise DetectorError(f"--at: {error}") from None
        if self.settings.log.level != "debug":  # the answer names a step that failed; its traceback is for debugging
            logging.getLogger("detector.engine").setLevel(logging.CRITICAL)
        with without_traceback():
            files = FileSource(replace(self.settings, cluster=self.cluster or self.settings.cluster), paths, at)
        yield files
        if files.failures:
            raise DetectorError("\n".join(files.failures))

    async def one_incident(self, source: "Source", id: str) -> "IncidentDetail":
        """Returns the incident, unless the other options rule it out."""
        from detector.query.filters import Scope
        from detector.reports.page.filters import namespaces_of

        detail = await source.incident(id, self.cluster)
        incident = detail.case.incident
        since, until = Scope(**self.scope).span(detail.coverage.now())
        if self.namespace and self.namespace not in namespaces_of(detail.case):
            raise DetectorError(f"incident {id} does not touch namespace {self.namespace}; leave out -n to see it")
        if since is not None and (incident.closed or since) < since:
            raise DetectorError(f"incident {id} was over by then; leave out --since to see it")
        if until is not None and incident.opened > until:
            raise DetectorError(f"incident {id} had not opened by then; leave out --until to see it")
        return detail

    def rows(self, limit: int | None) -> int | None:
        """Returns how many rows to show for `--limit`, or None for all."""
        if limit is None:
            return None if self.as_json else _USUAL_ROWS
        return limit or None

    def show(self, answer: "Answer", in_words: Callable[[], str]) -> None:
        from detector.query import documents
        from detector.reports import terminal

        if self.as_json:
            click.echo(documents.render(answer), nl=False)
        else:
            terminal.show(in_words())


def asking(command: Callable[..., Coroutine[Any, Any, None]]) -> Callable[..., None]:
    """Gives a command the shared options, and runs it with them as `asking`."""

    @functools.wraps(command)
    def run(output: str, **arguments: Any) -> None:
        import asyncio

        shared = {name: arguments.pop(name) for name in Asking._fields if name != "as_json"}
        with _spelled_as_flags():
            asyncio.run(command(Asking(**shared, as_json=output == "json"), **arguments))

    a_time = 'An age such as "2h", or a time such as "2026-03-01T12:00:00Z".'
    options: list[Callable[..., Any]] = [
        click.option("--namespace", "-n", default="", metavar="NAME", help="Only what touches this namespace."),
        click.option("--cluster", default="", metavar="NAME", help="Only this cluster. It names files that name none."),
        click.option("--since", default="", metavar="TIME", help=a_time),
        click.option("--until", default="", metavar="TIME", help="Likewise."),
        click.option("--output", "-o", type=click.Choice(["text", "json"]), default="text", show_default=True),
        remote_options,
        click.option("--at", default="", metavar="TIME", help="When a dump or a paste was taken, if it does not tell."),
    ]
    decorated = with_settings("kubeconfig", "context")(run)
    for option in reversed(options):
        decorated = option(decorated)
    return decorated


limit_option = click.option(
    "--limit", type=click.IntRange(0), metavar="N", help=f"Rows, or 0 for all. Default: {_USUAL_ROWS}; as JSON, all."
)


@contextlib.contextmanager
def _spelled_as_flags() -> Iterator[None]:
    from detector.query.errors import BadParameter

    try:
        yield
    except BadParameter as error:
        raise DetectorError(f"{_SPELLINGS.get(error.parameter, f'--{error.parameter}')}: {error.problem}") from None


def name_and_paths(arguments: Sequence[str], is_name: Callable[[str], bool]) -> tuple[str, list[Path]]:
    """Splits a command's arguments into the name of what it asks about, if one is given, and the files to read."""
    names = [each for each in arguments if each != "-" and not os.path.lexists(each) and is_name(each)]
    name = names[0] if names else ""
    return name, [Path(each) for each in arguments if each != name]


def is_id(argument: str) -> bool:
    """Returns whether an argument that is no file is meant as an id, and not as a file that is missing."""
    return not any(char in argument for char in "./")
