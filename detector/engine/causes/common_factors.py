"""The second step in finding a cause: what an alert that has no other root shares with others that fail."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from detector.config.values import HOUR
from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.alerts.life_cycle import AlertState, Cause
from detector.engine.base import effects, words
from detector.engine.base.failure_modes import FailureMode as Mode
from detector.engine.base.keys import Key, key_of, kind_of, name_of, node_key
from detector.engine.causes.diagnosis import Trace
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
_MOST = 2 / 3  # of the nodes that share a trait, and not all of them: a bad kernel fells its nodes one by one
_LONGEST_NAME = 100
_NODES_UNDER_A_WORKLOAD = 3  # when two die, many a workload is on both

_ON_A_NODE = effects.POD_FAILS - {Mode.PODS_REFUSED, Mode.UNSCHEDULABLE}
_FROM_AN_IMAGE = effects.UNWELL | {Mode.NO_IMAGE, Mode.CANNOT_START}
_NODE_FAILS = (Mode.NODE_DOWN, Mode.NODE_PRESSURE)


def common_factor(scene: AlertIndex, alert: AlertState) -> Trace | None:
    trouble = scene.trouble(alert)
    for troubles, factor in _FACTORS:
        if trouble in troubles and (trace := factor(scene, alert)):
            return trace
    return None


def _root(key: Key, phrase: str, began: float, what: str, why: str) -> Trace:
    return Trace((), Cause(key, began, what=what, why=why, inferred=True)).after(key, phrase)


def _first_of_several(alert: AlertState, onsets: Sequence[float], enough: int) -> float | None:
    """When the first failed, if enough did so near the alert's own onset. What fails hours apart is new trouble.

    `onsets` are in order, and the alert's is among them.
    """
    first, end = bisect_left(onsets, alert.began - TOGETHER), bisect_right(onsets, alert.began + TOGETHER)
    return onsets[first] if end - first >= enough else None


# A node, though it is Ready.


def _node(scene: AlertIndex, alert: AlertState) -> Trace | None:
    if len(alert.nodes) != 1:
        return None
    (node,) = alert.nodes
    failing = scene.shared(_failing_only_on, node, scene.trouble(alert))
    began = _first_of_several(alert, sorted(failing.values()), _WORKLOADS_ON_A_NODE)
    if alert.subject not in failing or began is None:
        return None
    why = "Their pods of the same revision are well on other nodes"
    return _root(node_key(node), "fails only on", began, "is where several workloads fail", why)


def _failing_only_on(scene: AlertIndex, node: str, trouble: Mode) -> dict[Key, float]:
    """The workloads that fail there in this way and are well elsewhere, each with when it began to."""
    # One fault can make one program crash and another hang.
    ways = effects.UNWELL if trouble in effects.UNWELL else {trouble}
    alerts = [each for each in scene.alerts_only_on(node) if scene.trouble(each) in ways]
    return _first_onsets(each for each in alerts if _is_well_elsewhere(scene, each, node))


def _first_onsets(alerts: Iterable[AlertState]) -> dict[Key, float]:
    """By subject."""
    return {alert.subject: alert.began for alert in sorted(alerts, key=lambda each: each.began, reverse=True)}


def _is_well_elsewhere(scene: AlertIndex, alert: AlertState, node: str) -> bool:
    """Old pods that still serve prove nothing about a new revision, so only pods of the same owner count."""
    peers = scene.cluster.sources(Pod, OWNER, scene.cluster.owner(alert.objects[0]) or "")
    return any(pod.ready and pod.node != node for pod in peers)


# An image.


def _image(scene: AlertIndex, alert: AlertState) -> Trace | None:
    for image in alert.images:
        if _has_just_taken(scene, alert, image) and (began := scene.shared(_first_failure_on, image)) is not None:
            why = "They began to fail after taking it, and most of its users fail"
            return _root(image, "has just taken", began, "breaks the workloads that run it", why)
    return None


def _has_just_taken(scene: AlertIndex, alert: AlertState, image: Key) -> bool:
    for row in scene.cluster.change_log.of(alert.subject):
        if alert.began - _TOOK_IMAGE <= row.time <= alert.began + NOTICING:
            if row.type == ChangeType.CREATED or row.new == name_of(image):
                return True
    return False


def _first_failure_on(scene: AlertIndex, image: Key) -> float | None:
    """None unless enough workloads fail after taking the image."""
    users = [key for kind in IMAGE.sources for key in scene.cluster.source_keys(kind, IMAGE, image)]
    alerts = (alert for alert in scene.alerts_running(image) if scene.trouble(alert) in _FROM_AN_IMAGE)
    failing = _first_onsets(alert for alert in alerts if _has_just_taken(scene, alert, image))
    if len(failing) < _WORKLOADS_ON_AN_IMAGE or 2 * len(failing) <= len(users):
        return None
    return min(failing.values())


# What failing nodes share.


class _Trait(NamedTuple):
    name: str  # for the group
    description: str  # completes "The failing nodes share ..."
    is_message: bool = False


def _traits(node: Node) -> Iterator[_Trait]:
    """The narrowest come first."""
    ready = node.when("Ready", "False")  # "Unknown" has one message for every cause
    if ready is not None and ready.message:
        message = re.sub(r"\d+", "N", ready.message.replace(node.name, "NODE"))
        yield _Trait(ready.reason or "not-ready", f"the kubelet's message: {message}", is_message=True)
    named = {"node group": node.node_group, "image": node.os_image, "kernel": node.kernel, "kubelet": node.version}
    for what, value in named.items():
        if value:
            yield _Trait(value, f"the {what} {value}")


def _failing_nodes(scene: AlertIndex, trouble: Mode) -> dict[Key, float]:
    """Each with when it began to. One that is meant to be away does not count."""
    alerts = ((alert, scene.cluster.state(alert.subject, Node)) for alert in scene.alerts_with(trouble))
    return _first_onsets(alert for alert, node in alerts if node and not is_leaving(scene.cluster, node))


def _pressures(node: Node) -> tuple[str, ...]:
    return tuple(filter(node.when, PRESSURES))


def _groups_that_fail(scene: AlertIndex, trouble: Mode, pressures: tuple[str, ...]) -> dict[_Trait, list[float]]:
    """The traits that nodes which fail in this way have and the others lack, each with when those nodes failed."""
    failing, nodes = scene.shared(_failing_nodes, trouble), scene.cluster.all(Node)
    having = Counter(trait for node in nodes for trait in _traits(node))
    onsets: dict[_Trait, list[float]] = {}
    for node in nodes:
        is_alike = trouble is Mode.NODE_DOWN or _pressures(node) == pressures
        if is_alike and node_key(node.name) in failing:
            for trait in _traits(node):
                onsets.setdefault(trait, []).append(failing[node_key(node.name)])
    # A kernel that every node has explains nothing. One message from them all does.
    setting_apart = (trait for trait in onsets if trait.is_message or having[trait] < len(nodes))
    return {trait: sorted(onsets[trait]) for trait in setting_apart if len(onsets[trait]) > _MOST * having[trait]}


def _node_group(scene: AlertIndex, alert: AlertState) -> Trace | None:
    node, trouble = scene.cluster.state(alert.subject, Node), scene.trouble(alert)
    if node is None:
        return None
    groups = scene.shared(_groups_that_fail, trouble, () if trouble is Mode.NODE_DOWN else _pressures(node))
    for trait in _traits(node):
        began = _first_of_several(alert, groups.get(trait, ()), _NODES_OF_A_GROUP)
        if began is not None:
            key = key_of("NodeGroup", "", words.brief(trait.name, _LONGEST_NAME))
            shared = f"the kubelet's message: {alert.detail}" if trait.is_message else trait.description
            why = f"The failing nodes share {shared}"
            return _root(key, "fails with the other nodes of", began, "has several failing nodes", why)
    return None


# A workload that fells the nodes that it lands on.


def _workloads_on(scene: AlertIndex, node: Key) -> set[Key]:
    """DaemonSets apart, which are meant to be on every node of some sort."""
    owners = map(scene.cluster.top_owner, scene.cluster.source_keys(Pod, NODE, node))
    return {owner for owner in owners if kind_of(owner) != "DaemonSet"}


def _workload_on_every_failing_node(scene: AlertIndex) -> tuple[Key, list[float]] | None:
    """With when each of those nodes failed."""
    failing = scene.shared(_failing_nodes, Mode.NODE_PRESSURE) | scene.shared(_failing_nodes, Mode.NODE_DOWN)
    if len(failing) < _NODES_UNDER_A_WORKLOAD:
        return None
    first, *others = sorted(failing)
    suspects = _workloads_on(scene, first)
    for node in others:
        suspects = suspects and suspects & _workloads_on(scene, node)
    healthy = {node.name for node in scene.cluster.all(Node) if node_key(node.name) not in failing}
    suspects = {key for key in suspects if _spares_most(scene, key, healthy)}
    return (suspects.pop(), sorted(failing.values())) if len(suspects) == 1 else None


def _spares_most(scene: AlertIndex, workload: Key, healthy: set[str]) -> bool:
    homes = {pod.node for pod in scene.cluster.owned(workload, Pod)}
    return 2 * len(homes & healthy) < len(healthy)


def _workload(scene: AlertIndex, alert: AlertState) -> Trace | None:
    workload, onsets = scene.shared(_workload_on_every_failing_node) or ("", [])
    began = _first_of_several(alert, onsets, _NODES_UNDER_A_WORKLOAD)
    if began is None:
        return None
    why = "It was on each of several nodes as they failed, and most of the healthy nodes do not run it"
    return _root(workload, "failed under a pod of", began, "seems to bring down the nodes that it runs on", why)


_FACTORS: tuple[tuple[frozenset[Mode], Callable[[AlertIndex, AlertState], Trace | None]], ...] = (
    (_FROM_AN_IMAGE, _image),
    (_ON_A_NODE, _node),
    (frozenset(_NODE_FAILS), _node_group),
    (frozenset(_NODE_FAILS), _workload),
)
