"""Each consumer has only its own clusters. So that it does not matter which one a browser reaches, it asks the rest."""

import asyncio
import socket

import aiohttp
import msgspec

from detector.config.values import Address
from detector.reports.report import Report

PATH = "/internal/report"
_PATIENCE = aiohttp.ClientTimeout(total=5)


async def with_peers(own: Report, peers: Address) -> Report:
    try:
        found = await asyncio.get_running_loop().getaddrinfo(peers.host, peers.port, type=socket.SOCK_STREAM)
    except OSError:
        return own.joined(Report(skipped=(f"the other consumers: cannot resolve {peers.host}",)))
    hosts = sorted({f"[{entry[4][0]}]" if entry[0] == socket.AF_INET6 else str(entry[4][0]) for entry in found})
    async with aiohttp.ClientSession(timeout=_PATIENCE, raise_for_status=True) as session:
        reports = await asyncio.gather(*(_ask(session, f"{host}:{peers.port}") for host in hosts))
    for report in reports:
        own = own.joined(report)
    return own


async def _ask(session: aiohttp.ClientSession, address: str) -> Report:
    try:
        async with session.get(f"http://{address}{PATH}", allow_redirects=False) as response:
            return msgspec.json.decode(await response.read(), type=Report)
    except (aiohttp.ClientError, OSError, ValueError):
        return Report(skipped=(f"the consumer at {address}: it gave no report",))
