"""Lets the facts of many objects hold one copy of a small value that they have in common, such as a field's name."""

from collections.abc import Hashable
from typing import Any, TypeVar

V = TypeVar("V", bound=Hashable)

_REMEMBERED = 4096  # a value that has not come again among so many is too rare to be worth sharing
_copies: dict[Hashable, Any] = {}


def shared(value: V) -> V:
    """Returns the copy of an immutable value that others hold already. In Python 3.12 `sys.intern` never frees one."""
    if len(_copies) >= _REMEMBERED:
        _copies.clear()
    copy: V = _copies.setdefault(value, value)
    return copy
