"""One process's part of an answer, and how the parts of a fleet's consumers are joined."""

from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

from msgspec import Struct

from detector.query.answers import Counts
from detector.query.cursors import Position, cursor_of
from detector.reports.report import ClusterReport

T = TypeVar("T")


class Share(Struct):
    """What one cluster has to say of a question, besides its items."""

    cluster: ClusterReport
    total: int = 0
    counts: Counts = Counts()
    gaps: list[str] = []  # whole sentences: what may be missing from its items
    knows_namespace: bool = True
    knows_kind: bool = True
    knows_object: bool = True
    near_misses: list[str] = []


class Part(Struct, Generic[T]):
    shares: list[Share] = []  # of the clusters that were asked about
    items: list[tuple[Position, T]] = []  # in order
    horizon: Position | None = None  # it has more items, all of them after this place
    clusters: list[str] = []  # all that it has
    since: float | None = None
    until: float | None = None


class Joined(NamedTuple, Generic[T]):
    shares: list[Share]
    items: list[T]
    next: str | None


def joined(parts: Sequence[Part[T]], limit: int | None = None) -> Joined[T]:
    """Returns the first items of all the parts.

    A cluster that has just moved between consumers is in two parts, and the later word counts.
    """
    by_age = sorted(((share, part) for part in parts for share in part.shares), key=lambda each: each[0].cluster.as_of)
    latest = {share.cluster.name: (share, part) for share, part in by_age}
    items = [(position, item) for part in parts for position, item in part.items if latest[position[1]][1] is part]
    items.sort(key=lambda each: each[0])
    ends = [part.horizon for part in parts if part.horizon is not None]
    if limit is not None and len(items) > limit:
        ends.append(items[limit - 1][0])
    end = min(ends, default=None)
    shares = [share for _, (share, _) in sorted(latest.items())]
    shown = [item for position, item in items if end is None or position <= end]
    return Joined(shares, shown, end and cursor_of(end))
