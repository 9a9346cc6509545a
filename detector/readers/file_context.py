"""The context that the readers of one file share."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from detector.observations.facts import Event, State
from detector.readers.snapshot import Detail, Snapshot

# For a qualified kind, the fields of its status that users' rules name.
StatusPaths = Callable[[str], Iterable[str]]

_MOST_OTHER_KINDS = 200
_LONGEST_KIND = 64


def no_status_paths(kind: str) -> Iterable[str]:
    return ()


def count_other(other_kinds: Counter[str], kind: str) -> None:
    """Counts an object that no rule reads. The input chooses the kinds' names, so they are bounded."""
    kind = kind[:_LONGEST_KIND]
    has_room = kind in other_kinds or len(other_kinds) < _MOST_OTHER_KINDS
    other_kinds[kind if has_room else "other"] += 1


@dataclass
class FileContext:
    snapshot: Snapshot
    path: str
    other_kinds: Counter[str] = field(default_factory=Counter)
    status_paths: StatusPaths = no_status_paths
    damage: list[str] = field(default_factory=list)  # that does not stop the rest from being read
    not_understood: list[str] = field(default_factory=list)  # parts that look like output, each in a few words
    pasted: dict[tuple[str, str], str] = field(default_factory=dict)  # the namespace of each row, by kind and name
    found: int = 0  # objects, events and empty lists

    def add(self, fact: Event | State, detail: Detail = Detail.OBJECT, *, deleted: bool = False) -> None:
        self.snapshot.add(fact, detail, deleted=deleted)
        self.found += 1
        if detail == Detail.ROW:
            self.pasted[fact.kind, fact.name] = fact.namespace
