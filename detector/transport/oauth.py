"""Tokens for SASL's OAUTHBEARER. aiokafka asks for one whenever it opens a connection."""

import asyncio
import base64
import functools
import re
import ssl
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from urllib.parse import quote_plus

import aiohttp
import msgspec
from aiokafka.abc import AbstractTokenProvider

from detector.config.kafka import Sasl
from detector.errors import DetectorError

_TIMEOUT = aiohttp.ClientTimeout(total=5)


class NoToken(ConnectionError):
    """No token could be had. It is a `ConnectionError`, so that aiokafka tries again."""


class TokenProvider(AbstractTokenProvider):  # type: ignore[misc]
    def __init__(self, sasl: Sasl, password: str) -> None:
        oauth = sasl.oauth
        self._extensions = oauth.extensions
        self._fetch: Callable[[], Awaitable[str]]
        if oauth.token_url:
            self._fetch = _endpoint(oauth.token_url, sasl.username or "", password, oauth.scope, oauth.ca_file).token
        elif oauth.aws_region:
            self._fetch = functools.partial(asyncio.to_thread, _signed_for_msk, _msk_signer(), oauth.aws_region)
        else:
            self._fetch = functools.partial(asyncio.to_thread, _from_file, oauth.token_file or "")

    async def token(self) -> str:
        token = await self._fetch()
        if not re.fullmatch(r"[!-~]+", token):
            raise NoToken("kafka.sasl.oauth: expected one token and nothing else")
        return token

    def extensions(self) -> dict[str, str]:
        return self._extensions


def _from_file(path: str) -> str:
    try:
        return Path(path).read_text("utf-8-sig", "replace").strip()
    except OSError as error:
        raise NoToken(f"kafka.sasl.oauth.tokenFile: cannot read {path}: {error.strerror}") from None


def _msk_signer() -> Callable[[str], tuple[str, int]]:
    try:
        from aws_msk_iam_sasl_signer import MSKAuthTokenProvider
    except ImportError:
        raise DetectorError('kafka.sasl.oauth.awsRegion: needs pip install "kube-event-detector[msk]"') from None
    sign: Callable[[str], tuple[str, int]] = MSKAuthTokenProvider.generate_auth_token
    return sign


def _signed_for_msk(sign: Callable[[str], tuple[str, int]], region: str) -> str:
    try:
        token, _expiry = sign(region)
    except Exception as error:  # botocore's errors, and an AttributeError when it finds no credentials at all
        raise NoToken(f"kafka.sasl.oauth.awsRegion: found no usable AWS credentials ({type(error).__name__})") from None
    return token


class _Grant(msgspec.Struct):
    access_token: str
    expires_in: float = 0.0


class _TokenEndpoint:
    """OAuth 2's client credentials grant (RFC 6749, section 4.4)."""

    def __init__(self, url: str, client_id: str, secret: str, scope: str | None, ca_file: str | None) -> None:
        self._url = url
        self._form = {"grant_type": "client_credentials", **({"scope": scope} if scope else {})}
        login = f"{quote_plus(client_id)}:{quote_plus(secret)}"
        self._headers = {"Authorization": f"Basic {base64.b64encode(login.encode()).decode()}"}
        self._ca_file = ca_file
        self._token = ""
        self._renew_at = 0.0

    async def token(self) -> str:
        if time.monotonic() >= self._renew_at:
            grant = await self._ask()
            # A broker may end a connection when its token expires, so none starts with a token that soon will.
            self._token, self._renew_at = grant.access_token, time.monotonic() + grant.expires_in / 2
        return self._token

    async def _ask(self) -> _Grant:
        try:
            tls = ssl.create_default_context(cafile=self._ca_file)
            async with (
                aiohttp.ClientSession(timeout=_TIMEOUT, headers=self._headers) as session,
                session.post(self._url, data=self._form, ssl=tls, allow_redirects=False) as response,
            ):
                if response.status != 200:  # its text is not repeated: it may quote the secret
                    problem = f"HTTP {response.status}: check the username, the password and the scope"
                else:
                    return msgspec.json.decode(await response.read(), type=_Grant, strict=False)
        except msgspec.DecodeError:
            problem = "its answer holds no access_token"
        except (aiohttp.ClientError, OSError) as error:
            problem = str(error) or "no answer in time"
        raise NoToken(f"kafka.sasl.oauth.tokenUrl: no token from {self._url}: {problem}")


# A process has many clients, and they share one token.
_endpoint = functools.lru_cache(1)(_TokenEndpoint)
