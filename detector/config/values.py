"""The building blocks of settings. Each scalar checks itself, and says what it expected."""

import re
from collections.abc import Iterator
from typing import Self
from urllib.parse import urlsplit

from msgspec import Struct

MINUTE, HOUR, DAY = 60.0, 3600.0, 86400.0
_UNITS = {"w": 7 * DAY, "d": DAY, "h": HOUR, "m": MINUTE, "s": 1.0, "ms": 0.001}
_TERM = r"(\d+(?:\.\d+)?)(ms|[wdhms])"


class Section(Struct, frozen=True, kw_only=True, rename="camel"):
    def problems(self) -> Iterator[tuple[str, str]]:
        """Yields each impossible combination, as (key within this section, what is wrong)."""
        return iter(())


class Scalar:
    """A value with a syntax of its own. `str()` gives it back as it may be shown."""

    @classmethod
    def parse(cls, value: object) -> Self:
        raise NotImplementedError


class Duration(Scalar, float):
    """A number of seconds, written as `90s`, `2m` or `1h30m`."""

    @classmethod
    def parse(cls, value: object) -> Self:
        if value in (0, "0") and value is not False:
            return cls(0)
        if not isinstance(value, str) or not re.fullmatch(f"(?:{_TERM})+", value):
            raise ValueError('expected a duration such as "2m"')
        total = sum(float(amount) * _UNITS[unit] for amount, unit in re.findall(_TERM, value))
        if total > 365 * DAY:
            raise ValueError("expected a duration of at most 365d")
        return cls(total)

    def __str__(self) -> str:
        text, left = "", round(self * 1000)
        for unit in ("d", "h", "m", "s", "ms"):
            amount, left = divmod(left, round(_UNITS[unit] * 1000))
            text += f"{amount}{unit}" if amount else ""
        return text or "0s"


class Secret(Scalar):
    """A credential. Only `reveal()` gives the value, so it cannot reach a log by accident."""

    def __init__(self, value: str) -> None:
        self._value = value

    @classmethod
    def parse(cls, value: object) -> Self:
        if not isinstance(value, str):
            raise ValueError("expected text; put it in quotes")
        return cls(value)

    def reveal(self) -> str:
        return self._value

    def __repr__(self) -> str:
        return "<hidden>"


class Url(Scalar, str):
    @classmethod
    def parse(cls, value: object) -> Self:
        try:
            parts = urlsplit(str(value))
            sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            sound = False
        if not sound or re.search(r"\s", str(value)):
            raise ValueError('expected a URL such as "http://alertmanager:9093"')
        if parts.username or parts.password:
            raise ValueError("expected a URL without credentials, which have keys of their own")
        return cls(str(value).rstrip("/"))


class Address(Scalar, str):
    """A network address, written as `HOST:PORT`."""

    @classmethod
    def parse(cls, value: object) -> Self:
        match = re.fullmatch(r"(\[[0-9a-fA-F:.]+\]|[\w.-]*):(\d{1,5})", str(value))
        if not match or int(match[2]) > 65535:
            raise ValueError('expected HOST:PORT such as "localhost:9092"')
        return cls(str(value))

    @property
    def host(self) -> str:
        return self.rpartition(":")[0].strip("[]")

    @property
    def port(self) -> int:
        return int(self.rpartition(":")[2])
