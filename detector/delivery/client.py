"""Alertmanager's v2 API: finding the peers, and one request to one of them."""

import asyncio
import contextlib
import json
import os
import socket
import ssl
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from email.utils import parsedate_to_datetime
from typing import NamedTuple

import aiohttp
from yarl import URL

from detector import __version__
from detector.delivery.credentials import Credentials
from detector.delivery.notices import Notice

TIMEOUT = 10.0
_CLOCKS_AGREE = 2.0  # the Date header has whole seconds, so two readings may differ by this much
_API = "/api/v2"
_ADVICE = {
    401: "check alertmanager.basicAuth or alertmanager.bearerTokenFile",
    403: "these credentials may not {method} {path}",
    404: "expected Alertmanager's base URL, with its route prefix if it has one",
    405: "expected Alertmanager's base URL, with its route prefix if it has one",
}


class PostError(Exception):
    """A request failed. `status` is HTTP's, or 0 if there was no answer."""

    def __init__(self, reason: str, status: int = 0) -> None:
        super().__init__(reason)
        self.status = status


class PeerAddress(NamedTuple):
    url: str
    address: str | None = None  # one of the addresses of the URL's host

    def __str__(self) -> str:
        return str(URL(self.url).with_host(self.address)) if self.address else self.url


async def discover(url: str) -> set[PeerAddress]:
    """Resolves the URL to its peers.

    They share no alerts, so each address of a headless Service needs its own posts.
    """
    host = URL(url).host
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise PostError(f"cannot resolve {host}: {getattr(error, 'strerror', error)}") from None
    return {PeerAddress(url, str(address[0])) for *_, address in found}


def new_session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        timeout=aiohttp.ClientTimeout(total=TIMEOUT),
        headers={"Content-Type": "application/json", "User-Agent": f"kube-event-detector/{__version__}"},
    )


class Client:
    def __init__(self, endpoint: PeerAddress, credentials: Credentials, session: aiohttp.ClientSession) -> None:
        self._credentials, self._session = credentials, session
        base = URL(endpoint.url)  # perhaps pasted from a browser, or from a curl command
        named = base.with_path(base.path.rstrip("/").removesuffix(f"{_API}/alerts") + _API)
        self._url = named.with_host(endpoint.address) if endpoint.address else named
        self._headers = {"Host": named.host_port_subcomponent or ""}
        self._server_name = (credentials.server_name or named.raw_host) if named.scheme == "https" else None
        self._ahead = -1.0  # the peer's clock is at least this far ahead of ours

    async def post(self, notices: Sequence[Notice]) -> None:
        assumed = self._ahead
        await self._post(notices)
        if notices and abs(self._ahead - assumed) > _CLOCKS_AGREE:  # they were dated by a clock that it does not share
            await self._post(notices)

    async def _post(self, notices: Sequence[Notice]) -> None:
        now = self.now
        body = json.dumps([notice.payload(now) for notice in notices]).encode()
        async with self.request("POST", "alerts", body=body) as response:
            if await _start_of(response) and response.content_type == "text/html":
                raise PostError("answered with a web page: expected Alertmanager's base URL")

    @property
    def now(self) -> float:
        """Returns a time that the peer's clock has reached."""
        return time.time() + self._ahead

    @contextlib.asynccontextmanager
    async def request(
        self, method: str, path: str, query: Mapping[str, str] = {}, body: bytes | None = None
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Makes a request to a path under /api/v2, and yields its successful response."""
        self._credentials.refresh()
        try:
            async with self._session.request(
                method,
                self._url / path,
                params=query,
                data=body,
                headers=self._headers | self._credentials.headers,
                ssl=self._credentials.context,
                server_hostname=self._server_name,
                allow_redirects=False,  # a login page would answer 200
            ) as response:
                if not 200 <= response.status < 300:
                    # An answer to bad credentials is not repeated: it may quote them.
                    advice = _ADVICE.get(response.status, "").format(method=method.lower(), path=path)
                    raise PostError(f"HTTP {response.status}: {advice or await _start_of(response)}", response.status)
                answered = time.time()
                yield response
        except TimeoutError:
            raise PostError(f"no answer in {TIMEOUT:.0f}s") from None
        except (aiohttp.ClientError, OSError, UnicodeError) as error:
            raise PostError(_explained(error)) from None
        with contextlib.suppress(ValueError):
            self._ahead = parsedate_to_datetime(response.headers.get("Date", "")).timestamp() - answered


async def _start_of(response: aiohttp.ClientResponse) -> str:
    return (await response.content.read(300)).decode(errors="replace").strip()


def _explained(error: Exception) -> str:
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        why = getattr(error.certificate_error, "verify_message", error.certificate_error)
        return f"its certificate is not trusted ({why}): check alertmanager.tls.caFile and serverName"
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return f"cannot resolve {error.host}"
    cause = error.os_error if isinstance(error, aiohttp.ClientConnectorError) else error
    if isinstance(cause, ssl.SSLError):
        return f"TLS failed ({cause.reason}): check the URL's scheme and alertmanager.tls"
    if isinstance(error, aiohttp.ClientConnectorError) and error.errno:
        return f"cannot connect: {os.strerror(error.errno)}"
    if isinstance(error, aiohttp.ClientResponseError):
        return "its answer is not HTTP: check the URL's scheme and port"
    return str(error) or type(error).__name__
