"""Decodes JSON and YAML within stated limits, and saves what it can of a damaged document."""

import json
import re
import textwrap
from collections.abc import Iterator
from typing import Any

import ryaml

from detector.observations.masking import excerpt
from detector.readers import yaml_limits
from detector.readers.limits import TooDeep

_DOCUMENT_MARK = re.compile(r"^(?:---|\.\.\.)(?=\s|$)", re.MULTILINE)
_ITEM = re.compile(r"^( {0,4})- (?=(?:apiVersion|kind|metadata|action|count):)", re.MULTILINE)
_decoder = json.JSONDecoder(strict=False)


def json_at(text: str, start: int) -> tuple[Any, int]:
    """Returns the value that starts there, and where it ends. Raises `ValueError`."""
    try:
        return _decoder.raw_decode(text, start)
    except RecursionError:
        raise TooDeep from None


def yaml_documents(text: str, damage: list[str]) -> Iterator[Any]:
    """Yields each document of a text, and describes the damaged ones in `damage`.

    Of a damaged list, the whole items are kept.
    """
    has_marks = text.startswith("---") or "\n---" in text or "\n..." in text  # far quicker than the pattern
    for document in _DOCUMENT_MARK.split(text) if has_marks else [text]:
        if not document.strip():
            continue
        try:
            yield _load(document)
        except ValueError as error:
            damage.append(f"it is not valid YAML ({excerpt(str(error).splitlines()[0], 200)})")
            yield from _whole_items(document)


def _load(document: str) -> Any:
    try:
        yaml_limits.check(document)
        return ryaml.loads(document)
    except ValueError as strict:
        return _load_leniently(document.expandtabs(2), strict)


def _load_leniently(document: str, strict: ValueError) -> Any:
    """Parses a document with PyYAML, which is slower but takes a key that is given twice."""
    import yaml

    try:
        yaml_limits.check(document)
        return yaml.load(document, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except (yaml.YAMLError, ValueError, TypeError, AttributeError, RecursionError):
        raise strict from None


def _whole_items(document: str) -> Iterator[Any]:
    starts = list(_ITEM.finditer(document))
    offsets = [match.start() for match in starts if match[1] == starts[0][1]]
    for start, end in zip(offsets, [*offsets[1:], len(document)], strict=False):
        item = re.split(r"\n(?=\w)", document[start:end], maxsplit=1)[0]
        try:
            yield from _load(textwrap.dedent(item))
        except (ValueError, TypeError):
            continue
