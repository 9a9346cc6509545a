"""Lists the workloads that a write may touch, from the indexes, so that not every workload has to be asked."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from detector.engine.base.keys import Key, kind_of, name_of, namespace_of
from detector.engine.model import targets
from detector.engine.model.change_log import Audience, Circle
from detector.engine.model.cluster import Cluster
from detector.engine.model.influence import Influence
from detector.engine.model.relations import POD_LABEL, USES
from detector.observations import facts
from detector.observations.facts import Object
from detector.observations.kubernetes.access import ANY

WORKLOADS: tuple[type[Object], ...] = (facts.Deployment, facts.StatefulSet, facts.DaemonSet, facts.CronJob)
_MOST_ASKED = 200  # workloads, whether a write bears on them


class _Question(NamedTuple):
    """All that decides which workloads a write may touch. Every cordon of a drain asks the same."""

    users: tuple[Key, ...]  # of the changed object
    audiences: tuple[Audience, ...]
    namespace: str | None  # all of whose workloads count too: "" for the whole cluster, or None for no namespace


class LikelyWorkloads:
    """Answers for one moment. Do not keep it while the cluster changes."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._answers: dict[_Question, list[Key]] = {}

    def of(self, influence: Influence) -> list[Key]:
        """Returns workloads that a write may touch, the likeliest first, each once and up to a bound."""
        question = _question(self._cluster, influence)
        if question not in self._answers:
            self._answers[question] = list(_distinct(_possibly_touched(self._cluster, question), _MOST_ASKED))
        return self._answers[question]


def _question(cluster: Cluster, influence: Influence) -> _Question:
    key = influence.rows[0].key
    audiences = tuple(dict.fromkeys(audience for row in influence.rows for audience in row.applied_to))
    namespace = None
    if kind_of(key) == facts.Namespace.kind:
        namespace = name_of(key)
    elif not audiences:  # it may be named by way of another object, as a claim's class is
        namespace = namespace_of(key)
    return _Question(tuple(_sources(cluster, key)), audiences, namespace)


def _possibly_touched(cluster: Cluster, question: _Question) -> Iterator[Key]:
    yield from question.users
    for audience in question.audiences:
        yield from _in_audience(cluster, audience)
    if question.namespace is not None:
        yield from _workloads(cluster, question.namespace or None)


def _in_audience(cluster: Cluster, audience: Audience) -> Iterable[Key]:
    name = audience.name
    match audience.circle:
        case Circle.TARGET:
            return [name]
        case Circle.ACCOUNT | Circle.USERS if not name.endswith(ANY):
            return _sources(cluster, f"ServiceAccount/{name}")
        case Circle.ACCOUNT | Circle.USERS if not name.startswith(ANY):
            return _workloads(cluster, name.partition("/")[0])
        case Circle.KIND:
            return sorted(cluster.graph.keys(name))
        case Circle.NODE_LABEL if "=" in name:
            return _sources(cluster, targets.node_label_key(name))
        case Circle.SELECTED | Circle.NAMESPACE:
            return _selectable(cluster, name, audience)
    return _in_matched_namespaces(cluster, audience)


def _selectable(cluster: Cluster, namespace: str, audience: Audience) -> Iterable[Key]:
    term = next((term for term in audience.match.selector if term.operator == "In"), None)
    if term is None:
        return _workloads(cluster, namespace)
    labels = [targets.label_key(namespace, term.key, value) for value in term.values]
    return sorted(key for kind in WORKLOADS for label in labels for key in cluster.source_keys(kind, POD_LABEL, label))


def _in_matched_namespaces(cluster: Cluster, audience: Audience) -> Iterator[Key]:
    if not audience.match.namespaces or not cluster.graph.keys(facts.Namespace.kind, ""):
        yield from _workloads(cluster, None)
        return
    for namespace in cluster.selected(facts.Namespace, "", audience.match.namespaces):
        yield from _workloads(cluster, namespace.name)


def _sources(cluster: Cluster, target: Key) -> list[Key]:
    return sorted(key for kind in WORKLOADS for key in cluster.source_keys(kind, USES, target))


def _workloads(cluster: Cluster, namespace: str | None) -> list[Key]:
    return sorted(key for kind in WORKLOADS for key in cluster.graph.keys(kind.kind, namespace))


def _distinct(keys: Iterable[Key], most: int) -> Iterator[Key]:
    seen: set[Key] = set()
    for key in islice(keys, 10 * most):  # the same few may be offered again and again
        if key not in seen:
            seen.add(key)
            yield key
        if len(seen) == most:
            return
