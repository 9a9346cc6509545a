"""Tells pods that a rollout replaces from pods that are made and deleted over and over."""

import itertools
import math
from collections import Counter, defaultdict

from msgspec import Struct

from detector.config.values import MINUTE
from detector.engine.base.keys import key_of, namespace_key, namespace_of
from detector.engine.learners.contributors import by_owner
from detector.engine.learners.learner import LearnerContext
from detector.engine.learners.rates.series import WINDOW
from detector.observations.facts import Pod

TURNOVERS = 2  # a rollout that is rolled back replaces each pod twice
MOST_DELETED = 20_000  # a pod that there is no room for is taken to be part of a rollout

_KEPT = WINDOW + MINUTE  # the window is of whole minutes


class _Life(Struct, gc=False, array_like=True):
    """When one pod existed, on the learners' clock."""

    replica_set: str
    began: float
    ended: float


class Turnover:
    def __init__(self, context: LearnerContext) -> None:
        self._context, self._cluster = context, context.cluster
        # The cluster's model forgets a deleted pod before its events have left the window.
        self._deleted = context.tables.open("deleted-pods", _Life)
        self.restless: set[str] = set()  # the keys of the only namespaces that can have events `beyond_a_rollout`

    def note_deletion(self, key: str, pod: Pod) -> None:
        if key in self._deleted.rows or len(self._deleted.rows) >= MOST_DELETED:
            return
        if life := self._life_of(pod, ended=self._context.now):
            self._deleted.put(key, life)

    def review(self) -> None:
        """Forgets the pods whose events have left the window, and finds the `restless` namespaces.

        A ReplicaSet whose deleted pods all existed at one moment has been through those and its present ones alone,
        and that is no more than a rollout.
        """
        now = self._context.now
        deleted: defaultdict[str, list[_Life]] = defaultdict(list)
        for key, life in list(self._deleted.rows.items()):
            if now - life.ended > _KEPT:
                self._deleted.drop(key)
            else:
                deleted[life.replica_set].append(life)
        self.restless = {namespace_key(namespace_of(name)) for name, lives in deleted.items() if not _overlap(lives)}

    def beyond_a_rollout(self, events: Counter[str]) -> int:
        """Returns how many of these events are about more pods than a rollout of their ReplicaSet goes through.

        A ReplicaSet's size is the most of those pods that existed at once. That holds however late the events came,
        and the size of its neighbours has no part in it.
        """
        lives: dict[str, list[_Life]] = {}
        totals: Counter[str] = Counter()
        for key, count in events.items():
            if life := self._find(key):
                lives.setdefault(life.replica_set, []).append(life)
                totals[life.replica_set] += count
        return sum(round(totals[name] * _surplus_share(pods)) for name, pods in lives.items())

    def by_owner(self, events: Counter[str]) -> list[tuple[str, int]]:
        """Returns the counts of the objects' top owners, the largest first.

        A deleted pod's events are still its owner's.
        """
        counts: Counter[str] = Counter()
        for key, count in events.items():
            life = self._deleted.get(key)
            counts[life.replica_set if life else key] += count
        return by_owner(self._cluster, counts)

    def _find(self, key: str) -> _Life | None:
        known = self._cluster.objects.get(key)
        if known is not None and known.gone is None and isinstance(known.state, Pod):
            return self._life_of(known.state, ended=math.inf)
        return self._deleted.get(key)

    def _life_of(self, pod: Pod, ended: float) -> _Life | None:
        """Returns when a ReplicaSet's pod existed. Only those are meant to last and have a new name each time."""
        if pod.owner is None or pod.owner.kind != "ReplicaSet" or pod.created is None:
            return None
        age = max(0.0, self._cluster.now - pod.created)
        return _Life(key_of("ReplicaSet", pod.namespace, pod.owner.name), self._context.now - age, ended)


def _overlap(lives: list[_Life]) -> bool:
    return max(life.began for life in lives) < min(life.ended for life in lives)


def _surplus_share(lives: list[_Life]) -> float:
    changes = [(life.began, 1) for life in lives] + [(life.ended, -1) for life in lives]
    most_at_once = max(1, *itertools.accumulate(change for _, change in sorted(changes)))
    return max(0.0, 1 - TURNOVERS * most_at_once / len(lives))
