"""A detector in a cluster, reached through the API server's proxy for its Service.

RBAC decides twice: who may use the proxy, and who may read the Secret with the password. The detector needs the
password, since it cannot tell the API server from any other pod. The user's own credentials go no further than the
API server.
"""

import base64
import contextlib
from http import HTTPStatus

import msgspec

from detector import passwords
from detector.errors import DetectorError
from detector.remote.base import TIMEOUT, Remote, Reply
from detector.remote.installations import Installation
from detector.reports.untrusted import safe
from detector.watch.connection import ApiError, Connection

_DEADLINE = 20.0  # for the API server's own answers


class _Status(msgspec.Struct, tag="Status", tag_field="kind"):
    """A refusal that is the API server's, and not the detector's."""

    message: str = ""


class Proxied(Remote):
    def __init__(self, connection: Connection, installation: Installation, cluster: str) -> None:
        self._connection, self._installation = connection, installation
        self._namespace_path = f"/api/v1/namespaces/{installation.namespace}"
        self.name = f"{installation} in {cluster}"

    async def user(self) -> str:
        """Returns the name by which the API server knows the user, which it tells since Kubernetes 1.28."""
        with contextlib.suppress(ApiError, KeyError):
            path = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
            review = await self._connection.json(path, method="POST", body={}, deadline=_DEADLINE)
            return str(review["status"]["userInfo"]["username"])
        return await super().user()

    async def _send(self, method: str, target: str, body: object) -> Reply:
        is_reading = method == "GET"
        role = f"{self._installation.name}-{'read' if is_reading else 'ack'}"  # and the name of its Secret
        path = f"{self._namespace_path}/services/{self._installation.name}:http/proxy{target}"
        try:
            password, lack = await self._password(role)
            headers = {passwords.HEADER: passwords.header_value(password)} if password else {}
            # Without one it is tried all the same: the view may ask for none.
            async with self._connection.open(
                path, method=method, body=body, headers=headers, checked=False, deadline=TIMEOUT
            ) as response:
                reply = await Reply.of(response)
        except ApiError as error:
            raise self._failure(str(error)) from None
        if reply.status == HTTPStatus.OK:
            return reply
        status = _status_in(reply)
        is_denied = reply.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
        if is_denied and (status or lack == HTTPStatus.FORBIDDEN):
            raise self._not_allowed("ask" if is_reading else "acknowledge with", role)
        if is_denied and not password:
            raise self._failure(f"its Secret {role} is missing or has no password: upgrade the chart, or make it")
        if reply.status == HTTPStatus.UNAUTHORIZED:
            raise self._failure(f"it does not take the password of Secret {role}; a new one takes a minute to reach it")
        if status:
            is_unreachable = reply.status >= HTTPStatus.INTERNAL_SERVER_ERROR
            advice = ". If the network keeps the API server out, use kubectl port-forward and --url"
            raise self._failure(status.message + (advice if is_unreachable else ""))
        return reply

    async def _password(self, secret: str) -> tuple[bytes, int]:
        """Returns the password in the Secret, or else none and the status that says why. It may change at any time."""
        try:
            found = await self._connection.json(f"{self._namespace_path}/secrets/{secret}", deadline=_DEADLINE)
        except ApiError as error:
            if error.status in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
                return b"", error.status
            raise
        return passwords.cleaned(base64.b64decode(found.get("data", {}).get("password", ""))), HTTPStatus.OK

    def _not_allowed(self, action: str, role: str) -> DetectorError:
        where = f"the Role {role} in namespace {self._installation.namespace}"
        return DetectorError(safe(f"you may not {action} the detector {self.name}: that takes {where}"))


def _status_in(reply: Reply) -> _Status | None:
    try:
        status = msgspec.json.decode(reply.body, type=_Status)
    except msgspec.DecodeError:
        return None
    return status if status.message else None
