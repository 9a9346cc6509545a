"""Decodes JSON and YAML within stated limits, and saves what it can of a damaged document."""

import json
import re
import textwrap
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

import ryaml

from detector.readers import limits
from detector.readers.limits import Unreadable

_TOO_DEEP = f"it is nested more than {limits.NESTING} deep"
_DOCUMENT_MARK = re.compile(r"^(?:---|\.\.\.)(?=\s|$)", re.MULTILINE)
_ITEM = re.compile(r"^( {0,4})- (?=(?:apiVersion|kind|metadata|action|count):)", re.MULTILINE)
_ANCHOR = re.compile(r"&(?<![^\s\[{,]&)[^\s&]")
_ALIAS = re.compile(r"\*(?<![^\s\[{,]\*)[\w-]")
_BLOCKS_IN_ONE_LINE = re.compile(rf"\n *+(?:[-?:] +){{{limits.NESTING}}}")
_HIDING = re.compile(r"""\"(?:[^"\\\n]|\\.)*+\"|'[^'\n]*+'|#.*""")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_decoder = json.JSONDecoder(strict=False)


def json_at(text: str, start: int) -> tuple[Any, int]:
    """The value that starts there, and where it ends. Raises `ValueError`."""
    try:
        return _decoder.raw_decode(text, start)
    except RecursionError:
        raise Unreadable(_TOO_DEEP) from None


def without_trailing_commas(text: str) -> str:
    """They are left behind when people cut fields out of JSON. No string holds a line end, so none is changed."""
    return re.sub(r",(?=[ \t]*\n\s*+[}\]])|,(?=[}\]]+\s*\Z)", "", text)


def yaml_documents(text: str, damage: list[str]) -> Iterator[Any]:
    """Documents that are damaged are described in `damage`. Of a damaged list, the whole items are kept."""
    for document in (
        _DOCUMENT_MARK.split(text) if text.startswith("---") or "\n---" in text or "\n..." in text else [text]
    ):
        if not document.strip():
            continue
        _check_limits(document)
        try:
            yield _load(document)
        except ValueError as error:
            damage.append(f"it is not valid YAML ({str(error).splitlines()[0][:200]})")
            yield from _whole_items(document)


def _load(document: str) -> Any:
    try:
        return ryaml.loads(document)
    except ValueError as strict:  # a key given twice, a tab or a tag: PyYAML takes some of these
        import yaml

        try:
            return yaml.load(document.expandtabs(2), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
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


def _check_limits(document: str) -> None:
    """The fast parser has no limits of its own. Cheap signs decide whether the slow, exact count is needed."""
    has_aliases = _ANCHOR.search(document) and _ALIAS.search(document)
    is_indented_far = "\n" + " " * limits.NESTING in document or _BLOCKS_IN_ONE_LINE.search("\n" + document)
    if has_aliases or is_indented_far or _may_nest_brackets(document):
        _count_exactly(document)


def _may_nest_brackets(document: str) -> bool:
    def depth(text: str) -> int:
        brackets = text.encode(errors="replace").translate(None, _NOT_BRACKETS).replace(b"{}", b"").replace(b"[]", b"")
        return max(
            accumulate(brackets, lambda level, byte: level + 1 if byte in b"[{" else max(0, level - 1), initial=0)
        )

    if document.count("{") - document.count("{}") + document.count("[") - document.count("[]") <= limits.NESTING:
        return False
    return max(depth(document), depth(_HIDING.sub("", document))) > limits.NESTING


def _count_exactly(document: str) -> None:
    import yaml

    sizes: dict[str | None, int] = {}
    open_nodes: list[tuple[str | None, int]] = []
    nodes = aliased = 0
    try:
        for event in yaml.parse(document, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            nodes += 1
            if isinstance(event, yaml.CollectionStartEvent):
                open_nodes.append((event.anchor, nodes))
                sizes[event.anchor] = limits.ALIASED_NODES + 1  # until it ends: it must not hold itself
            elif isinstance(event, yaml.CollectionEndEvent):
                anchor, began = open_nodes.pop()
                sizes[anchor] = nodes - began
            elif isinstance(event, yaml.ScalarEvent) and event.anchor:
                sizes[event.anchor] = 1 + len(event.value) // 64
            elif isinstance(event, yaml.AliasEvent):
                nodes += sizes.get(event.anchor, 0)
                aliased += sizes.get(event.anchor, 0)
            if len(open_nodes) > limits.NESTING:
                raise Unreadable(_TOO_DEEP)
            if aliased > limits.ALIASED_NODES:
                raise Unreadable(f"its aliases expand to more than {limits.ALIASED_NODES:,} nodes")
    except yaml.YAMLError:
        return  # the parser that follows stops there too, and says why
