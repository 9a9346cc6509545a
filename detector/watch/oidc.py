"""A kubeconfig's `oidc` auth provider.

kubernetes-asyncio cannot read a token whose claims use the URL-safe alphabet, and it refreshes a token without
verifying the issuer's certificate.
"""

import asyncio
import base64
import ssl
import time

import aiohttp
import msgspec

from detector.watch import transport
from detector.watch.exec_plugin import Credential
from detector.watch.kubeconfig import Entry, UnusableError

_EXPIRY_MARGIN = 10.0  # client-go's
_REFRESH_TIMEOUT = 30.0


class _Claims(msgspec.Struct):
    exp: float | None = None


class _IssuerConfiguration(msgspec.Struct):
    token_endpoint: str


class _Tokens(msgspec.Struct):
    id_token: str
    refresh_token: str = ""  # absent where the issuer does not rotate it


class OidcTokens:
    """Keeps renewed tokens in memory, since the kubeconfig is never written."""

    def __init__(self) -> None:
        self._replaced: dict[str, Entry] = {}  # by the refresh token in the file

    async def credential(self, provider: Entry) -> Credential:
        written = provider.get("refresh-token") or ""
        config = {**provider, **self._replaced.get(written, {})}
        if not _is_fresh(config.get("id-token")):
            tokens = await _refresh(config)
            renewed = {"id-token": tokens.id_token, "refresh-token": tokens.refresh_token or config["refresh-token"]}
            self._replaced = {written: renewed}
            config |= renewed
        return Credential({"token": config["id-token"]}, _expiry(config["id-token"]))


def _is_fresh(token: str | None) -> bool:
    if not token:
        return False
    expiry = _expiry(token)
    return expiry is None or expiry - _EXPIRY_MARGIN > time.time()


def _expiry(token: str) -> float | None:
    try:
        _, claims, _ = token.split(".")
        return msgspec.json.decode(base64.urlsafe_b64decode(claims + "=="), type=_Claims).exp
    except ValueError:
        raise UnusableError("its OIDC id-token is not a JSON Web Token") from None


async def _refresh(config: Entry) -> _Tokens:
    for field in ("refresh-token", "idp-issuer-url", "client-id"):
        if not config.get(field):
            raise UnusableError(f"its OIDC id-token has expired, and there is no {field} to renew it with")
    issuer = config["idp-issuer-url"].rstrip("/")
    form = {"grant_type": "refresh_token", "refresh_token": config["refresh-token"], "client_id": config["client-id"]}
    headers = {"Accept": "application/json"}
    if secret := config.get("client-secret"):
        headers["Authorization"] = "Basic " + base64.b64encode(f"{config['client-id']}:{secret}".encode()).decode()
    try:
        async with asyncio.timeout(_REFRESH_TIMEOUT), transport.open_session(issuer, _trust(config)) as session:
            async with session.get(f"{issuer}/.well-known/openid-configuration", raise_for_status=True) as response:
                endpoint = msgspec.json.decode(await response.read(), type=_IssuerConfiguration).token_endpoint
            async with session.post(endpoint, data=form, headers=headers, raise_for_status=True) as response:
                return msgspec.json.decode(await response.read(), type=_Tokens)
    except msgspec.DecodeError:
        reason = "its answer is not OpenID Connect's"
    except aiohttp.ClientResponseError as error:
        reason = f"HTTP {error.status}; log in again"
    except transport.FAILURES as error:
        reason = transport.explained(error)
    raise UnusableError(f"its OIDC id-token has expired, and {issuer} did not renew it: {reason}")


def _trust(config: Entry) -> ssl.SSLContext:
    data = config.get("idp-certificate-authority-data")
    return ssl.create_default_context(
        cafile=config.get("idp-certificate-authority"), cadata=base64.b64decode(data).decode() if data else None
    )
