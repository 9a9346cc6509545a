"""Reads kinds that kubectl has no describer for, which it prints like YAML, with keys in words and no list marks."""

import re
from collections.abc import Iterator
from typing import Any

from detector.readers import limits
from detector.readers.text.description import FIELD, Description

_TOP_FIELDS = frozenset({"Name", "Namespace", "Labels", "Annotations", "API Version", "Kind"})
_TOP_SECTIONS = frozenset({"Metadata", "Spec", "Status", "Webhooks"})
# A list of one item looks just like a mapping. These are the lists that are read.
_LISTS = frozenset(
    {
        *("conditions", "history", "versions", "relatedObjects", "ownerReferences", "managedFields", "webhooks"),
        *("rules", "parents", "listeners", "backendRefs", "parentRefs", "dependsOn", "ingress", "ports"),
    }
)
_OF_A_CONDITION = re.compile(r"Last .*|Message|Observed Generation|Reason|Severity|Status|Type")
_DEEPEST = limits.NESTING // 10  # nothing that is read lies deeper

_Line = tuple[int, str, str]  # its indentation, key and value; the key is empty for an item of a list of words


def document_described(description: Description) -> dict[str, Any]:
    lines = list(_keyed(description.lines))
    if len({indent for indent, _, _ in lines}) == 1:
        lines = list(_indented_anew(lines))
    document = _node(lines, "", 0)
    if not isinstance(document, dict):
        return {}
    return document if isinstance(document.get("metadata"), dict) else document | {"metadata": {}}


def _keyed(lines: list[tuple[int, str]]) -> Iterator[_Line]:
    """Yields each line's indentation, key and value, with a message's lines joined.

    The later lines of a message are not indented, and may look like fields.
    """
    margin = lines[0][0]
    held: _Line | None = None
    for indent, line in lines:
        field = FIELD.fullmatch(line)
        key, value = (field[1], field[2] or "") if field else ("", line)
        is_known = key in _TOP_FIELDS or key in _TOP_SECTIONS or _OF_A_CONDITION.fullmatch(key)
        if held and held[1] == "Message" and (not key or (indent <= margin and not is_known)):
            if len(held[2]) < limits.LONGEST_LINE:
                held = held[0], held[1], f"{held[2]}\n{line}"
            continue
        if held:
            yield held
        held = indent, key, value
    if held:
        yield held


def _indented_anew(lines: list[_Line]) -> Iterator[_Line]:
    """Restores the indentation that a paste has lost. What matters lies at most one level inside a section."""
    section = part = ""
    is_part_empty = True
    for _, key, value in lines:
        if (key in _TOP_SECTIONS and not value and part != "Health") or (key in _TOP_FIELDS and not section):
            section, part = "" if key in _TOP_FIELDS else key, ""
            yield 0, key, value
            continue
        if key and not value and key != "Message":
            part, is_part_empty = key, True
            yield 1, key, value
            continue
        if key and not is_part_empty and not _can_be_in(part, key):
            part = ""
        is_part_empty = False
        yield 2 if part else 1, key, value


def _can_be_in(part: str, key: str) -> bool:
    """Returns whether a key can belong to a part of a section. One that cannot is the section's own."""
    if part == "Conditions":
        return _OF_A_CONDITION.fullmatch(key) is not None
    return part != "Finalizers"  # a list of words


def _node(lines: list[_Line], name: str, depth: int) -> Any:
    if depth > _DEEPEST:
        return None
    if not any(key for _, key, _ in lines):
        return [value for _, _, value in lines] or None
    items: list[dict[str, Any]] = [{}]
    for key, value, inner in _children(lines):
        if depth and _starts_an_item(key, items[-1]):
            items.append({})
        items[-1][key] = _scalar(value) if value else _node(inner, key, depth + 1)
    return items if name in _LISTS or len(items) > 1 else items[0]


def _children(lines: list[_Line]) -> list[tuple[str, str, list[_Line]]]:
    children: list[tuple[str, str, list[_Line]]] = []
    margin = lines[0][0]
    for line in lines:
        indent, key, value = line
        if key and indent <= margin:
            children.append((_camel_case(key), value, []))
        elif children:
            children[-1][2].append(line)
    return children


def _starts_an_item(key: str, item: dict[str, Any]) -> bool:
    """Returns whether a key begins the next item of a list. Keys are sorted, so a condition ends with its type."""
    has_ended = len(item) > 1 and "status" in item and next(reversed(item)) == "type"
    return key in item or (has_ended and key < "type")


def _camel_case(key: str) -> str:
    first, *others = key.split()
    return (first.lower() if first.isupper() else first[:1].lower() + first[1:]) + "".join(others)


def _scalar(text: str) -> object:
    if text in ("true", "false"):
        return text == "true"
    if text in ("<nil>", "<none>"):
        return None
    return int(text) if re.fullmatch(r"-?[0-9]{1,18}", text) else text
