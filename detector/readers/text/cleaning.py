"""Undoes what terminals, chats, issue trackers and mail do to text."""

import re

_ESCAPES = re.compile(
    r"(?:\x1b|\\e|\\033|\\x1b|\\u001b|\^\[|\u241b)\[[0-9;?]{0,30}[A-Za-z]|\x1b\][^\x07\x1b\n]{0,999}(?:\x07|\x1b\\)"
)
_INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f\u200b-\u200f\u2060\ufeff]")
_WIDE_SPACES = re.compile("[\xa0\u2000-\u200a\u202f\u3000]")
_MARKUP = re.compile(r"</?(?:pre|code|details|summary|p)>|\{(?:code(?::\w+)?|noformat)\}")
_ENTITIES = {
    "&lt;": "<",
    "&gt;": ">",
    "&quot;": '"',
    "&#39;": "'",
    "&nbsp;": " ",
    "&amp;": "&",
    "\u201c": '"',
    "\u201d": '"',
}
_PREFIX = re.compile(r"^(?: {0,3}>(?: ?>){0,9} ?| ?[│┃║])", re.MULTILINE)  # mail's quoting, or a box's left edge
_STAMP = re.compile(r"^\[?\d{4}-\d\d-\d\dT[\d:.]{8,18}Z\]?(?: |$)", re.MULTILINE)
_FENCE = re.compile(r"\s*(?:`{3,}|~{3,})[\w-]*$")

FENCE = "```"


def clean(text: str) -> str:
    """Line for line. Every code fence becomes a bare `FENCE`."""
    text = _ESCAPES.sub("", text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n"))
    text = _MARKUP.sub("", _WIDE_SPACES.sub(" ", _INVISIBLE.sub("", text)))
    if "&lt;" in text or "&nbsp;" in text or "&quot;" in text:
        for entity, plain in _ENTITIES.items():
            text = text.replace(entity, plain)
    if _STAMP.match(text):  # a CI log stamps every line, where a table of events would begin with its header
        text = _STAMP.sub("", text)
    return "\n".join(map(_unframed, _PREFIX.sub("", text).split("\n")))


def _unframed(line: str) -> str:
    line = line.rstrip(" \t│┃║")
    if "`" in line or "~~~" in line:
        if len(line) < 80 and _FENCE.match(line):
            return FENCE
        is_closing = line.startswith("`") or line.count("`") % 2  # and not the end of a `quoted` word
        line = line.rstrip("`") if is_closing else line
        line = line.lstrip("`")
    if line.startswith("|") and line.endswith("|"):  # a Markdown table, or a box in ASCII
        return line[1:-1].replace("|", "  ").rstrip()
    return line
