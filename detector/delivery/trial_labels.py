"""The labels that a real alert would copy from its namespace, for a test alert to carry too."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgspec

from detector.config.settings import Settings, label_name
from detector.errors import DetectorError
from detector.watch.connection import ApiError, Connection

_DEADLINE = 10.0  # seconds; someone is waiting at a terminal


class Copied(NamedTuple):
    labels: dict[str, str]
    source: str = ""  # the API server that was asked
    problem: str = ""  # why the labels are not known


class _Metadata(msgspec.Struct):
    name: str
    labels: dict[str, str] = {}


class _Namespace(msgspec.Struct):
    metadata: _Metadata


class _List(msgspec.Struct):
    items: list[_Namespace]


def copied_from(settings: Settings, labels: Mapping[str, str]) -> dict[str, str]:
    return {label_name(name): labels[name] for name in settings.copy_labels if labels.get(name)}


async def read_copied(settings: Settings, namespaces: Sequence[str]) -> dict[str, Copied]:
    if not settings.copy_labels or not namespaces:
        return {}
    if settings.kubernetes.namespaces.only:
        # Such a watcher sees no Namespace, so real alerts have none of its labels either.
        return {name: Copied({}) for name in namespaces}
    try:
        async with Connection(settings.kubernetes) as connection:
            return {name: await _read(connection, settings, name) for name in namespaces}
    except DetectorError as error:
        return {name: Copied({}, problem=str(error)) for name in namespaces}


async def _read(connection: Connection, settings: Settings, name: str) -> Copied:
    """Asks for a list of one, since the detector's role may list namespaces but not get them."""
    query = {"fieldSelector": f"metadata.name={name}"}
    try:
        async with connection.open("/api/v1/namespaces", query, deadline=_DEADLINE) as response:
            found = msgspec.json.decode(await response.read(), type=_List).items
    except (ApiError, msgspec.DecodeError) as error:
        return Copied({}, problem=f"{connection.server}: {error}")
    for namespace in found:
        if namespace.metadata.name == name:
            return Copied(copied_from(settings, namespace.metadata.labels), connection.server)
    return Copied({}, problem=f"{connection.server} has no such namespace")
