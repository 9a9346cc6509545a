"""Keeps from the YAML parsers what would exhaust them. They have no limits of their own.

Counting exactly takes longer than parsing, so cheap signs decide whether it is needed.
"""

import re

from detector.readers import limits
from detector.readers.limits import TooDeep, Unreadable

_ANCHOR = re.compile(r"&(?<![^\s\[{,]&)[^\s&]")
_ALIAS = re.compile(r"\*(?<![^\s\[{,]\*)[\w-]")
_BLOCKS_IN_ONE_LINE = re.compile(rf"\n *+(?:[-?:] +){{{limits.NESTING}}}")
_STRING_OR_COMMENT = re.compile(r"""\"(?:[^"\\\n]|\\.)*+\"|'[^'\n]*+'|#.*""")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_NODE_BYTES = 64  # a long text under an anchor counts as many nodes, since each alias copies it


def check(document: str) -> None:
    """Raises `Unreadable` past a limit, and `ValueError` if it may be past one but is too damaged to tell."""
    if _has_aliases(document) or _is_indented_far(document) or _may_nest_brackets(document):
        _count_exactly(document)


def _has_aliases(document: str) -> bool:
    return bool(_ANCHOR.search(document) and _ALIAS.search(document))


def _is_indented_far(document: str) -> bool:
    if "\n" + " " * limits.NESTING in document:
        return True
    return _BLOCKS_IN_ONE_LINE.search("\n" + document) is not None


def _may_nest_brackets(document: str) -> bool:
    opened = document.count("{") + document.count("[")
    empty = document.count("{}") + document.count("[]")
    if opened - empty <= limits.NESTING:
        return False
    # A closing bracket in a string would hide the depth, and a stray quote would hide the brackets.
    return _nests_too_deep(document) or _nests_too_deep(_STRING_OR_COMMENT.sub("", document))


def _nests_too_deep(text: str) -> bool:
    brackets = text.encode(errors="replace").translate(None, _NOT_BRACKETS)
    depth = 0
    for bracket in brackets.replace(b"{}", b"").replace(b"[]", b""):
        depth = depth + 1 if bracket in b"[{" else max(0, depth - 1)
        if depth > limits.NESTING:
            return True
    return False


def _count_exactly(document: str) -> None:
    import yaml

    sizes: dict[str | None, int] = {}  # of what each anchor stands for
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
                sizes[event.anchor] = 1 + len(event.value) // _NODE_BYTES
            elif isinstance(event, yaml.AliasEvent):
                nodes += sizes.get(event.anchor, 0)
                aliased += sizes.get(event.anchor, 0)
            if len(open_nodes) > limits.NESTING:
                raise TooDeep
            if aliased > limits.ALIASED_NODES:
                raise Unreadable(f"its aliases expand to more than {limits.ALIASED_NODES:,} nodes")
    except yaml.YAMLError as error:
        # libyaml reads ahead, and may give up on deep brackets before it has told of any.
        if _nests_too_deep(_STRING_OR_COMMENT.sub("", document)):
            raise TooDeep from None
        raise ValueError(str(error)) from None
