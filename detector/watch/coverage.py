"""Works out which kinds are watched, for heartbeats and metrics."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from detector.observations.kinds import REQUIRED
from detector.watch import metrics
from detector.watch.follower import Follower


class Coverage(NamedTuple):
    sees: tuple[str, ...]
    unseen: dict[str, str]
    unseen_optional: dict[str, str]


def coverage_of(followers: Iterable[Follower], other_problems: Mapping[str, str], *, behind: bool) -> Coverage:
    """Returns which kinds are watched, and why the others are not.

    A kind with several followers is watched only if all of them are well.
    """
    problems: dict[str, str] = {}
    for follower in followers:
        if follower.served:
            kind = follower.kind.qualified
            problems[kind] = problems.get(kind) or follower.problem or ("the watcher was held up" if behind else "")
    problems |= other_problems
    return Coverage(
        tuple(kind for kind, problem in problems.items() if not problem),
        {kind: problem for kind, problem in problems.items() if problem and kind in REQUIRED},
        {kind: problem for kind, problem in problems.items() if problem and kind not in REQUIRED},
    )


def export(coverage: Coverage) -> None:
    metrics.WATCHED.clear()
    metrics.OPTIONAL_WATCHED.clear()
    for kind in (*coverage.sees, *coverage.unseen, *coverage.unseen_optional):
        gauge = metrics.WATCHED if kind in REQUIRED else metrics.OPTIONAL_WATCHED
        gauge.labels(kind).set(kind in coverage.sees)
