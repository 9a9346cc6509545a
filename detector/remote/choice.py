"""Chooses which detector a command asks."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from detector.config.settings import Settings
from detector.errors import DetectorError
from detector.remote.base import Remote
from detector.remote.direct import Direct
from detector.remote.installations import Installation, NotInstalled, find
from detector.remote.proxied import Proxied
from detector.reports.untrusted import safe
from detector.watch.access import kubeconfig_files
from detector.watch.connection import ApiError, Connection

_CONNECT_TIMEOUT = 2.0  # to a port on this machine


@contextlib.asynccontextmanager
async def connect(
    settings: Settings, url: str | None = None, installation: str | None = None, *, local_first: bool = False
) -> AsyncIterator[Remote]:
    """Yields the detector at `url`, or else the one in the kubeconfig's cluster that `installation` allows.

    Where nothing names a cluster, the detector at `listen` serves if there is no kubeconfig, as in the detector's own
    pod, or if the kubeconfig's cluster has none. With `local_first`, it serves whenever it is there.
    """
    if url and installation:
        raise DetectorError("give either --url or --detector")
    if url:
        yield Direct(url, settings.view)
        return
    wanted = Installation.parse(installation) if installation else None
    names_a_cluster = bool(wanted or settings.kubernetes.kubeconfig or settings.kubernetes.context)
    local = Direct(_own_url(settings), settings.view)
    if not names_a_cluster and await _is_local(settings, local_first):
        yield local
        return
    async with Connection(settings.kubernetes) as connection:
        try:
            chosen = await _in_cluster(connection, wanted)
        except NotInstalled:
            if names_a_cluster or not await _is_listening(settings):
                raise
            chosen = local
        yield chosen


async def _in_cluster(connection: Connection, wanted: Installation | None) -> Remote:
    cluster = f"context {connection.access.context}" if connection.access.context else "this cluster"
    try:
        return Proxied(connection, await find(connection, wanted, cluster), cluster)
    except ApiError as error:
        raise DetectorError(safe(f"cannot look for a detector in {cluster}, at {connection.server}: {error}")) from None


async def _is_local(settings: Settings, local_first: bool) -> bool:
    if not kubeconfig_files(settings.kubernetes):
        return True
    return local_first and await _is_listening(settings)


async def _is_listening(settings: Settings) -> bool:
    try:
        async with asyncio.timeout(_CONNECT_TIMEOUT):
            _, writer = await asyncio.open_connection(_own_host(settings).strip("[]"), settings.listen.port)
    except OSError:
        return False
    writer.close()
    return True


def _own_host(settings: Settings) -> str:
    host = settings.listen.rpartition(":")[0]
    return "localhost" if host in ("", "0.0.0.0", "[::]") else host


def _own_url(settings: Settings) -> str:
    return f"http://{_own_host(settings)}:{settings.listen.port}"
