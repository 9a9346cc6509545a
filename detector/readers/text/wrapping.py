"""Joins the lines that a terminal or a mail program has wrapped."""

import re
from itertools import groupby

from detector.readers.text.cells import HEADINGS
from detector.readers.text.cleaning import FENCE

_NARROWEST = 60  # columns; below that, lines of one length are so by chance
_USUAL_WIDTHS = (80, 100, 120, 132, 160, 200)
_EVENT = r"(?:^|\s)(?:Normal|Warning)\s+[A-Z]"
_KEY = r"\s*[A-Z][\w ()/.-]{0,40}:(?:\s|$)"
_HEADER = re.compile(r"\s*(?:NAME(?:SPACE)?|LAST SEEN)\s\s[^a-z]*$")
_COLUMN = re.compile(r"(?<=\S)\s{3,}+")  # kubectl keeps its columns so far apart
_OUTPUT = re.compile(rf"^{_KEY}|{_EVENT}|\S\s{{3}}|^(?:time|level)=")
_OWN_LINE = re.compile(
    rf"{_KEY}|.{{0,80}}{_EVENT}|{_HEADER.pattern}|(?:.{{0,80}}\s)?(?:kubectl|oc) "
    r"|[\w./-]+:$|(?:time|level)=|[$└╰…]|\.\.\."
)


def unwrapped(lines: list[str]) -> list[str]:
    blocks = groupby(lines, lambda line: line in ("", FENCE))
    return [line for is_break, block in blocks for line in (block if is_break else _unwrapped(list(block)))]


def _unwrapped(block: list[str]) -> list[str]:
    """Joins a block's lines if a header was wrapped, or if lines that fill the block's width are continued."""
    width = max((len(line) for line in block if _OUTPUT.search(line)), default=0)
    if width < _NARROWEST:
        return block
    rows: list[list[str]] = []
    header: list[str] = []
    for line in block:
        if not rows or _OWN_LINE.match(line):
            rows.append([line])
            header = rows[-1] if _HEADER.match(line) else header if re.search(_EVENT, line) else []
        elif _continues(rows[-1], line, header, width):
            rows[-1].append(line)
        else:
            rows.append([line])
    wrapped = [row for row in rows if len(row) > 1]
    if len(wrapped) == 1 and not _HEADER.match(wrapped[0][0]):  # the longest row may just be followed by a remark
        if width not in _USUAL_WIDTHS or not re.search(_EVENT, wrapped[0][0]):
            return block
    # A terminal breaks at its last column, even inside a word or a gap. Mail breaks between words.
    is_between_headings = any(row[0].split()[-1] in HEADINGS and row[1][:2].isalpha() for row in wrapped)
    is_full = all(len(row[0]) >= width - 1 for row in wrapped) and not is_between_headings
    is_by_column = is_full or any(row[1][0] == " " for row in wrapped)
    return ["".join(part.ljust(width) for part in row).rstrip() if is_by_column else " ".join(row) for row in rows]


def _continues(row: list[str], line: str, header: list[str], width: int) -> bool:
    if row is header:
        return line.isupper()
    columns, above = _columns(line), _columns((header or row)[0])
    if columns and columns[:1] == above[:1] and len(set(columns) & set(above)) >= min(2, len(columns)):  # the next row
        return False
    if len(row) < len(header):
        return True
    may_be_a_row = line.startswith("  ") or (bool(columns) and len(line) > 0.75 * width)
    return len(row[-1]) >= width - 1 and _OUTPUT.search(row[0]) is not None and not may_be_a_row


def _columns(line: str) -> list[int]:
    return [gap.end() for gap in _COLUMN.finditer(line)]
