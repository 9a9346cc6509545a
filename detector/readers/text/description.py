"""The output of `describe`, cut into fields and sections. It goes by keys, since indentation is often lost."""

import re

from detector.readers.text.values import time_of

FIELD = re.compile(r"([A-Za-z][\w ()/.-]{0,59}):(?:\s+(.*))?")

_SECTIONS = frozenset(
    {
        "Labels",
        "Annotations",
        "Init Containers",
        "Containers",
        "Ephemeral Containers",
        "Conditions",
        "Volumes",
        "Taints",
    }
    | {"Pod Template", "Node-Selectors", "Tolerations", "Volume Claims", "Related Objects", "History", "Versions"}
)
# In these, a key is the section's own. Elsewhere it is the next field, and ends the section.
_NESTED = frozenset(
    {"Init Containers", "Containers", "Ephemeral Containers", "Volumes", "Pod Template", "Volume Claims"}
)
_AFTER_TEMPLATE = frozenset({"Conditions", "Volume Claims"})


class Description:
    def __init__(self) -> None:
        self.fields: dict[str, str] = {}  # the first value of each key
        self.sections: dict[str, list[str]] = {}
        self._section = ""

    def add(self, line: str) -> None:
        field = FIELD.fullmatch(line)
        key, value = (field[1], field[2] or "") if field else ("", "")
        if key in _SECTIONS and (self._section != "Pod Template" or key in _AFTER_TEMPLATE):
            self._section = key
            self.sections.setdefault(key, []).extend([value] if value else [])
            return
        is_of_a_custom_kind = "API Version" in self.fields and self._section in ("Conditions", "History", "Versions")
        if key[:1].isupper() and self._section not in _NESTED and not is_of_a_custom_kind:
            self.fields.setdefault(key, value)
            self._section = ""
        elif self._section:
            self.sections[self._section].append(line)

    def get(self, *keys: str) -> str:
        value = next((self.fields[key] for key in keys if key in self.fields), "")
        return "" if value == "<none>" else value

    def time(self, *keys: str) -> float | None:
        return time_of(self.get(*keys))

    def pairs(self, section: str) -> dict[str, str]:
        """Labels or annotations, whether they are written `a=b` or `a: b`."""
        found = (re.match(r"([\w./-]+)(?:=|: ?)(.*)", line) for line in self.sections.get(section, ()))
        return {pair[1]: pair[2] for pair in found if pair}
