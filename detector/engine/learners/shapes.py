"""Reduces a message to its wording."""

import functools
import re

_LONGEST, _MOST_WORDS = 600, 40
_QUOTED_NAME = re.compile(r"""\\?["'`][^\s"'`]{1,300}["'`]""")
_TOKEN = re.compile(r"[^\s,;()\[\]{}<>\"'`]+")
_WORD = re.compile(r"[^\W\d_]+")
_HEX = re.compile(r"[a-f]{6,}")


@functools.lru_cache(1024)
def shape_of(message: str, name: str = "", namespace: str = "") -> tuple[str, ...]:
    """Its plain words, sorted. Numbers, ids, addresses, paths, quoted names and the object's own name are left out."""
    tokens = (token.strip(".:!?").lower() for token in _TOKEN.findall(_QUOTED_NAME.sub(" ", message[:_LONGEST])))
    plain = (token for token in tokens if _WORD.fullmatch(token) and not _HEX.fullmatch(token))
    return tuple(sorted(list(dict.fromkeys(word for word in plain if word not in (name, namespace)))[:_MOST_WORDS]))


def are_alike(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    """A word or so may differ: a bare name looks like any other word."""
    longer = max(len(one), len(other))
    return longer - len(set(one).intersection(other)) <= max(longer > 2, longer // 7)
