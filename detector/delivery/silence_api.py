"""The part of Alertmanager's v2 API that is about silences."""

import json
from collections.abc import Mapping
from datetime import datetime
from typing import TypeVar
from urllib.parse import quote

import msgspec
from msgspec import Struct

from detector.delivery.client import Client, PostError
from detector.delivery.notices import timestamp
from detector.engine.text.labels import SOURCE

T = TypeVar("T")


class Matcher(Struct, frozen=True, order=True, rename="camel"):
    name: str
    value: str
    is_regex: bool = False
    is_equal: bool = True

    def __str__(self) -> str:
        operators = {(True, False): "=", (False, False): "!=", (True, True): "=~", (False, True): "!~"}
        return f"{self.name}{operators[self.is_equal, self.is_regex]}{json.dumps(self.value, ensure_ascii=False)}"


class _SilenceStatus(Struct, frozen=True):
    state: str


class StoredSilence(Struct, frozen=True, rename="camel"):
    id: str
    matchers: tuple[Matcher, ...]
    starts_at: datetime
    ends_at: datetime
    status: _SilenceStatus
    created_by: str = ""
    comment: str = ""


class _AlertStatus(Struct, frozen=True, rename="camel"):
    silenced_by: tuple[str, ...] | None = None


class _StoredAlert(Struct, frozen=True):
    labels: dict[str, str]
    status: _AlertStatus


class _Saved(Struct, frozen=True, rename={"id": "silenceID"}):
    id: str


class SilenceApi:
    """One peer's silences. Every method raises `PostError`."""

    def __init__(self, client: Client, name: str) -> None:
        self._client, self.name = client, name

    async def active(self) -> list[StoredSilence]:
        silences = await self._call("GET", "silences", list[StoredSilence])
        return [silence for silence in silences if silence.status.state == "active"]

    async def silenced_alerts(self) -> list[tuple[dict[str, str], tuple[str, ...]]]:
        """Returns the labels of each of our alerts that is silenced, with the ids of its silences."""
        query = {"filter": f'source="{SOURCE}"', "active": "false", "unprocessed": "false"}
        alerts = await self._call("GET", "alerts", list[_StoredAlert], query)
        return [(alert.labels, alert.status.silenced_by) for alert in alerts if alert.status.silenced_by]

    def time_left(self, silence: StoredSilence) -> float:
        return silence.ends_at.timestamp() - self._client.now

    async def create(self, matchers: tuple[Matcher, ...], by: str, comment: str, term: float) -> str:
        """Makes a silence that lasts for `term` seconds, and returns its id."""
        body = {"matchers": matchers, "createdBy": by, "comment": comment, "startsAt": timestamp(self._client.now)}
        return await self._save(body, term)

    async def extend(self, silence: StoredSilence, term: float) -> None:
        """Makes the silence last for `term` seconds from now, unless it has been expired since it was read."""
        body = {
            "id": silence.id,
            "matchers": silence.matchers,
            "createdBy": silence.created_by,
            "comment": silence.comment,
            "startsAt": silence.starts_at,
        }
        saved = await self._save(body, term)
        if saved != silence.id:  # Alertmanager makes a new one in place of one that has expired
            await self.expire(saved)

    async def expire(self, id: str) -> None:
        async with self._client.request("DELETE", f"silence/{quote(id, safe='')}"):
            pass

    async def _save(self, fields: Mapping[str, object], term: float) -> str:
        body = msgspec.json.encode({**fields, "endsAt": timestamp(self._client.now + term)})
        return (await self._call("POST", "silences", _Saved, body=body)).id

    async def _call(
        self, method: str, path: str, answer: type[T], query: Mapping[str, str] = {}, body: bytes | None = None
    ) -> T:
        async with self._client.request(method, path, query, body) as response:
            content = await response.read()
        try:
            return msgspec.json.decode(content, type=answer)
        except (msgspec.DecodeError, UnicodeError):
            raise PostError("its answer is not Alertmanager's") from None
