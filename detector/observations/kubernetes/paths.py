"""Reads the values at a path in an object of any shape. `Tracking` describes the paths."""

import functools
from collections.abc import Iterator
from typing import Any

from detector.observations.tracking import Content

# What one entry of a map or a list is called.
_SINGULARS = {"data": "key", "binaryData": "key", "annotations": "annotation", "volumes": "volume"}


@functools.cache
def steps_of(path: str) -> tuple[str, ...]:
    """Splits a path. An annotation's name may have dots of its own."""
    return tuple(path.split(".", 2) if path.startswith("metadata.annotations.") else path.split("."))


def aspect_of(path: str) -> str:
    last = [step for step in steps_of(path) if step != "*"][-1]
    return _SINGULARS.get(last, last)


def matches(content: Content, path: str) -> list[tuple[str, Any]]:
    """Returns each value that is set at the path, with the name of what its `*` stood for."""
    found: list[tuple[str, Any]] = [("", content)]
    for step in steps_of(path):
        if step == "*":
            found = [entry for _, value in found for entry in _entries(value)]
        else:
            found = [(name, value.get(step)) for name, value in found if isinstance(value, dict)]
    return [(name, value) for name, value in found if value is not None]


def values_at(content: Content, path: str) -> list[Any]:
    return [value for _, value in matches(content, path)]


def texts_at(content: Content, path: str) -> list[str]:
    return [value for value in values_at(content, path) if isinstance(value, str)]


def maps_at(content: Content, path: str) -> list[dict[str, Any]]:
    return [value for value in values_at(content, path) if isinstance(value, dict)]


def text_at(content: Content, path: str) -> str:
    return next(iter(texts_at(content, path)), "")


def _entries(value: object) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        yield from ((str(key), item) for key, item in value.items())
    elif isinstance(value, list):
        for number, item in enumerate(value, 1):
            name = (item.get("name") or item.get("type")) if isinstance(item, dict) else None
            yield str(name or number), item
