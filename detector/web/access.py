"""Who may read what the detector has found, and who may acknowledge it. See docs/watching.md."""

import hmac
import ipaddress
import logging
import re
import socket

from aiohttp import hdrs, web
from yarl import URL

from detector import passwords
from detector.config.settings import Settings
from detector.errors import DetectorError
from detector.logs import ProblemLog

log = logging.getLogger(__name__)

_HOST_HEADER = re.compile(r"(?:\[(?P<address>[0-9a-f:.]+)\]|(?P<name>[\w.-]+))(?::\d*)?", re.ASCII)
# No one can register a name under these, and so no web page can be served from one.
_PRIVATE_SUFFIXES = (".localhost", ".svc", ".svc.cluster.local")


class Access:
    """Admits a request that has the password, or comes over loopback under one of our names.

    With no password set, the rest of the network is admitted too: `listen` has then said who can reach us.
    """

    def __init__(self, settings: Settings) -> None:
        links = (URL(link).raw_host or "" for link in (settings.links.incidents, settings.links.runbooks) if link)
        names = (socket.gethostname(), settings.listen.host, *links, *settings.view.hosts)
        self._names = {name.lower().removesuffix(".") for name in names}
        self._password_file = settings.view.password_file
        self._password = passwords.read("view.passwordFile", self._password_file) if self._password_file else None
        self._ack_password_file = settings.view.ack_password_file
        self._problem = ProblemLog(log, "keeping the last password of the incident view", logging.WARNING)

    def credentials(self) -> dict[str, str]:
        """Returns the header with which to ask another detector that has the same password."""
        password = self._current_password()
        if password is None:
            return {}
        return {hdrs.AUTHORIZATION: passwords.basic_login(password)}

    def refusal(self, request: web.Request) -> web.HTTPException | None:
        """Returns the answer for a request that may not read incidents, and None for one that may."""
        if self._has_password(request) or self._may_acknowledge(request):
            return None
        if _is_over_loopback(request):
            # A web page can point its own name at 127.0.0.1 (DNS rebinding), but cannot choose the Host header.
            if self._is_our_name(request.headers.get(hdrs.HOST, "localhost")):
                return None
            return web.HTTPForbidden(text="unknown host name: use localhost, or add this name to view.hosts\n")
        if self._password_file:
            return web.HTTPUnauthorized(
                text=f"log in as {passwords.USERNAME} with the password of view.passwordFile, "
                "or use kubectl port-forward\n",
                headers={hdrs.WWW_AUTHENTICATE: 'Basic realm="kube-event-detector", charset="UTF-8"'},
            )
        return None

    def refusal_to_write(self, request: web.Request) -> web.HTTPException | None:
        """Returns the answer for a request that may not acknowledge, and None for one that may.

        Neither loopback nor the view's password will do: every reader has one of them, and so has a reader's browser.
        """
        try:
            password = self._ack_password()
        except DetectorError as error:
            return web.HTTPForbidden(text=f"acknowledging is off in this detector: {error}\n")
        if _has_header(request, passwords.HEADER, passwords.header_value(password)):
            return None
        return web.HTTPForbidden(text="acknowledging needs the password of the detector's view.ackPasswordFile\n")

    def _may_acknowledge(self, request: web.Request) -> bool:
        return passwords.HEADER in request.headers and self.refusal_to_write(request) is None

    def _ack_password(self) -> bytes:
        """Reads the password anew. Its file may come and go, and without one nobody may acknowledge."""
        if not self._ack_password_file:
            raise DetectorError("it has no view.ackPasswordFile")
        password = passwords.read("view.ackPasswordFile", self._ack_password_file)
        if password == self._current_password():
            raise DetectorError("view.ackPasswordFile holds the password that every reader has")
        return password

    def _has_password(self, request: web.Request) -> bool:
        password = self._current_password()
        if password is None:
            return False
        if _has_header(request, hdrs.AUTHORIZATION, passwords.basic_login(password)):
            return True
        return _has_header(request, passwords.HEADER, passwords.header_value(password))

    def _current_password(self) -> bytes | None:
        """Reads the password anew, so that rotation needs no restart."""
        if self._password_file:
            try:
                self._password = passwords.read("view.passwordFile", self._password_file)
                self._problem.clear()
            except DetectorError as error:
                self._problem.report(str(error))
        return self._password

    def _is_our_name(self, host_header: str) -> bool:
        match = _HOST_HEADER.fullmatch(host_header.lower())
        if match is None:
            return False
        host = match["address"] or match["name"].removesuffix(".")
        if host in self._names or _address(host) is not None:
            return True
        is_one_word = "." not in host  # localhost, or a Service of this namespace
        return is_one_word or host.endswith(_PRIVATE_SUFFIXES)


def _is_over_loopback(request: web.Request) -> bool:
    """Whether both ends are loopback addresses. Istio's sidecar calls the pod's own address from 127.0.0.6."""
    for end in ("sockname", "peername"):
        host, *_ = request.get_extra_info(end) or ("",)
        address = _address(host)
        if address is None or not address.is_loopback:
            return False
    return True


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _has_header(request: web.Request, name: str, expected: str) -> bool:
    return hmac.compare_digest(request.headers.get(name, "").encode(errors="replace"), expected.encode())
