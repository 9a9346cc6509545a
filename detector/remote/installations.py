"""Finds the chart's Service in a cluster."""

import re
from http import HTTPStatus
from typing import NamedTuple, Self

import msgspec

from detector.engine.base import words
from detector.errors import DetectorError
from detector.watch.connection import ApiError, Connection

_COMPONENT = "app.kubernetes.io/component"
_SELECTOR = f"app.kubernetes.io/name=kube-event-detector,{_COMPONENT} in (single,consumer,watcher)"
_USUAL_NAMESPACE = "detector"  # where the manual installs it
_DNS_LABEL = r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?"
_DEADLINE = 20.0


class NotInstalled(DetectorError):
    """The search was allowed, and has found nothing of the chart."""


class Installation(NamedTuple):
    namespace: str
    name: str = ""  # of its Service; empty for whichever is in the namespace

    @classmethod
    def parse(cls, text: str) -> Self:
        if not re.fullmatch(f"{_DNS_LABEL}(?:/{_DNS_LABEL})?", text):
            raise DetectorError(f'--detector: expected NAMESPACE or NAMESPACE/SERVICE, got "{words.brief(text)}"')
        return cls(*text.split("/"))

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"


class _Metadata(msgspec.Struct):
    namespace: str
    name: str
    labels: dict[str, str]


class _Service(msgspec.Struct):
    metadata: _Metadata


class _Services(msgspec.Struct):
    items: list[_Service]


async def find(connection: Connection, wanted: Installation | None, cluster: str) -> Installation:
    """Returns the one installation that answers questions, among those that `wanted` allows."""
    if wanted and wanted.name:
        return wanted
    services, where = await _search(connection, wanted, cluster)
    found = sorted(Installation(each.namespace, each.name) for each in services if each.labels[_COMPONENT] != "watcher")
    if len(found) == 1:
        return found[0]
    if found:
        names = words.listed(map(str, found), 10)
        raise DetectorError(f"{cluster} has {len(found)} detectors, {names}: choose one with --detector")
    if services:
        raise DetectorError(f"{cluster} has only a watcher: give the --context or the --url of its consumers")
    raise NotInstalled(f"no detector is installed in {where}: give --detector NAMESPACE, --context or --url")


async def _search(connection: Connection, wanted: Installation | None, cluster: str) -> tuple[list[_Metadata], str]:
    """Returns the chart's Services, and where they were looked for.

    Few people may list Services everywhere. For the others, the likely namespaces are tried.
    """
    if not wanted and (everywhere := await _list(connection, "/api/v1/services")) is not None:
        return everywhere, cluster
    namespaces = [wanted.namespace] if wanted else sorted({connection.access.namespace, _USUAL_NAMESPACE})
    lists = {name: await _list(connection, f"/api/v1/namespaces/{name}/services") for name in namespaces}
    services = [service for listed in lists.values() for service in listed or ()]
    forbidden = [name for name, listed in lists.items() if listed is None]
    if forbidden and not services:
        raise DetectorError(
            f"you may not look for a detector in namespace {' or '.join(forbidden)} of {cluster}: "
            "ask to be bound to its Role that ends in -read, or give its namespace with --detector"
        )
    return services, f"namespace {' or '.join(namespaces)} of {cluster}"


async def _list(connection: Connection, path: str) -> list[_Metadata] | None:
    """Returns the chart's Services at this path, or None if the user may not list them."""
    try:
        async with connection.open(path, {"labelSelector": _SELECTOR}, deadline=_DEADLINE) as response:
            return [service.metadata for service in msgspec.json.decode(await response.read(), type=_Services).items]
    except msgspec.DecodeError:
        raise ApiError("the answer is not Kubernetes' JSON") from None
    except ApiError as error:
        if error.status == HTTPStatus.FORBIDDEN:
            return None
        raise
