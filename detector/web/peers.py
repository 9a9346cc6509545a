"""Asks the other consumers about their clusters, so that it does not matter which one a browser reaches."""

import asyncio
import functools
import secrets
import socket
import time
from collections.abc import Mapping
from http import HTTPStatus

import aiohttp
import msgspec
from aiohttp import web

from detector.config.values import Address
from detector.reports.report import Report
from detector.reports.wording import span
from detector.web.access import Access
from detector.web.latest import Latest, Pacing

REPORT_PATH = "/internal/report"

_ASKER = "Detector-Asker"  # the address of the peers resolves to the one who asks, too
_TIMEOUT = aiohttp.ClientTimeout(total=10)
_LOOKUP_SHARE = 0.2  # of the patience; the rest is for the answers
_FAILURES = (aiohttp.ClientError, OSError, ValueError)


class Peers:
    def __init__(self, address: Address | None, access: Access, pacing: Pacing) -> None:
        self._address, self._access, self._pacing = address, access, pacing
        self._name = secrets.token_hex(8)
        self._addresses = Latest(self._resolve, pacing)
        self._reports: dict[str, Latest[Report]] = {}

    def is_own(self, request: web.Request) -> bool:
        return request.headers.get(_ASKER) == self._name

    async def reports(self, patience: float | None) -> list[Report]:
        """Returns the other consumers' reports. A missing or old report says so in `skipped`."""
        if self._address is None:
            return []
        addresses = (await self._addresses.get(patience and patience * _LOOKUP_SHARE)).value
        if not addresses:
            return [Report(skipped=(f"the other consumers: cannot resolve {self._address.host}",))]
        self._reports = {
            address: self._reports.get(address) or Latest(functools.partial(self._read_report, address), self._pacing)
            for address in addresses
        }
        left = patience and patience * (1 - _LOOKUP_SHARE)
        return await asyncio.gather(*(self._report(address, latest, left) for address, latest in self._reports.items()))

    async def ask(self, path: str, query: Mapping[str, str]) -> dict[str, bytes | None]:
        """Returns each other consumer's answer by its address, with None for a consumer that gave none."""
        if self._address is None:
            return {}
        addresses = (await self._addresses.get(None)).value
        if not addresses:
            return {self._address: None}
        bodies = await asyncio.gather(*(self._get(address, path, query) for address in addresses))
        return {address: body for address, body in zip(addresses, bodies, strict=True) if body != b""}

    def cancel(self) -> None:
        self._addresses.cancel()
        for latest in self._reports.values():
            latest.cancel()

    async def _report(self, address: str, latest: Latest[Report], patience: float | None) -> Report:
        report, is_stale, age = await latest.get(patience)
        if report is None:
            return Report(skipped=(f"the consumer at {address}: it has not answered yet",))
        if is_stale and report.clusters:
            late = f"the consumer at {address}: it is slow to answer; its incidents are from {span(age)} ago"
            return msgspec.structs.replace(report, skipped=(late,))
        return report

    async def _resolve(self) -> tuple[list[str], float]:
        assert self._address is not None
        host, port = self._address.host, self._address.port
        try:
            found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
        except OSError:
            return [], 0
        hosts = {f"[{entry[4][0]}]" if entry[0] == socket.AF_INET6 else str(entry[4][0]) for entry in found}
        return [f"{host}:{port}" for host in sorted(hosts)], 0

    async def _read_report(self, address: str) -> tuple[Report, float]:
        body = await self._get(address, REPORT_PATH, {})
        if body == b"":
            return Report(), 0
        started = time.thread_time()
        try:
            report = msgspec.json.decode(body or b"", type=Report)
        except msgspec.DecodeError:
            return Report(skipped=(f"the consumer at {address}: it gave no report",)), 0
        return report, self._pacing.reuse * (time.thread_time() - started)

    async def _get(self, address: str, path: str, query: Mapping[str, str]) -> bytes | None:
        """Returns a consumer's answer: empty if the address is this consumer's own, and None if there is none."""
        headers = {_ASKER: self._name, **self._access.credentials()}
        try:
            async with (
                aiohttp.ClientSession(timeout=_TIMEOUT, headers=headers) as session,
                session.get(f"http://{address}{path}", params=query, allow_redirects=False) as response,
            ):
                is_answer = response.status in (HTTPStatus.OK, HTTPStatus.NO_CONTENT)
                return await response.read() if is_answer else None
        except _FAILURES:
            return None
