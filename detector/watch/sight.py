"""Works out which kinds are watched, for heartbeats and metrics."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from detector.observations.kinds import REQUIRED
from detector.watch import metrics
from detector.watch.follower import Follower


class Sight(NamedTuple):
    sees: tuple[str, ...]
    unseen: dict[str, str]
    unseen_optional: dict[str, str]


def sight_of(followers: Iterable[Follower], other_problems: Mapping[str, str], *, behind: bool) -> Sight:
    """Returns which kinds are watched, and why the others are not.

    A kind with several followers is watched only if all of them are well.
    """
    problems: dict[str, str] = {}
    for follower in followers:
        if follower.served:
            kind = follower.kind.qualified
            problems[kind] = problems.get(kind) or follower.problem or ("the watcher was held up" if behind else "")
    problems |= other_problems
    return Sight(
        tuple(kind for kind, problem in problems.items() if not problem),
        {kind: problem for kind, problem in problems.items() if problem and kind in REQUIRED},
        {kind: problem for kind, problem in problems.items() if problem and kind not in REQUIRED},
    )


def export(sight: Sight) -> None:
    metrics.IN_SIGHT.clear()
    metrics.OPTIONAL_IN_SIGHT.clear()
    for kind in (*sight.sees, *sight.unseen, *sight.unseen_optional):
        gauge = metrics.IN_SIGHT if kind in REQUIRED else metrics.OPTIONAL_IN_SIGHT
        gauge.labels(kind).set(kind in sight.sees)
