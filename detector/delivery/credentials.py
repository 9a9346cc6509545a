"""What a post needs to be trusted and let in. Files are read again for each post, so rotation needs no restart."""

import base64
import logging
import re
import ssl
from pathlib import Path

from detector.config.alertmanager import AlertmanagerSettings
from detector.errors import DetectorError
from detector.logs import ProblemLog

log = logging.getLogger(__name__)


class Credentials:
    def __init__(self, settings: AlertmanagerSettings) -> None:
        self._settings = settings
        self._certificates: tuple[bytes, ...] | None = None
        self._problem = ProblemLog(log, "keeping the last credentials for Alertmanager", logging.WARNING)
        self.server_name = settings.tls.server_name
        self._load()

    def refresh(self) -> None:
        """Reads the files again.

        One that is caught halfway through its rotation leaves the last good credentials in use.
        """
        try:
            self._load()
            self._problem.clear()
        except DetectorError as error:
            self._problem.report(str(error))

    def _load(self) -> None:
        self.headers = self._authorization()
        tls = self._settings.tls
        files = {"tls.caFile": tls.ca_file, "tls.certFile": tls.cert_file, "tls.keyFile": tls.key_file}
        certificates = tuple(_read(key, path) for key, path in files.items() if path)
        if certificates != self._certificates:
            self.context, self._certificates = self._context(), certificates

    def _authorization(self) -> dict[str, str]:
        basic = self._settings.basic_auth
        if path := self._settings.bearer_token_file:
            token = _secret("bearerTokenFile", path)
            if not re.fullmatch(rb"[!-~]+", token):
                raise DetectorError(f"alertmanager.bearerTokenFile: {path} must hold one token and nothing else")
            return {"Authorization": f"Bearer {token.decode()}"}
        if basic.password_file:
            password = _secret("basicAuth.passwordFile", basic.password_file)
        elif basic.password:
            password = basic.password.reveal().encode()
        else:
            return {}
        return {"Authorization": "Basic " + base64.b64encode(f"{basic.username}:".encode() + password).decode()}

    def _context(self) -> ssl.SSLContext:
        tls = self._settings.tls
        try:
            context = ssl.create_default_context(cafile=tls.ca_file)
        except OSError:
            raise DetectorError(f"alertmanager.tls.caFile: {tls.ca_file} holds no PEM certificate") from None
        if tls.insecure_skip_verify:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        if tls.cert_file:
            try:
                context.load_cert_chain(tls.cert_file, tls.key_file, password="")  # never prompt for one
            except OSError:
                raise DetectorError(
                    "alertmanager.tls: certFile and keyFile must be a PEM certificate and its unencrypted key"
                ) from None
        return context


def _read(key: str, path: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise DetectorError(f"alertmanager.{key}: cannot read {path}: {error.strerror}") from None


def _secret(key: str, path: str) -> bytes:
    if secret := _read(key, path).removeprefix(b"\xef\xbb\xbf").strip():
        return secret
    raise DetectorError(f"alertmanager.{key}: {path} is empty")
