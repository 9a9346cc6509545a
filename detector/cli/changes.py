"""`detector changes`."""

import re
from pathlib import Path

import click

from detector.cli._asking import Asking, asking, limit_option, name_and_paths


@click.command()
@click.argument("arguments", metavar="[KIND/NAME] [PATHS]...", nargs=-1)
@limit_option
@asking
async def command(asking: Asking, arguments: tuple[str, ...], limit: int | None) -> None:
    """List who changed what and when, the latest first, with the incidents that each change is blamed for.

    It asks a running detector, or reads PATHS as `analyze` does.

    \b
    detector changes -n shop --since 2h
    detector changes deployment/web -n shop
    """
    from detector.query.filters import ChangeFilter
    from detector.query.source import all_changes
    from detector.query.text import changes

    name, paths = name_and_paths(arguments, _is_object)
    wanted = ChangeFilter(**asking.scope, object=name)
    async with asking.source(paths) as source:
        answer = await all_changes(source, wanted, asking.rows(limit))
        asking.show(answer, lambda: changes.listing(answer))


def _is_object(argument: str) -> bool:
    """Returns whether an argument that is no file is meant as an object, and not as a file that is missing."""
    from detector.observations import kinds

    kind, slash, _ = argument.partition("/")
    if not slash:
        return "." not in argument
    return kinds.by_word(kind) is not None or (bool(re.match(r"\w", kind)) and not Path(kind).is_dir())
