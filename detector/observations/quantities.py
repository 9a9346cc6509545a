"""Kubernetes' quantities, such as `1500m` and `2Gi`."""

import re
from decimal import Decimal

_QUANTITY = re.compile(
    r"([+-]?(?:\d{1,30}\.?\d{0,30}|\.\d{1,30}))(?:([KMGTPE]i|[numkMGTPE])|[eE]([+-]?\d\d?))?", re.ASCII
)
_DECIMAL = {suffix: Decimal(1000) ** power for power, suffix in enumerate("num kMGTPE", -3)}
_BINARY = {f"{prefix}i": Decimal(1024) ** power for power, prefix in enumerate("KMGTPE", 1)}
_FACTORS = _DECIMAL | _BINARY


def quantity(text: str) -> Decimal | None:
    """Returns a quantity's exact value, so that `1500m` equals `1.5`, or None if the text is no quantity."""
    match = _QUANTITY.fullmatch(text.strip())
    if match is None:
        return None
    number, suffix, exponent = match.groups()
    if suffix:
        return Decimal(number) * _FACTORS[suffix]
    return Decimal(number).scaleb(int(exponent or 0))
