"""Answers from a running detector, by its API."""

from collections.abc import Awaitable, Callable, Mapping
from http import HTTPStatus

from detector.errors import DetectorError
from detector.query import documents
from detector.query.answers import ChangeList, IncidentDetail, IncidentList, Review
from detector.query.documents import A
from detector.query.errors import BadParameter, NotFound
from detector.query.filters import ChangeFilter, IncidentFilter, OneIncident, ReviewFilter
from detector.remote import Refused

API = "/api/v1"
# Given a path and its parameters, returns the body of the answer, or raises a DetectorError of one line.
Get = Callable[[str, Mapping[str, str]], Awaitable[bytes]]


class RemoteSource:
    def __init__(self, get: Get) -> None:
        self._get = get

    async def incidents(self, wanted: IncidentFilter) -> IncidentList:
        # With no parameter at all, the answer would be the whole week's, unpaged.
        return await self._ask("incidents", wanted.query() | {"limit": str(wanted.limit)}, IncidentList)

    async def incident(self, id: str, cluster: str = "") -> IncidentDetail:
        query = OneIncident(id=id, cluster=cluster).query()
        return await self._ask(f"incidents/{query.pop('id')}", query, IncidentDetail)

    async def changes(self, wanted: ChangeFilter) -> ChangeList:
        return await self._ask("changes", wanted.query(), ChangeList)

    async def review(self, wanted: ReviewFilter) -> Review:
        return await self._ask("review", wanted.query(), Review)

    async def _ask(self, path: str, query: Mapping[str, str], type: type[A]) -> A:
        try:
            body = await self._get(f"{API}/{path}", query)
        except Refused as refusal:
            raise _as_raised(refusal, query) from None
        try:
            return documents.read(body, type)
        except ValueError:
            raise DetectorError("what answers there is no detector, or one too old for this command") from None


def _as_raised(refusal: Refused, query: Mapping[str, str]) -> DetectorError:
    """Returns the error that the detector's own query layer had raised."""
    if refusal.status == HTTPStatus.NOT_FOUND:
        return NotFound(str(refusal))
    parameter, _, problem = str(refusal).partition(": ")
    if refusal.status == HTTPStatus.BAD_REQUEST and parameter in (*query, "cluster"):
        return BadParameter(parameter, problem)
    return refusal
