"""What a relation is. The rows are in `relations.py`."""

from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass, field
from typing import Any

from detector.engine.keys import Key
from detector.engine.troubles import Trouble
from detector.observations.facts import Object


@dataclass(frozen=True, eq=False)
class Relation:
    """Objects of some kinds, the sources, name others, the targets. A target need not exist."""

    name: str
    sources: tuple[type[Object], ...]
    targets: Callable[[Any], Iterable[Key]]  # of one source
    phrase: str  # completes "<source> ... <target>"
    explains: Mapping[Trouble, Set[Trouble]] = field(default_factory=dict)  # a target's trouble to a source's


@dataclass(frozen=True, eq=False)
class Subset:
    """The objects of one kind that pass a test, kept at hand because rules keep asking for them."""

    name: str
    kind: type[Object]
    holds: Callable[[Any], bool]
