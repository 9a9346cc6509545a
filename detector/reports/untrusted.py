"""Keeps text from a cluster from acting on whatever shows it."""

import re

# Controls (an escape code begins with one), line separators, bidirectional overrides, invisible characters, and the
# lone surrogates that stand for bad bytes in a file's name.
_ACTIVE = re.compile(
    "[\x00-\x1f\x7f-\x9f\xad\u061c\u180e\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f\ufeff\ufff9-\ufffb"
    "\ud800-\udfff\U000e0000-\U000e007f]"
)
_BREAKS = re.compile(r"[\t\n\r]+ *")


def safe(text: str) -> str:
    r"""One line that can only be read: what would move the cursor, colour, hide or reorder text is spelled out.

    >>> print(safe("pull failed:\n\x1b[2Jdenied"))
    pull failed: \x1b[2Jdenied
    """
    if text.isascii() and text.isprintable():
        return text
    return _ACTIVE.sub(lambda match: match[0].encode("unicode_escape").decode(), _BREAKS.sub(" ", text))
