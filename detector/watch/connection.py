"""Paced requests to the API server, each with a deadline. Every failure becomes an `ApiError` in plain words."""

import asyncio
import contextlib
import logging
import time
from collections import Counter
from collections.abc import AsyncIterator, Mapping
from typing import Any, Self

import aiohttp
import msgspec
from asyncio_throttle import Throttler

from detector import __version__
from detector.config.kubernetes import KubernetesSettings
from detector.errors import DetectorError
from detector.watch import library, transport
from detector.watch.access import Access, find_access
from detector.watch.clock import Clock
from detector.watch.kubeconfig import UnusableError
from detector.watch.oidc import OidcTokens
from detector.watch.tuning import DEFAULT_TUNING, Tuning

log = logging.getLogger(__name__)

_RENEW_BEFORE = 10.0  # seconds before credentials expire
_LONGEST_REFUSAL = 1 << 14  # a failing /readyz lists all its checks


class ApiError(Exception):
    def __init__(self, reason: str, status: int = 0, retry_after: float = 0.0, body: str = "") -> None:
        super().__init__(reason)
        self.status, self.retry_after, self.body = status, retry_after, body


class Connection:
    def __init__(self, settings: KubernetesSettings, tuning: Tuning = DEFAULT_TUNING) -> None:
        self._settings = settings
        self._tuning = tuning
        self._throttle = Throttler(settings.requests_per_second)
        self._oidc = OidcTokens()
        self._under_way: Counter[aiohttp.ClientSession] = Counter()  # a replaced session is closed after its last
        self._loaded = 0.0
        self._reloading: asyncio.Task[None] | None = None
        self._suspect = False  # the credentials or the authority may have been rotated
        self.clock = Clock()

    async def __aenter__(self) -> Self:
        self.access, self._session = await self._load()
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._reloading:
            self._reloading.cancel()
            await asyncio.wait([self._reloading])
        await self._session.close()

    @property
    def server(self) -> str:
        scheme, _, rest = str(self.access.configuration.host).rstrip("/").partition("://")
        return f"{scheme}://{rest.rpartition('@')[2]}"

    async def _load(self) -> tuple[Access, aiohttp.ClientSession]:
        try:
            access = await find_access(self._settings, self._oidc, self._tuning.plugin_timeout)
        finally:
            self._loaded, self._suspect = time.monotonic(), False
        try:
            return access, transport.cluster_session(access.configuration)
        except UnusableError as error:
            raise DetectorError(f"cannot reach the cluster: {error}") from None
        except OSError as error:
            raise DetectorError(f"cannot use the cluster's certificates: {error}") from None

    async def _reload(self) -> None:
        stale = self._session
        try:
            self.access, self._session = await self._load()
            await self._close_if_replaced(stale)
        except DetectorError as error:
            log.warning("keeping the last credentials for the cluster", extra={"reason": str(error)})
        finally:
            self._reloading = None

    def _needs_reload(self) -> bool:
        if time.monotonic() - self._loaded < self._tuning.reload_interval:
            return False
        expires = self.access.expires
        return self._suspect or (expires is not None and expires - _RENEW_BEFORE < time.time())

    async def _renew_credentials(self) -> None:
        if self._reloading is None and self._needs_reload():
            self._reloading = asyncio.create_task(self._reload())
            await asyncio.wait([self._reloading], timeout=self._tuning.reload_timeout)

    async def _close_if_replaced(self, session: aiohttp.ClientSession) -> None:
        if session is not self._session and session not in self._under_way:
            await session.close()

    async def _headers(self, accept: str) -> list[tuple[str, str]]:
        headers = [("User-Agent", f"kube-event-detector/{__version__}"), ("Accept", accept)]
        if token := await self.access.configuration.get_api_key_with_prefix("BearerToken"):
            headers.append(("Authorization", token.strip()))
        return [*headers, *self.access.impersonation]

    @contextlib.asynccontextmanager
    async def open(
        self,
        path: str,
        query: Mapping[str, object] = {},
        *,
        method: str = "GET",
        body: object = None,
        accept: str = "application/json",
        headers: Mapping[str, str] = {},
        paced: bool = True,
        checked: bool = True,
        deadline: float,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Makes a request, and yields its successful response.

        `deadline` covers reading it too. A request whose latency is measured is not `paced`. One that is not
        `checked` yields a refusal too, and follows no redirect.
        """
        await self._renew_credentials()
        if paced:
            await self._throttle.acquire()
        asked, session = self.clock.elapsed(), self._session
        self._under_way[session] += 1
        try:
            async with session.request(
                method,
                self.server + path,
                params={name: str(value) for name, value in query.items()},
                headers=[*await self._headers(accept), *headers.items()],
                json=body,
                allow_redirects=checked,
                server_hostname=self.access.configuration.tls_server_name,
                timeout=aiohttp.ClientTimeout(total=deadline, sock_connect=self._tuning.connect_timeout),
            ) as response:
                self.clock.correct(response.headers.get("Date", ""), asked)
                if checked and response.status >= 300:
                    self._suspect |= response.status == 401
                    raise _refusal(response, await _start_of(response))
                yield response
        except (*transport.FAILURES, library.config.ConfigException) as error:
            self._suspect |= _may_be_rejected_certificate(error)
            raise ApiError(transport.explained(error)) from None
        finally:
            self._under_way -= Counter([session])
            await self._close_if_replaced(session)

    async def json(
        self, path: str, *, method: str = "GET", body: object = None, paced: bool = True, deadline: float = 5
    ) -> dict[str, Any]:
        async with self.open(path, method=method, body=body, paced=paced, deadline=deadline) as response:
            try:
                return msgspec.json.decode(await response.read(), type=dict[str, Any])
            except msgspec.DecodeError:
                raise ApiError("the answer is not Kubernetes' JSON") from None


async def _start_of(response: aiohttp.ClientResponse) -> bytes:
    try:
        return await response.content.readexactly(_LONGEST_REFUSAL)
    except asyncio.IncompleteReadError as short:
        return short.partial


def _refusal(response: aiohttp.ClientResponse, body: bytes) -> ApiError:
    try:
        text = str(msgspec.json.decode(body)["message"])
    except (msgspec.DecodeError, LookupError, TypeError):  # a 429 is plain text
        text = body.decode(errors="replace").strip()
    if response.status == 401:
        text = "the credentials were rejected"
    wait = response.headers.get("Retry-After", "")
    retry_after = int(wait) if wait.isdecimal() else 0
    return ApiError(f"HTTP {response.status}: {text[:300]}", response.status, retry_after, text)


def _may_be_rejected_certificate(error: BaseException) -> bool:
    """Whether the error could be a rejected client certificate, which shows only as a broken connection."""
    if isinstance(error, TimeoutError):
        return False
    return not isinstance(getattr(error, "os_error", None), ConnectionRefusedError)
