"""The API's only writes: acknowledging an incident, and taking that back. The server has checked who asks."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Annotated, Protocol

import msgspec
from aiohttp import web
from msgspec import Meta, Struct

from detector.config.settings import label_name
from detector.engine.base import words
from detector.engine.output import Alert
from detector.errors import DetectorError
from detector.query.source import Source
from detector.reports.report import IncidentCase, ids_of
from detector.web.peers import Peers
from detector.web.queries import refusal, refusing
from detector.web.responses import respond

log = logging.getLogger(__name__)

PATH = "/api/v1/incidents/{id}/acknowledgement"
_CHECK_PATH = "/internal/silences"
# None of these tells whose an alert is. The first three are the detector's to choose.
_NOT_A_SCOPE = ("cluster", "incident", "severity", "alertname")


class Silencer(Protocol):
    """Delivery's side of acknowledging: see `delivery.silences.Silences`."""

    async def acknowledge(
        self, labels: Mapping[str, str], alerts: Sequence[Alert], by: str, comment: str
    ) -> list[str]: ...

    async def take_back(self, cluster: str, ids: Sequence[str], scope: Mapping[str, str]) -> tuple[bool, list[str]]: ...

    async def check(self) -> None: ...


class _Wish(Struct, frozen=True, forbid_unknown_fields=True):
    by: Annotated[str, Meta(max_length=200, pattern=r"\S")]
    comment: Annotated[str, Meta(max_length=500, pattern=r"\S")]


class Outcome(Struct, frozen=True, kw_only=True):
    """The answer to both requests."""

    version: int = 1
    id: str  # the incident's present one
    cluster: str
    summary: str
    firing: int  # alerts that are sent, or would be but for a storm
    acknowledged: int  # how many of those this request has covered
    skipped: tuple[str, ...]  # the Alertmanagers that could not be told


class AcknowledgementRoutes:
    def __init__(self, source: Source, peers: Peers, silencer: Silencer | None) -> None:
        self._source, self._peers, self._silencer = source, peers, silencer

    def routes(self) -> list[web.RouteDef]:
        return [web.post(PATH, self._acknowledge), web.delete(PATH, self._take_back), web.get(_CHECK_PATH, self._check)]

    async def _acknowledge(self, request: web.Request) -> web.Response:
        try:
            wish = msgspec.json.decode(await request.read(), type=_Wish)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise refusal(
                web.HTTPBadRequest, error=f'expected JSON with a name in "by", and a "comment": {error}'
            ) from None
        scope, case = _scope(request), await self._case(request)
        alerts = _in_scope(_alerts_meant(case, request.match_info["id"]), scope)
        skipped: list[str] = []
        for id in sorted({alert.labels["incident"] for alert in alerts}):
            of_this_id = [alert for alert in alerts if alert.labels["incident"] == id]
            labels = {**scope, "cluster": case.incident.cluster, "incident": id}
            try:
                skipped += await self._needed_silencer.acknowledge(labels, of_this_id, wish.by, wish.comment)
            except DetectorError as error:
                raise refusal(web.HTTPBadGateway, error=str(error)) from None
            log.info("an incident is acknowledged", extra={"labels": labels, "by": wish.by, "comment": wish.comment})
        return await self._answer(case, len(alerts), skipped)

    async def _take_back(self, request: web.Request) -> web.Response:
        scope, case = _scope(request), await self._case(request)
        incident = case.incident
        try:
            was_found, skipped = await self._needed_silencer.take_back(incident.cluster, ids_of(incident), scope)
        except DetectorError as error:
            raise refusal(web.HTTPBadGateway, error=str(error)) from None
        if not was_found:
            which = f" for just {_as_text(scope)}" if scope else ""
            raise refusal(
                web.HTTPConflict, error="; ".join([f"incident {incident.id} has no acknowledgement{which}", *skipped])
            )
        log.info("an acknowledgement is taken back", extra={"incident": incident.id, "labels": scope})
        return await self._answer(case, 0, skipped)

    async def _check(self, request: web.Request) -> web.Response:
        """Reads the silences now, since another consumer has changed one."""
        if self._silencer and not self._peers.is_own(request):
            await self._silencer.check()
        return web.Response(status=HTTPStatus.NO_CONTENT)

    @property
    def _needed_silencer(self) -> Silencer:
        if self._silencer is None:
            raise refusal(
                web.HTTPConflict, error="this detector has no alertmanager.urls, so there is nothing to silence"
            )
        return self._silencer

    async def _case(self, request: web.Request) -> IncidentCase:
        with refusing():
            detail = await self._source.incident(request.match_info["id"], request.query.get("cluster", ""))
        return detail.case

    async def _answer(self, case: IncidentCase, acknowledged: int, skipped: list[str]) -> web.Response:
        """Answers once the consumer that has the cluster shows what was done."""
        await asyncio.gather(self._needed_silencer.check(), self._peers.ask(_CHECK_PATH, {}))
        outcome = Outcome(
            id=case.incident.id,
            cluster=case.incident.cluster,
            summary=case.incident.summary,
            firing=sum(not alert.shadow for alert in case.firing),
            acknowledged=acknowledged,
            skipped=tuple(dict.fromkeys(skipped)),
        )
        return respond(msgspec.json.encode(outcome), "application/json")


def _scope(request: web.Request) -> dict[str, str]:
    """Returns the labels that limit the request to some of the incident's alerts.

    A parameter that is not understood is refused, since to ignore it would silence more than was meant.
    """
    if unknown := request.query.keys() - {"cluster", "label"}:
        raise refusal(web.HTTPBadRequest, error=f"{words.brief(min(unknown))}: expected only cluster and label")
    scope: dict[str, str] = {}
    for label in request.query.getall("label", []):
        given, _, value = label.partition("=")
        name = label_name(given)
        if not name or not value:
            raise refusal(web.HTTPBadRequest, error=f'label: expected NAME=VALUE, got "{words.brief(label)}"')
        if name in _NOT_A_SCOPE:
            raise refusal(
                web.HTTPBadRequest, error=f"label: expected one that tells whose an alert is, which {name} does not"
            )
        if scope.setdefault(name, value) != value:
            raise refusal(web.HTTPBadRequest, error=f"label: {name} is given twice; acknowledge once for each")
    return scope


def _alerts_meant(case: IncidentCase, id: str) -> list[Alert]:
    """Returns the alerts that someone who knows the incident by this id can have been told of.

    An earlier id stands only for its own alerts: the incident may have taken the present one by getting worse.
    """
    if not case.firing:
        raise refusal(web.HTTPConflict, error=f"incident {id} is not firing: its state is {case.state}")
    sent = [alert for alert in case.firing if not alert.shadow]
    if not sent:
        raise refusal(web.HTTPConflict, error=f"incident {id} is in shadow, so none of its alerts is sent")
    if id == case.incident.id:
        return sent
    if own := [alert for alert in sent if alert.labels["incident"] == id]:
        return own
    raise refusal(
        web.HTTPConflict, error=f"nothing fires as {id} now: the incident goes on as {case.incident.id}; look at that"
    )


def _in_scope(alerts: list[Alert], scope: Mapping[str, str]) -> list[Alert]:
    if chosen := [alert for alert in alerts if scope.items() <= alert.labels.items()]:
        return chosen
    present = {_as_text({name: alert.labels.get(name, "") for name in scope}) for alert in alerts}
    raise refusal(
        web.HTTPConflict,
        error=f"no firing alert of the incident has {_as_text(scope)}; they have {words.listed(sorted(present), 5)}",
    )


def _as_text(labels: Mapping[str, str]) -> str:
    return " ".join(f'{name}="{words.brief(value)}"' for name, value in labels.items())
