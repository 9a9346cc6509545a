"""Takes the JSON and YAML out of a text, which may hold nothing else, or have prompts and prose around them."""

import contextlib
import re
import textwrap
from collections.abc import Callable
from typing import Any

from detector.readers.documents import json_at, yaml_documents
from detector.readers.text.cleaning import FENCE
from detector.readers.text.commands import Command, command_in

_JSON_START = re.compile(r"""^[ \t]*(?=\{\s*"|\[\s*\{)""", re.MULTILINE)
_JSON_NEXT = re.compile(r"[\s,]*+(?=\{)")
_YAML_START = re.compile(
    r"^( *)(?:- )?(?:apiVersion: +[\"']?[\w./-]*v\d|items:$|"
    r"kind: +[\"']?[A-Z]|metadata:$|status:$|type: [A-Z]+\n *object:$|object:$)",
    re.MULTILINE,
)
_YAML_LINE = re.compile(r"-(?: |--|$)|\.\.\.$|#(?! ?(?:kubectl|oc|k) )|[\"']?[a-z][\w./-]*[\"']?:(?: |$)")
# Left behind when people cut fields out of JSON. No string holds a line end, so none has such a comma.
_TRAILING_COMMA = re.compile(r",(?=[ \t]*\n\s*+[}\]])|,(?=[}\]]++\s*+\Z)")
_KUBERNETES_KEY = re.compile(r'"(?:apiVersion|kind|items|metadata)"')
_ANNOTATIONS = ("last-applied-configuration:", "original-configuration:", "=")  # of a manifest, and not of its state
_FAILURES = 200  # each may have scanned to the end
_LINES_ABOVE = 4  # in which a command is looked for, past these:
_FILLERS = ("", FENCE, "...", "…", "[...]", "(...)")

DOCUMENT = "\0"  # the line that is left where one was; cleaning has taken any other out

Found = Callable[[Any, Command | None], object]  # is given a document, and the command just above it


def without_documents(text: str, found: Found, damage: list[str]) -> list[str]:
    """Gives each document in a text to `found`, and returns the other lines."""
    text = _TRAILING_COMMA.sub("", text)
    lines: list[str] = []
    position = failures = 0
    json, yaml = _JSON_START.search(text), _YAML_START.search(text)
    while position < len(text):
        if json and json.start() < position:
            json = _JSON_START.search(text, position) if failures < _FAILURES else None
        if yaml and yaml.start() < position:
            yaml = _YAML_START.search(text, position)
        start = min(match.start() if match else len(text) for match in (json, yaml))
        lines += text[position:start].splitlines()
        above = next((line for line in reversed(lines[-_LINES_ABOVE:]) if line not in _FILLERS), "")
        if yaml and yaml.start() == start:
            position = _end_of_yaml(text, start, len(yaml[1]))
            block = textwrap.dedent(text[start:position]) if yaml[1] else text[start:position]
            for document in yaml_documents(block, damage):
                found(document, command_in(above))
            lines.append(DOCUMENT)
        elif json and json.start() == start:
            position = text.find("\n", start) + 1 or len(text)
            if above.rstrip().endswith(_ANNOTATIONS):
                continue
            try:
                position = _read_json(text, json.end(), found, command_in(above))
                lines.append(DOCUMENT)
            except ValueError as error:
                failures += 1
                if _KUBERNETES_KEY.search(text, start, start + 300):
                    damage.append(_described(error, len(text.rstrip())))
        else:
            break
    return lines


def _read_json(text: str, position: int, found: Found, command: Command | None) -> int:
    document, position = json_at(text, position)
    found(document, command)
    with contextlib.suppress(ValueError):  # it is tried again as a start of its own, and reported then
        while following := _JSON_NEXT.match(text, position):
            document, position = json_at(text, following.end())
            found(document, command)
    return position


def _described(error: ValueError, length: int) -> str:
    if getattr(error, "pos", 0) >= length or "Unterminated" in str(error):
        return "its JSON is cut short"
    return f"it is not valid JSON ({error})"


def _end_of_yaml(text: str, start: int, indent: int) -> int:
    for line in re.compile(rf"\n {{0,{indent}}}(?=[^ \t\n])").finditer(text, start):
        is_outdented = len(line[0]) <= indent
        if is_outdented or not _YAML_LINE.match(text[line.end() : line.end() + 200].partition("\n")[0]):
            return line.start() + 1
    return len(text)
