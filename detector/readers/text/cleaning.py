"""Undoes what terminals, chats, issue trackers and mail do to text."""

import html
import re

from detector.readers import limits

FENCE = "```"

_ESCAPES = re.compile(
    r"(?:\x1b|\\e|\\033|\\x1b|\\u001b|\^\[|\u241b)\[[0-9;?]{0,30}[A-Za-z]|\x1b\][^\x07\x1b\n]{0,999}(?:\x07|\x1b\\)"
)
_INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f\u200b-\u200f\u2060\ufeff]")
_WIDE_SPACES = re.compile("[\xa0\u2000-\u200a\u202f\u3000]")
_MARKUP = re.compile(r"</?(?:pre|code|details|summary|p)>|\{(?:code(?::\w+)?|noformat)\}")
_ENTITY = re.compile(r"&(?:lt|gt|quot|amp|#39|nbsp);")
_QUOTING = re.compile(r"^(?: {0,3}>(?: ?>){0,9} ?| {0,8}[│┃║]){1,3}", re.MULTILINE)  # mail's, or a box's left edge
# How output begins. What stands before this on its line was put there by a CI server, a log or a wrapper.
_OUTPUT_START = re.compile(
    r"(?<=[ \t])(?:NAME(?:SPACE)?\s+[A-Z]|LAST SEEN\s|Name:\s|Events:|apiVersion: |[$+]+ (?:kubectl|oc) "
    r'|(?:time="[^"]{0,40}" )?level=\w+ msg=|(?:INFO|ERROR) Cluster operator )'
)
_PREFIX = re.compile(r" *+\S.{0,158}[\]|:>)\dZO][ \t]+")
_MOST_PREFIXES = 8  # each takes a pass over the text
# Rows without a header show no start, but no column holds a time of day, or a time in brackets or to the microsecond.
_CLOCK = r"^(?:\[?\d\d:\d\d:\d\d[.\d]{0,10}\]?:?|\[\d{4}-[\d:.TZ -]{14,28}\]|[\d-]{10}T[\d:]{8}\.\d{3,9}Z)(?: |$)"
_LOGGED_EVENT = r'.*reason=|[^{\n]*+\{.*"reason'  # whose stamp is its only date
# Ansible prints a command's output as a list of strings, one to a line.
_LISTED_LINES = re.compile(r'stdout_lines"?: \[\n((?: *+".*\n)++)')
_LISTED_LINE = re.compile(r'^ *+"|",?$|\\(?=")', re.MULTILINE)
# A log quotes a whole table as one string. Inside a JSON document it is left alone.
_QUOTED_TABLE = re.compile(r'^(?! *+["{[]).{0,300}?"(NAME(?:SPACE)?  [A-Z -]++\\n[^"\n]*+)".*', re.MULTILINE)
_FENCE = re.compile(r"\s*+(?:`{3,}+|~{3,}+)[\w-]*$")

_RULER = re.compile(r"[\s|+:]*+[-=]{2}[-=\s|+:]*")
_CELL_BORDER = re.compile(r"(?<!\\)\|{1,2}|[│┃║]")
_LINK = re.compile(r"\[([^\[\]]*)\]\([^()\s]*\)")
# Emphasis, code and tags, and the symbols with which people mark a row as good or bad.
_CELL_MARKUP = re.compile(
    r"`|\*\*|~~|\b__|__\b|</?(?:b|i|em|strong|tt|kbd|br ?/?)>|(?<!\S):[a-z_]+:(?!\S)"
    "|[\u2600-\u27bf\u2b00-\u2bff\ufe0f\U0001f300-\U0001faff]"
)
_AGE_IN_WORDS = re.compile(
    r"(?:~ ?|about )?(\d{1,6}) ?(?:(s)ec(?:ond)?|(m)in(?:ute)?|(h)(?:ou)?r|(d)ay)s?(?: ago| old)?", re.I
)
_ITALIC = re.compile(r"([*_])([^*_]+)\1")


def clean(text: str) -> str:
    """Returns the text without markup, line for line.

    Every code fence becomes a bare `FENCE`, and the borders between a table's cells become tabs.
    """
    text = _MARKUP.sub("", _INVISIBLE.sub("", _ESCAPES.sub("", text)))
    if "&lt;" in text or "&nbsp;" in text or "&quot;" in text:
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
        text = text.replace("\u201c", '"').replace("\u201d", '"')
    text = _LISTED_LINES.sub(lambda found: "\n" + _LISTED_LINE.sub("", found[1]), _WIDE_SPACES.sub(" ", text))
    if '"NAME' in text:
        text = _QUOTED_TABLE.sub(lambda found: found[1].replace("\\n", "\n"), text)
    lines = [line.rstrip(" \t│┃║") for line in _QUOTING.sub("", _without_prefixes(text)).split("\n")]
    return "\n".join(map(_without_backticks, _without_cell_borders(lines)))


def _without_prefixes(text: str) -> str:
    """Removes what stands before the start of some output, and likewise, but for its digits, on the next line."""
    prefixes: dict[str, None] = {}
    for start in _OUTPUT_START.finditer(text):
        before = text[max(0, start.start() - 200) : start.start()].rpartition("\n")[2]
        if len(prefixes) < _MOST_PREFIXES and _PREFIX.fullmatch(before):
            words = (re.sub(r"\d+", r"\\d++", re.escape(word)) for word in before.split())
            prefix = " *+" + r"[ \t]++".join(words)
            following = text[start.end() : start.end() + limits.LONGEST_LINE].partition("\n")[2]
            if not following.strip() or re.match(prefix, following):
                prefixes[rf"^{prefix}(?:[ \t]{{1,{len(before) - len(before.rstrip())}}}|$)"] = None
    for prefix in (*prefixes, _CLOCK):
        text = re.sub(rf"{prefix}(?!{_LOGGED_EVENT})", "", text, flags=re.MULTILINE)
    return text


def _without_cell_borders(lines: list[str]) -> list[str]:
    """Replaces the borders between a table's cells with tabs.

    Markdown needs no border at the ends of a row. Then only the ruler tells a table from a pipeline.
    """
    is_in_table = False
    for index, line in enumerate(lines):
        if "|" not in line and "│" not in line:
            is_in_table = is_in_table and not line  # double spacing does not end it
            continue
        row = line.strip()
        if _RULER.fullmatch(row):
            lines[index] = ""
        elif row.startswith("||") or _is_above_ruler(lines, index):  # Jira doubles the borders of a heading
            is_in_table = True
            lines[index] = _tab_separated(row).upper()
        elif is_in_table or " │ " in row or row[0] == row[-1] == "|":
            lines[index] = _tab_separated(row)
    return lines


def _is_above_ruler(lines: list[str], index: int) -> bool:
    below = next((line for line in lines[index + 1 : index + 3] if line), "")
    return "|" in below and _RULER.fullmatch(below) is not None


def _tab_separated(row: str) -> str:
    cells = _CELL_BORDER.split(row.strip("|"))
    if len(cells) == 1:  # a box in ASCII around a whole line
        return cells[0].rstrip()
    return "\t".join(map(_plain_cell, cells)).rstrip()


def _plain_cell(cell: str) -> str:
    cell = _CELL_MARKUP.sub("", _LINK.sub(r"\1", cell)).strip()
    if italic := _ITALIC.fullmatch(cell):
        cell = italic[2]
    if age := _AGE_IN_WORDS.fullmatch(cell):
        return "".join(age.groups("")).lower()
    return re.sub(r"\\([|<>_*])", r"\1", cell)


def _without_backticks(line: str) -> str:
    if "`" not in line and "~~~" not in line:
        return line
    if _FENCE.match(line):
        return FENCE
    closes_code = line.startswith("`") or line.count("`") % 2 == 1  # and not just a `quoted` word
    return line.strip("`") if closes_code else line
