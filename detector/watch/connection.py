"""Paced requests to the API server, each with a deadline. Every failure becomes an `ApiError` in plain words."""

import contextlib
import logging
import os
import ssl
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
from detector.watch import library
from detector.watch.access import find_access
from detector.watch.clock import Clock

log = logging.getLogger(__name__)

_RELOAD_INTERVAL = 3.0


class ApiError(Exception):
    def __init__(self, reason: str, status: int = 0, retry_after: float = 0.0) -> None:
        super().__init__(reason)
        self.status, self.retry_after = status, retry_after


class Connection:
    def __init__(self, settings: KubernetesSettings) -> None:
        self._settings = settings
        self._throttle = Throttler(settings.requests_per_second)
        self._client: Any = None
        self._requests: Counter[Any] = Counter()  # under way, by client: one that is replaced is closed after its last
        self._loaded = 0.0
        self._suspect = False  # the credentials or the authority may have been rotated
        self.clock = Clock()

    async def __aenter__(self) -> Self:
        await self._load()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._client.close()

    @property
    def server(self) -> str:
        scheme, _, rest = str(self.access.configuration.host).rstrip("/").partition("://")
        return f"{scheme}://{rest.rpartition('@')[2]}"

    async def _load(self) -> None:
        self._loaded, self._suspect = time.monotonic(), False
        access = await find_access(self._settings)
        try:
            client = library.RestClient(access.configuration)
        except OSError as error:
            raise DetectorError(f"cannot use the cluster's certificates: {error}") from None
        self.access, stale, self._client = access, self._client, client
        if stale and stale not in self._requests:
            await stale.close()

    async def _reload_if_suspect(self) -> None:
        if self._suspect and time.monotonic() - self._loaded > _RELOAD_INTERVAL:
            try:
                await self._load()
            except DetectorError as error:
                log.warning("keeping the last credentials for the cluster", extra={"reason": str(error)})

    @contextlib.asynccontextmanager
    async def open(
        self, path: str, query: Mapping[str, object] = {}, *, method: str = "GET", body: object = None, deadline: float
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """A successful response. `deadline` covers reading it too."""
        await self._reload_if_suspect()
        await self._throttle.acquire()
        headers = {"User-Agent": f"kube-event-detector/{__version__}", "Accept": "application/json"}
        asked, client = time.monotonic(), self._client
        self._requests[client] += 1
        try:
            if token := await self.access.configuration.get_api_key_with_prefix("BearerToken"):
                headers["Authorization"] = token.strip()
            response = await client.request(
                method,
                self.server + path,
                query_params=list(query.items()),
                headers=headers,
                body=body,
                _preload_content=False,
                _request_timeout=aiohttp.ClientTimeout(total=deadline, sock_connect=5),
            )
            async with response:
                self.clock.correct(response.headers.get("Date", ""), asked)
                if response.status >= 300:
                    self._suspect |= response.status == 401
                    raise _refusal(response, await response.content.read(4096))
                yield response
        except (aiohttp.ClientError, OSError, library.config.ConfigException) as error:
            # A rejected client certificate shows only as a broken connection.
            self._suspect |= not isinstance(error, TimeoutError) and not isinstance(
                getattr(error, "os_error", None), ConnectionRefusedError
            )
            raise ApiError(_explained(error)) from None
        finally:
            self._requests -= Counter([client])
            if client is not self._client and client not in self._requests:
                await client.close()

    async def json(self, path: str, *, method: str = "GET", body: object = None, deadline: float = 5) -> dict[str, Any]:
        async with self.open(path, method=method, body=body, deadline=deadline) as response:
            try:
                return msgspec.json.decode(await response.read(), type=dict[str, Any])
            except msgspec.DecodeError:
                raise ApiError("the answer is not Kubernetes' JSON") from None


def _refusal(response: aiohttp.ClientResponse, body: bytes) -> ApiError:
    try:
        text = str(msgspec.json.decode(body)["message"])
    except (msgspec.DecodeError, LookupError, TypeError):  # a 429 is plain text
        text = body.decode(errors="replace").strip()
    if response.status == 401:
        text = "the credentials were rejected"
    wait = response.headers.get("Retry-After", "")
    return ApiError(f"HTTP {response.status}: {text[:300]}", response.status, int(wait) if wait.isdecimal() else 0)


def _explained(error: Exception) -> str:
    if isinstance(error, TimeoutError):
        return "no answer in time"
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return f"its certificate is not trusted ({getattr(error.certificate_error, 'verify_message', 'unknown')})"
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return f"cannot resolve {error.host}"
    if isinstance(error, aiohttp.ClientConnectorError) and error.errno:
        cause = error.os_error
        return f"TLS failed ({cause.reason})" if isinstance(cause, ssl.SSLError) else os.strerror(cause.errno or 0)
    if isinstance(error, aiohttp.ClientPayloadError | aiohttp.ClientConnectionError):
        return "the connection was cut"
    if isinstance(error, aiohttp.ClientResponseError):  # its own text holds the request's headers
        return "the answer is not HTTP"
    return str(error) or type(error).__name__
