"""Finds a table's header, and cuts its rows into cells.

kubectl leaves cells blank and puts spaces in others, so only alignment tells them apart, and pasting often loses that.
Then a row's words are dealt out to the columns in the way that best fits what each column is known to hold.
"""

import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from detector.readers.text.values import AGE, NAME, PLACEHOLDERS, compiled, key_of

Cells = dict[str, str]  # by the heading's key

_MOST_COLUMNS = 40
_LONGEST_CELL = 1000  # of a column that holds no message
_MOST_WORDS = 40  # beyond these, a row's words are in the middle of a message
_HEADING_WORD = re.compile(r"[A-Z%#][A-Z0-9()/%↑↓_.:#-]*+(?:(?<=\()\w+\))?")
_GAP = re.compile(r" *\t[ \t]*| {2,}")
_CHANGE_MARKS = str.maketrans("Δ↑↓Ⓕ●○", "   ...")  # of k9s


class _Column(NamedTuple):
    """A description of what a column holds. The costs only rank the ways of cutting one row."""

    pattern: str = ""
    most_words: int = 1
    blank_cost: float = 1.0
    word_cost: float = 0.0  # of each word after the first


_NEVER = math.inf
_SELDOM = 3.0
_OFTEN = 0.5
_STRAY_WORD_COST = 1.5  # such as an arrow and a remark after the last cell
_TRUTH = "(?i:true|false|unknown)"

_UNKNOWN = _Column(most_words=4, word_cost=1.0)
_SENTENCE = _Column(most_words=_MOST_WORDS, blank_cost=_OFTEN, word_cost=0.1)
_TIME = _Column(AGE, most_words=6)
_COUNT = _Column(r"\d+")
_FLAG = _Column(_TRUTH, blank_cost=2.0)
_COLUMNS = {
    "EVENT": _Column("ADDED|MODIFIED|DELETED"),
    "NAMESPACE": _Column(r"[a-z0-9<*][\w<>*-]{0,62}", blank_cost=_SELDOM),
    "NAME": _Column(rf"(?:[\w.-]{{1,200}}/)?{NAME}(?: \(default\))?", most_words=2, blank_cost=_NEVER),
    "AGE": _Column(AGE, most_words=6, blank_cost=_SELDOM),
    "READY": _Column(rf"\d+(?: ?/ ?\d+)?|{_TRUTH}(?:,{_TRUTH})*", most_words=3, blank_cost=2.0),
    "AVAILABLE": _Column(rf"\d+|{_TRUTH}(?: \(\w+\))?", most_words=2, blank_cost=2.0),
    "RESTARTS": _Column(rf"\d[\d,]*\+?(?: \({AGE} ago\))?", most_words=3, blank_cost=_SELDOM),
    "STATUS": _SENTENCE._replace(blank_cost=2.0),
    "PHASE": _Column(r"[A-Z][a-z]\w*", blank_cost=2.0),
    "VERSION": _Column(r"v?\d\S*"),
    "VOLUME": _Column(NAME, blank_cost=_OFTEN),
    "CAPACITY": _Column(r"\d[\d.]*(?:[kKMGTPEm]i?)?"),
    "ACCESSMODES": _Column(r"R[OW][OX]P?(?:,R[OW][OX]P?)*"),
    "CLAIM": _Column(r"\S+/\S+"),
    "STORAGECLASS": _Column(r"[a-z0-9][\w.-]*"),
    "REASON": _SENTENCE._replace(word_cost=0.5),
    "ENDPOINTS": _Column(r"\S+(?: \+ \d+ more\.*)?", most_words=4),
    "TARGETS": _Column(r"(?:\S+: )?\S+/\S+(?: \(avg\))?(?:,? .*)?", most_words=16),
    "SCHEDULE": _Column(r"(?:\S*TZ=\S+ )?(?:@every \S+|@\w+|(?:[\w*/,?-]+ ){4}[\w*/,?-]+)", most_words=6),
    "TIMEZONE": _Column(r"(?!True|False)[A-Z][\w/+-]*", blank_cost=_OFTEN),
    "PORTS": _Column(r"\D*\d.*", most_words=8, word_cost=0.1),
    "REQUEST": _SENTENCE,
    "LIMIT": _Column(r"limits\..*", most_words=_MOST_WORDS, blank_cost=_OFTEN),
    "COMPLETIONS": _Column(r"\d+/\d+(?: of \d+)?", most_words=3),
    "PROVISIONER": _Column(r"[^\s(]+"),
    "IP": _Column(r"[\da-fx*.:<>]{3,45}"),
    "VOLUMEATTRIBUTESCLASS": _Column(r"[a-z0-9][\w.-]*", blank_cost=_OFTEN),
    "ADDRESS": _Column(r"\S*[.:]\S*|localhost", blank_cost=_OFTEN),
    "PATH": _Column(blank_cost=_OFTEN),
    "ROLES": _Column(r"[a-z][\w,.-]*"),
    "SYNCSTATUS": _Column(r"Synced|OutOfSync|Unknown"),
    "OBJECT": _Column(r"\S+"),
    "TYPE": _Column(r"\S+"),
    **dict.fromkeys(("MESSAGE", "NOTE", "NOTES", "COMMENT", "DESCRIPTION"), _SENTENCE),
    **dict.fromkeys(("SINCE", "LASTSEEN", "FIRSTSEEN", "LASTSCHEDULE", "DURATION", "LASTRESTART"), _TIME),
    **dict.fromkeys(("DESIRED", "CURRENT", "UPTODATE", "ACTIVE", "COUNT", "MINPODS", "MAXPODS", "REPLICAS"), _COUNT),
    **dict.fromkeys(("SUSPEND", "SUSPENDED", "PROGRESSING", "DEGRADED", "UPDATING", "SYNCED", "ATTACHED"), _FLAG),
}
# Blank, they come just before a column that mostly reads "<unset>".
_NEVER_UNSET = frozenset({"VOLUME", "CAPACITY", "ACCESSMODES", "CLAIM", "STORAGECLASS"})
HEADINGS = _COLUMNS.keys() | {"PF", "NODE", "CPU", "MEM", "ROLES", "ROLE", "LABELS", "SELECTOR", "KIND"}
_TWOHEADINGS = frozenset(
    {
        *("LAST SEEN", "FIRST SEEN", "NOMINATED NODE", "READINESS GATES", "NODE SELECTOR", "LAST RESTART"),
        *("ACCESS MODES", "RECLAIM POLICY", "STORAGE CLASS", "LAST SCHEDULE", "SYNC STATUS", "HEALTH STATUS"),
        *("MIN AVAILABLE", "MAX UNAVAILABLE", "ALLOWED DISRUPTIONS", "CREATED AT", "POD NAME", "RESTART COUNT"),
    }
)


class Header(NamedTuple):
    keys: tuple[str, ...]
    offsets: tuple[int, ...] = ()  # where each column starts, if a line showed it

    def cut(self, line: str) -> Cells | None:
        """Returns a line's cells, or None if the line is no row of this table."""
        line = line.translate(_CHANGE_MARKS)
        if "\t" in line and (cells := self._checked(line.strip(" ").split("\t"), may_lack_age=True)):
            return cells
        by_alignment = self._checked(self._cut_at_offsets(line)) or self._checked(_GAP.split(line.strip()))
        return by_alignment or self._checked(self._cut_by_fit(line))

    def _checked(self, texts: Sequence[str], *, may_lack_age: bool = False) -> Cells | None:
        shown = {key: " ".join(text.split()) for key, text in zip(self.keys, texts, strict=False)}
        if len(texts) > len(self.keys) or cost_of(shown) == _NEVER:
            return None
        if not may_lack_age and (len(texts) < len(self.keys) or shown.get("AGE") == ""):
            return None
        return dict.fromkeys(self.keys, "") | shown if sum(map(bool, shown.values())) > 1 else None

    def _cut_at_offsets(self, line: str) -> list[str]:
        if not self.offsets or "\t" in line:
            return []
        starts = self.offsets[1:]
        if any(line[start - 1 : start].strip() for start in starts):  # it would cut a word in two
            return []
        texts = [line[start:end] for start, end in zip((0, *starts), (*starts, None), strict=True)]
        is_left_aligned = all(not text.startswith(" ") or text.isspace() for text in texts[1:])
        return texts if is_left_aligned and "  " in line else []

    def _cut_by_fit(self, line: str) -> list[str]:
        words = line.split()
        if len(words) > _MOST_WORDS:
            half = _MOST_WORDS // 2
            words[half:-half] = [" ".join(words[half:-half])]
        # For each number of words dealt out so far, the cheapest way to have done it.
        ways: dict[int, tuple[float, tuple[str, ...]]] = {0: (0.0, ())}
        for key in self.keys:
            longer: dict[int, tuple[float, tuple[str, ...]]] = {}
            for used, (cost, texts) in sorted(ways.items(), reverse=True):  # at equal cost, blanks come last
                for taken in range(min(_COLUMNS.get(key, _UNKNOWN).most_words, len(words) - used) + 1):
                    text = " ".join(words[used : used + taken])
                    total = cost + _cost(key, text)
                    if total < longer.get(used + taken, (_NEVER,))[0]:
                        longer[used + taken] = total, (*texts, text)
            ways = longer
        if not ways:
            return []
        best = min(ways, key=lambda used: ways[used][0] + (len(words) - used) * _STRAY_WORD_COST)
        texts = ways[best][1]
        return list(texts) if self._is_more_than_prose(texts) else []

    def _is_more_than_prose(self, texts: Sequence[str]) -> bool:
        """Returns whether the cells are a real row, since any sentence can be dealt out to columns that hold words."""
        for key, text in zip(self.keys, texts, strict=True):
            if key == "NAME" and "/" in text:
                return True
            is_typed = _COLUMNS.get(key, _UNKNOWN).pattern != "" and key not in ("NAME", "NAMESPACE", "TYPE")
            if is_typed and text:
                return True
        return all(text and " " not in text for text in texts)


def cost_of(cells: Cells) -> float:
    """Returns a cost that is lower for cells that fit their columns better."""
    return sum(_cost(key, cell) for key, cell in cells.items())


def _cost(key: str, cell: str) -> float:
    column = _COLUMNS.get(key, _UNKNOWN)
    if not cell:
        return column.blank_cost
    if cell in PLACEHOLDERS and key != "NAME" and (cell != "<unset>" or key not in _NEVER_UNSET):
        return 0.0
    if column.pattern and len(cell) > _LONGEST_CELL:
        return _NEVER
    if column.pattern:
        return column.word_cost * cell.count(" ") if compiled(column.pattern).fullmatch(cell) else _NEVER
    # A column that is known to hold True or False has the better claim to it.
    return column.word_cost * cell.count(" ") + (0.2 if cell in ("True", "False") else 0.0)


def header_in(line: str, *, any_case: bool = False) -> Header | None:
    """Returns the header in a line of two or more headings in capitals.

    People who retype a table use `any_case`, and keep its columns apart.
    """
    words = line.split(maxsplit=2 * _MOST_COLUMNS)
    if not 1 < len(words) <= 2 * _MOST_COLUMNS:
        return None
    if not all(map(_HEADING_WORD.fullmatch, words)):
        is_plain = any_case and ":" not in line and len(line) <= 300
        if not is_plain or sum(key_of(heading) in HEADINGS for heading in _GAP.split(line.strip())) < 3:
            return None
        line = line.upper()
    offsets, headings = zip(*_headings(line), strict=True)
    if len(headings) > _MOST_COLUMNS:
        return None
    return Header(tuple(map(key_of, headings)), offsets)


def _headings(line: str) -> Iterator[tuple[int, str]]:
    has_gaps = _GAP.search(line.strip()) is not None
    start, heading = 0, ""
    for word in re.finditer(r"\S+", line):
        is_adjacent = line[start + len(heading) : word.start()] == " "
        if heading and is_adjacent and _continues(heading, word[0], has_gaps=has_gaps, has_tabs="\t" in line):
            heading = f"{heading} {word[0]}"
            continue
        if heading:
            yield start, heading
        start, heading = word.start(), word[0]
    yield start, heading


def _continues(heading: str, word: str, *, has_gaps: bool, has_tabs: bool) -> bool:
    """Returns whether a word is part of the heading before it.

    kubectl keeps its columns well apart, but k9s may leave one space, and so may a paste.
    """
    if has_tabs or f"{heading} {word}".rstrip("↑↓") in _TWOHEADINGS:
        return True
    return has_gaps and heading.isalpha() and word.isalpha() and not {heading, word} & HEADINGS
