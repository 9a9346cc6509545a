"""A detector at a URL, with the passwords that the settings name."""

from http import HTTPStatus

import aiohttp
from aiohttp import hdrs
from yarl import URL

from detector import passwords
from detector.config.settings import View
from detector.remote.base import TIMEOUT, Remote, Reply
from detector.watch import transport

_TIMEOUT = aiohttp.ClientTimeout(total=TIMEOUT, connect=10)


class Direct(Remote):
    def __init__(self, url: str, view: View) -> None:
        self._url, self._view = url, view
        self.name = f"at {url}"

    async def _send(self, method: str, target: str, body: object) -> Reply:
        try:
            async with (
                aiohttp.ClientSession(timeout=_TIMEOUT, headers=self._credentials(method)) as session,
                # A redirect could take the passwords elsewhere, and a login page would answer 200.
                session.request(method, URL(self._url + target), json=body, allow_redirects=False) as response,
            ):
                reply = await Reply.of(response)
        except (*transport.FAILURES, ValueError) as error:
            raise self._failure(f"{transport.explained(error)}. Give its address with --url") from None
        if reply.status == HTTPStatus.UNAUTHORIZED:
            raise self._failure("it answers 401; name a file with its password in view.passwordFile, or use no --url")
        return reply

    def _credentials(self, method: str) -> dict[str, str]:
        headers: dict[str, str] = {}
        if path := self._view.password_file:
            headers[hdrs.AUTHORIZATION] = passwords.basic_login(passwords.read("view.passwordFile", path))
        if method != hdrs.METH_GET and (path := self._view.ack_password_file):
            headers[passwords.HEADER] = passwords.header_value(passwords.read("view.ackPasswordFile", path))
        return headers
