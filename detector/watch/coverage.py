"""Works out which kinds are watched, for heartbeats and metrics."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from prometheus_client import Gauge

from detector.observations.kinds import REQUIRED
from detector.watch import metrics
from detector.watch.follower import Follower

_exported: dict[str, bool] = {}  # what the gauges say of each kind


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
    """Sets the gauges of the kinds that have changed. At the start, each of hundreds of kinds causes a call."""
    watched = dict.fromkeys((*coverage.unseen, *coverage.unseen_optional), False) | dict.fromkeys(coverage.sees, True)
    for kind in _exported.keys() - watched.keys():
        _gauge_of(kind).remove(kind)
        del _exported[kind]
    for kind, is_watched in watched.items():
        if _exported.get(kind) != is_watched:
            _gauge_of(kind).labels(kind).set(is_watched)
            _exported[kind] = is_watched


def _gauge_of(kind: str) -> Gauge:
    return metrics.WATCHED if kind in REQUIRED else metrics.OPTIONAL_WATCHED
