"""`detector incidents`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from detector.cli._asking import Asking, asking, is_id, limit_option, name_and_paths
from detector.errors import DetectorError

if TYPE_CHECKING:
    from detector.query.answers import Counts, IncidentList
    from detector.query.filters import IncidentFilter
    from detector.query.source import Source

_OPEN = ("firing", "pending")


@click.command()
@click.argument("arguments", metavar="[ID] [PATHS]...", nargs=-1)
@click.option("--state", multiple=True, metavar="STATE", help="firing, pending, resolved or hint. Repeatable.")
@click.option("--severity", multiple=True, metavar="LEVEL", help="critical, warning or info. Repeatable.")
@click.option("--search", default="", metavar="WORDS", help="Only incidents in which every word occurs.")
@click.option("--watch", "-w", is_flag=True, help="Go on, with a line for each that opens, changes or resolves.")
@click.option("--interval", type=click.FloatRange(0.05, 3600), default=5.0, hidden=True)
@limit_option
@asking
async def command(
    asking: Asking,
    arguments: tuple[str, ...],
    state: tuple[str, ...],
    severity: tuple[str, ...],
    search: str,
    watch: bool,
    interval: float,
    limit: int | None,
) -> None:
    """List what is wrong now, the worst first, or show one incident whole.

    It asks a running detector, or reads PATHS as `analyze` does. With --since it also lists what has resolved.

    \b
    detector incidents -n shop
    detector incidents e61e544916
    detector incidents --since 24h day.jsonl.gz
    """
    from detector.cli._watch import follow
    from detector.query.filters import IncidentFilter, OneIncident
    from detector.query.watching import Watch

    id, paths = name_and_paths(arguments, is_id)
    usual_states = (*_OPEN, "resolved") if asking.since or asking.until else _OPEN
    wanted = IncidentFilter(**asking.scope, state=_split(state) or usual_states, severity=_split(severity), q=search)
    if id:
        OneIncident(id=id)
    if watch and paths:
        raise DetectorError("--watch follows a running detector, and cannot follow files")
    if watch and asking.until:
        raise DetectorError("--watch has no end, so it does not go with --until")
    if id:
        shown = await _show_one(asking, paths, id, is_followed=watch)
    else:
        most = None if watch else asking.rows(limit)
        shown = await _show_many(asking, paths, wanted, most, states_are_chosen=bool(state), is_followed=watch)
    if watch:
        await follow(asking, Watch(wanted, shown, id), interval)


def _split(values: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(each for value in values for each in value.split(","))


async def _show_one(asking: Asking, paths: list[Path], id: str, is_followed: bool) -> "IncidentList":
    from detector.query.answers import Counts, IncidentList
    from detector.query.text import incidents

    async with asking.source(paths) as source:
        detail = await asking.one_incident(source, id)
        if not (is_followed and asking.as_json):
            asking.show(detail, lambda: incidents.whole(detail))
    return IncidentList(detail.coverage, (detail.case,), Counts(), 1)


async def _show_many(
    asking: Asking,
    paths: list[Path],
    wanted: "IncidentFilter",
    most: int | None,
    states_are_chosen: bool,
    is_followed: bool,
) -> "IncidentList":
    from detector.query.answers import Counts
    from detector.query.source import all_incidents
    from detector.query.text import incidents

    async with asking.source(paths) as source:
        answer = await all_incidents(source, wanted, most)
        unlisted = Counts() if states_are_chosen or asking.as_json else await _unlisted(source, wanted)
        is_narrowed = any((states_are_chosen, wanted.namespace, wanted.severity, wanted.q, wanted.until))
        if not (is_followed and asking.as_json):
            asking.show(answer, lambda: incidents.listing(answer, is_narrowed, unlisted))
    return answer


async def _unlisted(source: "Source", wanted: "IncidentFilter") -> "Counts":
    """Counts the incidents that would match but for their state."""
    from msgspec.structs import replace

    from detector.engine.output import STATES

    others = tuple(state for state in STATES if state not in wanted.state)
    return (await source.incidents(replace(wanted, state=others, limit=1))).counts
