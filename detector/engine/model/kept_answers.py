"""Keeps answers about the cluster from one tick to the next, for as long as what they were read from is the same.

An answer is checked when it is asked for again, so an object's change costs nothing here. None is stored: an engine
that has been restored works out the same answers anew.
"""

from collections.abc import Callable, Collection, Hashable
from typing import Generic, NamedTuple, TypeVar

from detector.engine.model.cluster import Cluster

A = TypeVar("A")

_MOST_MEMBERS = 100  # of the sets that a kept answer has read; it holds on to their states after they have changed


class _Kept(NamedTuple, Generic[A]):
    answer: A
    dependencies: tuple[str, ...]
    contents: list[object]


class KeptAnswers(Generic[A]):
    """The `most` latest answers. Each may depend only on its question, and on objects that the tracker notes."""

    def __init__(self, cluster: Cluster, most: int) -> None:
        self._cluster, self._most = cluster, most
        self._kept: dict[Hashable, _Kept[A]] = {}  # the one that was asked for last is last

    def get(self, question: Hashable, compute: Callable[[], A]) -> A:
        kept = self._kept.pop(question, None)
        if kept is None or kept.contents != self._contents(kept.dependencies):
            with self._cluster.tracker.recording() as reads:
                answer = compute()
            if reads.size > _MOST_MEMBERS:
                return answer
            dependencies = tuple(reads.dependencies)
            kept = _Kept(answer, dependencies, self._contents(dependencies))
        self._kept[question] = kept
        if len(self._kept) > self._most:
            del self._kept[next(iter(self._kept))]
        return kept.answer

    def clear(self) -> None:
        self._kept.clear()

    def _contents(self, dependencies: Collection[str]) -> list[object]:
        """Returns the states of these objects, and of the members of these sets. No state is changed in place."""
        keys = list(dependencies)
        for members in map(self._cluster.graph.members.view, dependencies):
            keys += members
        return [known and (known.state, known.gone) for known in map(self._cluster.objects.rows.get, keys)]
