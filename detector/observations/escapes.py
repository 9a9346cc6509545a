"""Undoes the escapes of URLs, HTML and JSON, which hide the signs by which a credential is known."""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

# Only a piece with an escaped `:` or `=` holds a structure of its own. `?user=jo%40example.com` is no login.
_PIECE_OF_URL = re.compile(r"""[^\s"&=?/:@,;]++""")
_ESCAPED_STRUCTURE = re.compile(r"%3[AaDd]")
_URL_ESCAPE = re.compile(r"%[2-7][0-9A-Fa-f]")
_MARKUP_ESCAPE = re.compile(r"&(?:quot|apos|amp|lt|gt|#3[49]|#x2[27]);|\\u00[2-7][0-9A-Fa-f]")
ESCAPE_HINTS = ("%3", "&", "\\u00")  # a text that has none of these has no part to unescape


class Unescaped(NamedTuple):
    text: str
    origins: list[int]  # where each character, and the end, was in the escaped text


def unescaped_parts(text: str) -> Iterator[Unescaped]:
    """Yields the parts of a text that read differently without their escapes.

    >>> [part.text for part in unescaped_parts("/login?next=a%3Db")]
    ['a=b']
    """
    if _MARKUP_ESCAPE.search(text):
        yield _unescaped(text, 0, len(text), _MARKUP_ESCAPE)
    if _ESCAPED_STRUCTURE.search(text):
        for piece in _PIECE_OF_URL.finditer(text):
            if _ESCAPED_STRUCTURE.search(piece[0]):
                yield _unescaped(text, piece.start(), piece.end(), _URL_ESCAPE)


def _unescaped(text: str, start: int, end: int, escapes: re.Pattern[str]) -> Unescaped:
    pieces: list[str] = []
    origins: list[int] = []
    for escape in escapes.finditer(text, start, end):
        character = html.unescape(escape[0]) if escape[0].startswith("&") else chr(int(escape[0][-2:], 16))
        pieces += text[start : escape.start()], character
        origins += range(start, escape.start() + 1)
        start = escape.end()
    return Unescaped("".join([*pieces, text[start:end]]), [*origins, *range(start, end + 1)])
