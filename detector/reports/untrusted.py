"""Keeps text from a cluster from acting on whatever shows it."""

import re

from detector.text import escaped

_BREAKS = re.compile(r"[\t\n\r]+ *")


def safe(text: str) -> str:
    """Returns the text as one line that can only be read: what would move the cursor, colour, hide or reorder text is
    spelled out.

    >>> print(safe("pull failed:\n\x1b[2Jdenied"))
    pull failed: \x1b[2Jdenied
    """
    return text if text.isprintable() else escaped(_BREAKS.sub(" ", text))
