"""Defines the two sorts of row that the graph indexes. The rows themselves are in `relations.py`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from detector.engine.base.keys import Key
from detector.observations.facts import Object


@dataclass(frozen=True, eq=False)
class Relation:
    """A way in which objects of some kinds, the sources, name others, the targets. A target need not exist."""

    name: str
    sources: tuple[type[Object], ...]
    targets: Callable[[Any], Iterable[Key]]  # of one source
    # All that `targets` reads of any of the sources, but the namespace. While these stay, it is not asked again.
    fields: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Subset:
    """The objects of one kind that pass a test, kept at hand because rules keep asking for them."""

    name: str
    kind: type[Object]
    holds: Callable[[Any], bool]
    fields: tuple[str, ...]  # all that `holds` reads
