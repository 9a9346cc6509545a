"""Works out which lists a recording of raw notifications has whole, since those have no list markers.

A watch opens with an ADDED for every object that exists. A recording that was cut from a longer one lacks that opening,
and a kind that never appears may not have been recorded, so nothing is claimed of either.
"""

import math
from dataclasses import dataclass, field

from detector.observations import kinds
from detector.observations.facts import CustomResource, Listed, Object, Observation

# Watches that are started together open within this many seconds, and no list has so long a pause in it.
_OPENING = 5.0
_IN_EVERY_CLUSTER = frozenset({"kube-system", "default"})


@dataclass
class _Opening:
    """The first notifications of one kind."""

    ends: float
    has_old_objects: bool = False
    added: set[tuple[str, str]] = field(default_factory=set)


class Coverage:
    """Gives the markers that the watcher would have sent, for each cluster of a recording."""

    def __init__(self) -> None:
        self._clusters: dict[str, _ClusterCoverage] = {}

    def markers_before(self, observation: Observation, type_of_change: str) -> list[Observation]:
        if not type_of_change:  # one of our own records, which come with their markers
            return []
        if (coverage := self._clusters.get(observation.cluster)) is None:
            coverage = self._clusters[observation.cluster] = _ClusterCoverage(observation.cluster, observation.time)
        return coverage.markers_before(observation, type_of_change)


class _ClusterCoverage:
    def __init__(self, cluster: str, began: float) -> None:
        self._cluster, self._began = cluster, began
        self._opens_with_a_list = False
        self._openings: dict[str, _Opening] = {}
        self._settled: set[str] = set()  # kinds that are known to be whole, or never will be
        self._whole: list[str] = []
        self._namespaces: set[str] = set()  # that the recording has objects in
        self._marked: set[tuple[str, str]] = set()  # kinds, each with a namespace or "" for all
        self._due = math.inf

    def markers_before(self, observation: Observation, type_of_change: str) -> list[Observation]:
        fact, time = observation.fact, observation.time
        markers = []
        while self._due <= time:
            markers += self._markers_at(self._due)
        if time <= self._began + _OPENING and type_of_change == "ADDED" and _is_old(observation):
            self._opens_with_a_list = True
        # The reader leaves some custom resources out, so it never has all of a custom kind.
        if not isinstance(fact, Object) or type(fact) is CustomResource:
            return markers
        if fact.namespace and fact.namespace not in self._namespaces:
            self._namespaces.add(fact.namespace)
            self._due = min(self._due, time + _OPENING)
        if (kind := kinds.kind_part(fact)) not in self._settled:
            self._follow_opening(kind, fact, observation, type_of_change)
        return markers

    def _follow_opening(self, kind: str, fact: Object, observation: Observation, type_of_change: str) -> None:
        if (opening := self._openings.get(kind)) is None:
            opening = self._openings[kind] = _Opening(observation.time + _OPENING)
            self._due = min(self._due, opening.ends)
        if type_of_change == "ADDED":
            opening.added.add((fact.namespace, fact.name))
            if _is_old(observation):
                opening.has_old_objects, opening.ends = True, observation.time + _OPENING
        elif (fact.namespace, fact.name) not in opening.added:  # so the kind's list is not in the recording
            self._settle(kind)

    def _settle(self, kind: str) -> None:
        del self._openings[kind]
        self._settled.add(kind)

    def _markers_at(self, time: float) -> list[Observation]:
        """Ends the openings that are over by then, and returns the markers that have not been given yet."""
        for kind, opening in list(self._openings.items()):
            if opening.ends <= time:
                self._settle(kind)
                # Where the first objects of a kind are new, its list was empty.
                if opening.has_old_objects or self._opens_with_a_list:
                    self._whole.append(kind)
        self._due = min((opening.ends for opening in self._openings.values()), default=math.inf)
        namespaces = [""] if self._is_cluster_wide() else sorted(self._namespaces)
        lists = [
            (kind, each) for kind in self._whole for each in ([""] if kind in kinds.CLUSTER_SCOPED else namespaces)
        ]
        new = [each for each in lists if each not in self._marked]
        self._marked.update(new)
        return [Observation(time, Listed(kind, 0, namespace), cluster=self._cluster) for kind, namespace in new]

    def _is_cluster_wide(self) -> bool:
        """Returns whether the watches seem to be of all namespaces, and not of a chosen few."""
        if len(self._namespaces) < 2:
            return False
        return "Namespace" in self._whole or not self._namespaces.isdisjoint(_IN_EVERY_CLUSTER)


def _is_old(observation: Observation) -> bool:
    created: float | None = getattr(observation.fact, "created", None)
    return created is not None and created < observation.time - _OPENING
