"""Keeps text from a cluster from becoming Markdown: a link, an image, HTML, a heading or a mention."""

import re

from detector.reports.untrusted import safe

_ACTIVE = re.compile(
    r"[\\`*\[\]<>|&~#$]"
    r"|(?<![^\W_])_|_(?![^\W_])"  # within a word, an underscore is no emphasis
    r"|:(?=//)|(?<=www)\."  # of a bare address
    r"|^[-+=]",
    re.IGNORECASE,
)
_NUMBERED = re.compile(r"^(\d+)([.)])")
_MENTION = re.compile(r"(?<![^\W_])@[A-Za-z0-9][A-Za-z0-9/-]*")


def text(untrusted: str) -> str:
    """Returns Markdown of one line that shows the text as it is, wherever it is put."""
    escaped = _NUMBERED.sub(r"\1\\\2", _ACTIVE.sub(r"\\\g<0>", safe(untrusted).strip()))
    return _MENTION.sub(r"`\g<0>`", escaped)  # only code keeps a forge from notifying someone


def block(untrusted: str, language: str = "") -> list[str]:
    """Returns the lines of a code block that holds the text as one line."""
    line = safe(untrusted)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", line))])
    return [fence + language, line, fence]
