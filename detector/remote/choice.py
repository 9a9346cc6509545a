"""Chooses which detector a command asks."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from detector.config.settings import Settings
from detector.errors import DetectorError
from detector.remote.base import Remote
from detector.remote.direct import Direct
from detector.remote.installations import Installation, find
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

    Where nothing names a cluster and there is no kubeconfig, as in the detector's own pod, it is the one at `listen`.
    With `local_first`, that one is also preferred to the kubeconfig's, if it is there.
    """
    if url and installation:
        raise DetectorError("give either --url or --detector")
    if url:
        yield Direct(url, settings.view)
        return
    wanted = Installation.parse(installation) if installation else None
    names_a_cluster = bool(wanted or settings.kubernetes.kubeconfig or settings.kubernetes.context)
    if not names_a_cluster and await _is_local(settings, local_first):
        yield Direct(_own_url(settings), settings.view)
        return
    async with Connection(settings.kubernetes) as connection:
        cluster = f"context {connection.access.context}" if connection.access.context else "this cluster"
        try:
            found = await find(connection, wanted, cluster)
        except ApiError as error:
            raise DetectorError(
                safe(f"cannot look for a detector in {cluster}, at {connection.server}: {error}")
            ) from None
        yield Proxied(connection, found, cluster)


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
