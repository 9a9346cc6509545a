"""Reads named fields of an object that has no schema we know. A field of an unexpected type counts as absent.

A spec or a status can hold passwords. Nothing here copies a part of the object whole: callers ask for a field by name.
"""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Self

from detector.observations.masking import excerpt

_MESSAGE_LIMIT = 1024
_NAME_LIMIT = 253  # the longest name that Kubernetes allows
# Real objects have a dozen conditions; a few controllers append one for every attempt.
_MOST_ITEMS = 200


class Fields:
    """A JSON object, read by dotted paths."""

    def __init__(self, content: object) -> None:
        self._content: dict[Any, Any] = content if isinstance(content, dict) else {}

    def __bool__(self) -> bool:
        return bool(self._content)

    def names(self) -> list[str]:
        return [name for name in self._content if isinstance(name, str) and len(name) <= _NAME_LIMIT]

    def value(self, name: str) -> object:
        """Returns one field, whose name may itself have dots, as an annotation's does."""
        return self._content.get(name)

    def get(self, path: str) -> object:
        if "." not in path:
            return self._content.get(path)
        value: object = self._content
        for name in path.split("."):
            if not isinstance(value, dict):
                return None
            value = value.get(name)
        return value

    def part(self, path: str) -> "Fields":
        return Fields(self.get(path))

    def parts(self, path: str) -> list["Fields"]:
        """Returns the objects in a list, or the last ones of a long list."""
        value = self.get(path)
        if not isinstance(value, list | tuple):
            return []
        return [Fields(item) for item in value[-_MOST_ITEMS:] if isinstance(item, dict)]

    def name(self, *paths: str) -> str:
        """Returns the first of these fields that holds a short text, such as a reason or a phase."""
        return self.text(*paths)[:_NAME_LIMIT]

    def text(self, *paths: str) -> str:
        for path in paths:
            value = self.get(path)
            if isinstance(value, str) and value:
                return excerpt(value, _MESSAGE_LIMIT)
        return ""

    def flag(self, path: str) -> bool | None:
        return truth(self.get(path))

    def number(self, path: str) -> int | None:
        """Returns a whole number, also from a string, as which Argo Rollouts writes its observed generation."""
        value = self.get(path)
        if isinstance(value, str) and value.isdecimal() and len(value) < 19:
            return int(value)
        if isinstance(value, int) and not isinstance(value, bool):
            return value
        return None

    def time(self, *paths: str) -> float | None:
        for path in paths:
            if (moment := _seconds(self.get(path))) is not None:
                return moment
        return None


def truth(value: object) -> bool | None:
    """Conditions say "True", and YAML makes a boolean of one that lost its quotes."""
    if isinstance(value, bool):
        return value
    if isinstance(value, str):
        return {"true": True, "false": False}.get(value.lower())
    return None


def _seconds(value: object) -> float | None:
    if isinstance(value, str):
        try:
            value = datetime.fromisoformat(value)
        except ValueError:
            return None
    if not isinstance(value, datetime):
        return None
    if value.year <= 1970:  # Go's zero time and the epoch both stand for "never"
        return None
    return (value if value.tzinfo else value.replace(tzinfo=UTC)).timestamp()


@dataclass(frozen=True, slots=True)
class Condition:
    type: str
    holds: bool | None  # None for "Unknown"
    reason: str
    message: str
    since: float | None
    updated: float | None
    generation: int | None
    sign: str

    @classmethod
    def read(cls, fields: Fields) -> Self:
        type = fields.name("type")
        holds = fields.flag("status")
        sign = f"{type}={'Unknown' if holds is None else holds}"
        if fields.get("status") is None:  # as in Argo CD, where being present is what counts
            holds, sign = True, type
        since = fields.time("lastTransitionTime")
        return cls(
            type=type,
            holds=holds,
            reason=fields.name("reason"),
            message=fields.text("message"),
            since=since,
            updated=fields.time("lastUpdateTime") or since,
            generation=fields.number("observedGeneration"),
            sign=sign,
        )


def conditions_of(holder: Fields) -> dict[str, Condition]:
    """Returns the conditions by type. Where a controller appends and never replaces, the latest of each stands."""
    latest: dict[str, Condition] = {}
    for fields in holder.parts("conditions"):
        condition = Condition.read(fields)
        earlier = latest.get(condition.type)
        if earlier is None or (condition.updated or 0) >= (earlier.updated or 0):
            latest[condition.type] = condition
    latest.pop("", None)
    return latest


class Resource:
    def __init__(self, kind: str, content: object) -> None:
        whole = Fields(content)
        self.kind = kind
        self.metadata = whole.part("metadata")
        self.spec = whole.part("spec")
        self.status = whole.part("status")
        self.conditions = conditions_of(self.status)

    def when(self, type: str, holds: bool = True) -> Condition | None:
        """Returns the condition, if it has this status."""
        condition = self.conditions.get(type)
        return condition if condition and condition.holds is holds else None
