"""Reads the values at a path in an object of any shape. `Tracking` describes the paths."""

import functools
from typing import Any

from detector.observations.tracking import Content

# What one entry of a map or a list is called.
_SINGULARS = {"data": "key", "binaryData": "key", "annotations": "annotation", "volumes": "volume"}

_Steps = tuple[str, ...]


def _steps_of(path: str) -> list[str]:
    """Splits a path. An annotation's name may have dots of its own."""
    return path.split(".", 2) if path.startswith("metadata.annotations.") else path.split(".")


@functools.cache  # paths come from the code, never from a cluster
def _legs_of(path: str) -> tuple[_Steps, tuple[_Steps, ...]]:
    """Returns the steps before a path's first `*`, and those after each `*`."""
    legs: list[_Steps] = [()]
    for step in _steps_of(path):
        if step == "*":
            legs.append(())
        else:
            legs[-1] += (step,)
    return legs[0], tuple(legs[1:])


def aspect_of(path: str) -> str:
    last = [step for step in _steps_of(path) if step != "*"][-1]
    return _SINGULARS.get(last, last)


def matches(content: Content, path: str) -> list[tuple[str, Any]]:
    """Returns each value that is set at the path, with the name of what its last `*` stood for."""
    first_leg, later_legs = _legs_of(path)
    start = _follow(content, first_leg)
    if start is None:
        return []
    found = [("", start)]
    for leg in later_legs:
        parents, found = found, []
        for _, parent in parents:
            if isinstance(parent, dict):
                for key, item in parent.items():
                    if (value := _follow(item, leg)) is not None:
                        found.append((str(key), value))
            elif isinstance(parent, list):
                for number, item in enumerate(parent, 1):
                    if (value := _follow(item, leg)) is not None:
                        found.append((_name_of(item, number), value))
    return found


def values_at(content: Content, path: str) -> list[Any]:
    return [value for _, value in matches(content, path)]


def texts_at(content: Content, path: str) -> list[str]:
    return [value for _, value in matches(content, path) if isinstance(value, str)]


def maps_at(content: Content, path: str) -> list[dict[str, Any]]:
    return [value for _, value in matches(content, path) if isinstance(value, dict)]


def value_at(content: Content, path: str) -> Any:
    """Returns the value at a path that has no `*`, or None."""
    return _follow(content, _legs_of(path)[0])


def text_at(content: Content, path: str) -> str:
    value = value_at(content, path)
    return value if isinstance(value, str) else ""


def map_at(content: Content, path: str) -> dict[str, Any]:
    value = value_at(content, path)
    return value if isinstance(value, dict) else {}


def _follow(value: Any, steps: _Steps) -> Any:
    for step in steps:
        if not isinstance(value, dict):
            return None
        value = value.get(step)
    return value


def _name_of(item: object, number: int) -> str:
    """Returns what an item of a list is called: its name, its type, or else its place."""
    name = (item.get("name") or item.get("type")) if isinstance(item, dict) else None
    return str(name or number)
