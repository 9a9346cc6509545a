"""The second step in finding a cause: what an alert that has no other root shares with others that fail."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from detector.config.values import HOUR
from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base import effects, words
from detector.engine.base.failure_modes import FailureMode as Mode
from detector.engine.base.keys import Key, key_of, kind_of, name_of, node_key
from detector.engine.causes.diagnosis import Basis, Cause, Diagnosis, Trait, TraitType
from detector.engine.causes.timing import NOTICING, TOGETHER
from detector.engine.model.change_log import ChangeType
from detector.engine.model.planned_maintenance import is_leaving
from detector.engine.model.relations import IMAGE, NODE, OWNER
from detector.engine.model.transitions.nodes import PRESSURES
from detector.observations.facts import Node, Pod

_WORKLOADS_ON_A_NODE = 3  # two unrelated failures share a node by chance, in a small cluster
_WORKLOADS_ON_AN_IMAGE = 2
_TOOK_IMAGE = HOUR  # before the trouble began; a rollout can be that slow
_NODES_OF_A_GROUP = 2
_MOST = 2 / 3  # of the nodes that share a trait, and not all of them: a bad kernel takes its nodes down one by one
_LONGEST_NAME = 100
_NODES_UNDER_A_WORKLOAD = 3  # when two die, many a workload is on both

_ON_A_NODE = effects.POD_FAILS - {Mode.PODS_REFUSED, Mode.UNSCHEDULABLE}
_FROM_AN_IMAGE = effects.UNWELL | {Mode.NO_IMAGE, Mode.CANNOT_START}
_NODE_FAILS = (Mode.NODE_DOWN, Mode.NODE_PRESSURE)


def common_factor(index: AlertIndex, alert: AlertState) -> Diagnosis | None:
    mode = index.failure_mode(alert)
    for modes, factor in _FACTORS:
        if mode in modes and (diagnosis := factor(index, alert)):
            return diagnosis
    return None


def _root(key: Key, phrase: str, began: float, basis: Basis, trait: Trait | None = None) -> Diagnosis:
    return Diagnosis((), Cause(key, began, basis=basis, trait=trait)).after(key, phrase)


def _first_of_several(alert: AlertState, onsets: Sequence[float], enough: int) -> float | None:
    """Returns when the first failed, if enough did so near the alert's own onset.

    What fails hours apart is new trouble. `onsets` are in order, and the alert's is among them.
    """
    first, end = bisect_left(onsets, alert.began - TOGETHER), bisect_right(onsets, alert.began + TOGETHER)
    return onsets[first] if end - first >= enough else None


# A node, though it is Ready.


def _node(index: AlertIndex, alert: AlertState) -> Diagnosis | None:
    if len(alert.nodes) != 1:
        return None
    (node,) = alert.nodes
    failing = index.shared(_failing_only_on, node, index.failure_mode(alert))
    began = _first_of_several(alert, sorted(failing.values()), _WORKLOADS_ON_A_NODE)
    if alert.subject not in failing or began is None:
        return None
    return _root(node_key(node), "fails only on", began, Basis.SHARED_NODE)


def _failing_only_on(index: AlertIndex, node: str, mode: Mode) -> dict[Key, float]:
    """Returns the workloads that fail there in this way and are well elsewhere, each with its onset."""
    # One fault can make one program crash and another hang.
    ways = effects.UNWELL if mode in effects.UNWELL else {mode}
    alerts = [each for each in index.alerts_only_on(node) if index.failure_mode(each) in ways]
    return _first_onsets(each for each in alerts if _is_well_elsewhere(index, each, node))


def _first_onsets(alerts: Iterable[AlertState]) -> dict[Key, float]:
    """Returns the earliest onset of each subject."""
    return {alert.subject: alert.began for alert in sorted(alerts, key=lambda each: each.began, reverse=True)}


def _is_well_elsewhere(index: AlertIndex, alert: AlertState, node: str) -> bool:
    """Whether a pod of the same owner is ready on another node. Old pods prove nothing about a new revision."""
    peers = index.cluster.sources(Pod, OWNER, index.cluster.owner(alert.objects[0]) or "")
    return any(pod.ready and pod.node != node for pod in peers)


# An image.


def _image(index: AlertIndex, alert: AlertState) -> Diagnosis | None:
    for image in alert.images:
        if _has_just_taken(index, alert, image) and (began := index.shared(_first_failure_on, image)) is not None:
            return _root(image, "has just taken", began, Basis.SHARED_IMAGE)
    return None


def _has_just_taken(index: AlertIndex, alert: AlertState, image: Key) -> bool:
    for row in index.cluster.change_log.of(alert.subject):
        if alert.began - _TOOK_IMAGE <= row.time <= alert.began + NOTICING:
            if row.type == ChangeType.CREATED or row.new == name_of(image):
                return True
    return False


def _first_failure_on(index: AlertIndex, image: Key) -> float | None:
    """Returns when the first workload failed after taking the image, or None if too few have."""
    users = [key for kind in IMAGE.sources for key in index.cluster.source_keys(kind, IMAGE, image)]
    alerts = (alert for alert in index.alerts_running(image) if index.failure_mode(alert) in _FROM_AN_IMAGE)
    failing = _first_onsets(alert for alert in alerts if _has_just_taken(index, alert, image))
    if len(failing) < _WORKLOADS_ON_AN_IMAGE or 2 * len(failing) <= len(users):
        return None
    return min(failing.values())


# What failing nodes share.


class _NodeGroup(NamedTuple):
    name: str
    trait: Trait

    @property
    def is_by_message(self) -> bool:
        return self.trait.type is TraitType.MESSAGE


def _groups_of(node: Node) -> Iterator[_NodeGroup]:
    """Yields the groups that the node is in, the narrowest first."""
    ready = node.when("Ready", "False")  # "Unknown" has one message for every cause
    if ready is not None and ready.message:
        message = re.sub(r"\d+", "N", ready.message.replace(node.name, "NODE"))
        yield _NodeGroup(ready.reason or "not-ready", Trait(TraitType.MESSAGE, message))
    values = {
        TraitType.NODE_GROUP: node.node_group,
        TraitType.IMAGE: node.os_image,
        TraitType.KERNEL: node.kernel,
        TraitType.KUBELET: node.version,
    }
    for type, value in values.items():
        if value:
            yield _NodeGroup(value, Trait(type, value))


def _failing_nodes(index: AlertIndex, mode: Mode) -> dict[Key, float]:
    """Returns the nodes that fail in this way, each with its onset. One that is meant to be away does not count."""
    alerts = ((alert, index.cluster.state(alert.subject, Node)) for alert in index.alerts_with(mode))
    return _first_onsets(alert for alert, node in alerts if node and not is_leaving(index.cluster, node))


def _pressures(node: Node) -> tuple[str, ...]:
    return tuple(filter(node.when, PRESSURES))


def _groups_that_fail(index: AlertIndex, mode: Mode, pressures: tuple[str, ...]) -> dict[_NodeGroup, list[float]]:
    """Returns the groups in which most nodes fail in this way, each with when those nodes failed."""
    failing, nodes = index.shared(_failing_nodes, mode), index.cluster.all(Node)
    having = Counter(group for node in nodes for group in _groups_of(node))
    onsets: dict[_NodeGroup, list[float]] = {}
    for node in nodes:
        is_alike = mode is Mode.NODE_DOWN or _pressures(node) == pressures
        if is_alike and node_key(node.name) in failing:
            for group in _groups_of(node):
                onsets.setdefault(group, []).append(failing[node_key(node.name)])
    # A kernel that every node has explains nothing. One message from them all does.
    setting_apart = (group for group in onsets if group.is_by_message or having[group] < len(nodes))
    return {group: sorted(onsets[group]) for group in setting_apart if len(onsets[group]) > _MOST * having[group]}


def _node_group(index: AlertIndex, alert: AlertState) -> Diagnosis | None:
    node, mode = index.cluster.state(alert.subject, Node), index.failure_mode(alert)
    if node is None:
        return None
    groups = index.shared(_groups_that_fail, mode, () if mode is Mode.NODE_DOWN else _pressures(node))
    for group in _groups_of(node):
        began = _first_of_several(alert, groups.get(group, ()), _NODES_OF_A_GROUP)
        if began is not None:
            key = key_of("NodeGroup", "", words.brief(group.name, _LONGEST_NAME))
            shared = Trait(TraitType.MESSAGE, alert.finding.quote) if group.is_by_message else group.trait
            return _root(key, "fails with the other nodes of", began, Basis.SHARED_TRAIT, shared)
    return None


# A workload that runs on every failing node and on few healthy ones.


def _workloads_on(index: AlertIndex, node: Key) -> set[Key]:
    """Returns the workloads on a node, apart from DaemonSets, which are meant to be on every node of some sort."""
    owners = map(index.cluster.top_owner, index.cluster.source_keys(Pod, NODE, node))
    return {owner for owner in owners if kind_of(owner) != "DaemonSet"}


def _workload_on_every_failing_node(index: AlertIndex) -> tuple[Key, list[float]] | None:
    """Returns the one workload that runs on every failing node and on few healthy ones, and when each node failed."""
    failing = index.shared(_failing_nodes, Mode.NODE_PRESSURE) | index.shared(_failing_nodes, Mode.NODE_DOWN)
    if len(failing) < _NODES_UNDER_A_WORKLOAD:
        return None
    first, *others = sorted(failing)
    suspects = _workloads_on(index, first)
    for node in others:
        suspects = suspects and suspects & _workloads_on(index, node)
    healthy = {node.name for node in index.cluster.all(Node) if node_key(node.name) not in failing}
    suspects = {key for key in suspects if _spares_most(index, key, healthy)}
    return (suspects.pop(), sorted(failing.values())) if len(suspects) == 1 else None


def _spares_most(index: AlertIndex, workload: Key, healthy: set[str]) -> bool:
    homes = {pod.node for pod in index.cluster.owned(workload, Pod)}
    return 2 * len(homes & healthy) < len(healthy)


def _workload(index: AlertIndex, alert: AlertState) -> Diagnosis | None:
    workload, onsets = index.shared(_workload_on_every_failing_node) or ("", [])
    began = _first_of_several(alert, onsets, _NODES_UNDER_A_WORKLOAD)
    if began is None:
        return None
    return _root(workload, "failed under a pod of", began, Basis.SHARED_WORKLOAD)


_FACTORS: tuple[tuple[frozenset[Mode], Callable[[AlertIndex, AlertState], Diagnosis | None]], ...] = (
    (_FROM_AN_IMAGE, _image),
    (_ON_A_NODE, _node),
    (frozenset(_NODE_FAILS), _node_group),
    (frozenset(_NODE_FAILS), _workload),
)
