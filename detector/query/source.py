"""The four questions, which files, a running detector and a fleet all answer alike."""

from collections.abc import Awaitable, Callable
from typing import Protocol, TypeVar

from msgspec.structs import replace

from detector.query.answers import ChangeList, IncidentDetail, IncidentList, Review
from detector.query.filters import HIGHEST_LIMIT, ChangeFilter, IncidentFilter, Paged, ReviewFilter

F = TypeVar("F", bound=Paged)
L = TypeVar("L", IncidentList, ChangeList)


class Source(Protocol):
    """Each method raises a DetectorError of one line for a question that is wrong, or that cannot be asked."""

    async def incidents(self, wanted: IncidentFilter) -> IncidentList: ...

    async def incident(self, id: str, cluster: str = "") -> IncidentDetail:
        """Returns the incident that has or had this id. Raises NotFound."""

    async def changes(self, wanted: ChangeFilter) -> ChangeList: ...

    async def review(self, wanted: ReviewFilter) -> Review: ...


async def all_incidents(source: Source, wanted: IncidentFilter, most: int | None = None) -> IncidentList:
    """Returns the incidents of page after page as one answer, up to `most`."""
    pages = await _pages(source.incidents, wanted, most)
    # An incident that resolves between two pages is on both, and the later word counts.
    cases = {(case.incident.cluster, case.incident.id): case for page in pages for case in page.cases}
    return replace(pages[-1], cases=tuple(cases.values()))


async def all_changes(source: Source, wanted: ChangeFilter, most: int | None = None) -> ChangeList:
    """Returns the changes of page after page as one answer, up to `most`."""
    pages = await _pages(source.changes, wanted, most)
    return replace(pages[-1], changes=tuple(record for page in pages for record in page.changes))


async def _pages(ask: Callable[[F], Awaitable[L]], wanted: F, most: int | None) -> list[L]:
    """Returns the pages. The last has what any of them could not vouch for."""
    pages: list[L] = []
    left, cursor = most, wanted.cursor
    while True:
        limit = min(left or HIGHEST_LIMIT, HIGHEST_LIMIT)
        pages.append(page := await ask(replace(wanted, limit=limit, cursor=cursor)))
        left = left and left - limit
        if page.next is None or left == 0:
            break
        cursor = page.next
    skipped = tuple(dict.fromkeys(line for each in pages for line in each.coverage.skipped))
    notes = tuple(dict.fromkeys(line for each in pages for line in each.coverage.notes))
    pages[-1] = replace(page, coverage=replace(page.coverage, skipped=skipped, notes=notes))
    return pages
