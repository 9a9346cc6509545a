"""The output of `describe`, cut into fields and sections. It goes by keys, since indentation is often lost."""

import re
from typing import Any

from detector.readers.text.values import DATE, TRUTH, key_of, pairs, timestamp

FIELD = re.compile(r"([A-Za-z][\w ()/.-]{0,59}):(?:\s+(.*))?")

# In these, a key is the section's own. Elsewhere it is the next field, and ends the section.
_NESTED = frozenset(
    {"Init Containers", "Containers", "Ephemeral Containers", "Volumes", "Pod Template", "Volume Claims"}
)
_SECTIONS = _NESTED | {"Labels", "Annotations", "Conditions", "Taints", "Node-Selectors", "Tolerations"}
_AFTER_NESTED = frozenset({"QoS Class", "Last Schedule Time", "Active Jobs", "OldReplicaSets", "NewReplicaSet"})
_AFTER_TEMPLATE = frozenset({"Conditions", "Volume Claims"})
CONDITION = re.compile(
    rf"(?P<type>[\w./-]+)\s+(?P<status>{TRUTH})(?:(?:\s+(?P<lastProbeTime>{DATE}))?\s+(?P<lastTransitionTime>{DATE}))?"
    r"(?:\s+(?P<reason>[A-Z]\w+)(?=\s|$))?(?:\s+(?P<message>.*))?"
)
_TIMES_OF_A_CONDITION = ("lastProbeTime", "lastTransitionTime")


class Description:
    def __init__(self) -> None:
        self.lines: list[tuple[int, str]] = []  # each with its indentation
        self.fields: dict[str, list[str]] = {}  # every value of each key
        self.sections: dict[str, list[str]] = {}
        self.has_events = False
        self._section = ""
        self._section_indent = 0

    def add(self, line: str, indent: int = 0) -> None:
        self.lines.append((indent, line))
        field = FIELD.fullmatch(line)
        key, value = (field[1], field[2] or "") if field else ("", "")
        if self._section in _NESTED and indent > self._section_indent + 1:  # whatever its key
            self.sections[self._section].append(line)
        elif self._opens_section(key):
            self._section = key
            self._section_indent = indent
            self.sections.setdefault(key, []).extend([value] if value else [])
        elif self._is_own_field(key):
            self._section = ""
            self.fields.setdefault(key, []).append(value)
        elif self._section:
            self.sections[self._section].append(line)

    def _opens_section(self, key: str) -> bool:
        if self._section == "Volume Claims":  # which come last
            return False
        return key in (_AFTER_TEMPLATE if self._section == "Pod Template" else _SECTIONS)

    def _is_own_field(self, key: str) -> bool:
        return key in _AFTER_NESTED if self._section in _NESTED else key[:1].isupper()

    @property
    def is_a_tree(self) -> bool:
        """Returns whether kubectl has no describer for the kind, and so prints it field by field."""
        return "API Version" in self.fields or "Last Transition Time" in self.fields

    def get(self, *keys: str) -> str:
        """Returns the first value of the first of these keys that the description has."""
        value = next((self.fields[key][0] for key in keys if key in self.fields), "")
        return "" if value == "<none>" else value

    def matching(self, pattern: re.Pattern[str]) -> list[re.Match[str]]:
        return [found for _, line in self.lines if (found := pattern.fullmatch(line))]

    def pairs(self, section: str) -> dict[str, str]:
        return pairs(self.sections.get(section, ()))

    def cells(self) -> dict[str, str]:
        """Returns the fields as if they were a row of a table."""
        return {key_of(key): values[0] for key, values in self.fields.items()}

    def part(self, section: str) -> "Description":
        """Returns a section that has fields and sections of its own."""
        part = Description()
        for line in self.sections.get(section, ()):
            part.add(line)
        return part

    def conditions(self) -> list[dict[str, Any]]:
        rows = filter(None, map(CONDITION.fullmatch, self.sections.get("Conditions", ())))
        return [row.groupdict("") | {name: timestamp(row[name]) for name in _TIMES_OF_A_CONDITION} for row in rows]
