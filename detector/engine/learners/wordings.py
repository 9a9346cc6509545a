"""Reduces a message to its wording: the plain words that stay the same whichever object it is about."""

import functools
import re

Wording = tuple[str, ...]

_LONGEST, _MOST_WORDS = 600, 40  # what a message is about is said early
_WORDS_PER_DIFFERENCE = 7
_QUOTED_NAME = re.compile(r"""\\?["'`][^\s"'`]{1,300}["'`]""")
_TOKEN = re.compile(r"[^\s,;()\[\]{}<>\"'`]+")
_WORD = re.compile(r"[^\W\d_]+")
_HEX = re.compile(r"[a-f]{6,}")


@functools.lru_cache(1024)
def wording_of(message: str, name: str = "", namespace: str = "") -> Wording:
    """Returns the message's plain words, sorted.

    Numbers, ids, addresses, paths, quoted names and the object's own name are left out.
    """
    tokens = (token.strip(".:!?").lower() for token in _TOKEN.findall(_QUOTED_NAME.sub(" ", message[:_LONGEST])))
    plain = (token for token in tokens if _WORD.fullmatch(token) and not _HEX.fullmatch(token))
    distinct = dict.fromkeys(word for word in plain if word not in (name, namespace))
    return tuple(sorted(list(distinct)[:_MOST_WORDS]))


def are_alike(one: Wording, other: Wording) -> bool:
    """Returns whether two wordings are of the same message.

    A word or so may differ: a bare name looks like any other word. In two words, each matters.
    """
    longer = max(len(one), len(other))
    differing = longer - len(set(one).intersection(other))
    allowed = max(1, longer // _WORDS_PER_DIFFERENCE) if longer > 2 else 0
    return differing <= allowed
