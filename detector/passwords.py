"""The passwords of the incident view, as the server and its clients both know them."""

import base64
from pathlib import Path

from detector.errors import DetectorError

USERNAME = "detector"
# The API server's proxy drops Authorization, and passes this on. A browser never adds it by itself, as it does a login.
HEADER = "Detector-Password"


def basic_login(password: bytes) -> str:
    """Returns the value of an Authorization header."""
    return "Basic " + base64.b64encode(f"{USERNAME}:".encode() + password).decode()


def header_value(password: bytes) -> str:
    """Returns the value of `HEADER`: the password in Base64, as a Secret holds it, since it may have any bytes."""
    return base64.b64encode(password).decode()


def cleaned(content: bytes) -> bytes:
    return content.removeprefix(b"\xef\xbb\xbf").strip()


def read(setting: str, path: str) -> bytes:
    try:
        password = cleaned(Path(path).read_bytes())
    except OSError as error:
        raise DetectorError(f"{setting}: cannot read {path}: {error.strerror}") from None
    if not password:
        raise DetectorError(f"{setting}: {path} is empty")
    return password
