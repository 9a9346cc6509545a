"""The second step in finding a cause: what an alert that has no other root shares with others that fail."""

import re
from collections import Counter
from collections.abc import Callable, Iterator

from detector.config.values import HOUR
from detector.engine import words
from detector.engine.alerts.life_cycle import AlertState, Cause
from detector.engine.cluster import planned_maintenance
from detector.engine.cluster.change_log import ChangeType
from detector.engine.graph import effects
from detector.engine.graph.relation import LONG_AGO
from detector.engine.graph.relations import IMAGE, NODE, OWNER
from detector.engine.incidents.scene import Scene
from detector.engine.incidents.timing import NOTICING
from detector.engine.incidents.trace import Trace
from detector.engine.keys import Key, key_of, kind_of, name_of, node_key
from detector.engine.troubles import Trouble as T
from detector.observations.facts import Node, Pod

_WORKLOADS_ON_A_NODE = 3  # two unrelated failures share a node by chance, in a small cluster
_WORKLOADS_ON_AN_IMAGE = 2
_TOOK_IMAGE = HOUR  # before the trouble began; a rollout can be that slow
_NODES_OF_A_WHOLE_GROUP = 2
_NODES_OF_MOST_OF_A_GROUP, _MOST = 3, 2 / 3  # a bad kernel fells its nodes one by one
_NODES_UNDER_A_WORKLOAD = 3  # when two die, many a workload is on both

_ON_A_NODE = effects.POD_FAILS - {T.PODS_REFUSED, T.UNSCHEDULABLE}
_FROM_AN_IMAGE = effects.UNWELL | {T.NO_IMAGE, T.CANNOT_START}
_NODE_FAILS = (T.NODE_DOWN, T.NODE_PRESSURE)


def common_factor(scene: Scene, alert: AlertState) -> Trace | None:
    trouble = scene.trouble(alert)
    for troubles, factor in _FACTORS:
        if trouble in troubles and (trace := factor(scene, alert)):
            return trace
    return None


def _root(key: Key, phrase: str, began: float, what: str, why: str) -> Trace:
    return Trace((), Cause(key, began, what=what, why=why)).after(key, phrase)


def _is_of_one_outage(alert: AlertState, began: float) -> bool:
    return abs(alert.began - began) < LONG_AGO


# A node, though it is Ready.


def _node(scene: Scene, alert: AlertState) -> Trace | None:
    if len(alert.nodes) != 1:
        return None
    (node,) = alert.nodes
    failing = scene.shared(_failing_only_on, node)
    began = [began for began in failing.values() if _is_of_one_outage(alert, began)]
    if alert.subject not in failing or len(began) < _WORKLOADS_ON_A_NODE:
        return None
    why = "Their pods of the same revision are well on other nodes"
    return _root(node_key(node), "fails only on", min(began), "is where several workloads fail", why)


def _failing_only_on(scene: Scene, node: str) -> dict[Key, float]:
    """The workloads that fail there and are well elsewhere, each with when it began to."""
    alerts = [each for each in scene.alerts_only_on(node) if scene.trouble(each) in _ON_A_NODE]
    if len(alerts) < _WORKLOADS_ON_A_NODE:
        return {}
    oldest_last = sorted(alerts, key=lambda each: -each.began)
    return {each.subject: each.began for each in oldest_last if _is_well_elsewhere(scene, each, node)}


def _is_well_elsewhere(scene: Scene, alert: AlertState, node: str) -> bool:
    """Old pods that still serve prove nothing about a new revision, so only pods of the same owner count."""
    owner = scene.cluster.owner(alert.objects[0])
    peers = scene.cluster.sources(Pod, OWNER, owner) if owner else []
    return any(pod.ready and pod.node != node for pod in peers)


# An image.


def _image(scene: Scene, alert: AlertState) -> Trace | None:
    for image in alert.images:
        if _has_just_taken(scene, alert, image) and (began := scene.shared(_first_failure_on, image)) is not None:
            why = "They began to fail after taking it, and most of its users fail"
            return _root(image, "has just taken", began, "breaks the workloads that run it", why)
    return None


def _has_just_taken(scene: Scene, alert: AlertState, image: Key) -> bool:
    for row in scene.cluster.change_log.of(alert.subject):
        if alert.began - _TOOK_IMAGE <= row.time <= alert.began + NOTICING:
            if row.type == ChangeType.CREATED or row.new == name_of(image):
                return True
    return False


def _first_failure_on(scene: Scene, image: Key) -> float | None:
    """None unless enough workloads fail after taking the image."""
    users = [key for kind in IMAGE.sources for key in scene.cluster.source_keys(kind, IMAGE, image)]
    failing: dict[Key, float] = {}
    for alert in scene.alerts_running(image):
        if scene.trouble(alert) in _FROM_AN_IMAGE and _has_just_taken(scene, alert, image):
            failing[alert.subject] = min(alert.began, failing.get(alert.subject, alert.began))
    if len(failing) < _WORKLOADS_ON_AN_IMAGE or 2 * len(failing) <= len(users):
        return None
    return min(failing.values())


# What failing nodes share.


def _traits(node: Node) -> Iterator[tuple[str, str, str]]:
    """Each as its name for the group, what is shared, and its value. The narrowest come first."""
    if (ready := node.when("Ready", "False")) and ready.message:  # "Unknown" has one message for every cause
        message = re.sub(r"\d+", "N", ready.message.replace(node.name, "NODE"))
        yield ready.reason or "not-ready", "the kubelet's message", message
    named = {"node group": node.node_group, "image": node.os_image, "kernel": node.kernel, "kubelet": node.version}
    for trait, value in named.items():
        if value:
            yield value, f"the {trait}", value


def _failing_nodes(scene: Scene, trouble: T) -> dict[str, float]:
    """By name, with when each began to. One that is meant to be away does not count."""
    failing: dict[str, float] = {}
    for alert in scene.alerts_with(trouble):
        node = scene.cluster.state(alert.subject, Node)
        if node is not None and not planned_maintenance.is_leaving(scene.cluster, node):
            failing[node.name] = min(alert.began, failing.get(node.name, alert.began))
    return failing


def _groups_that_fail(scene: Scene, trouble: T) -> dict[tuple[str, str, str], float]:
    """The traits that failing nodes have and healthy ones lack, each with when its first node failed."""
    failing = scene.shared(_failing_nodes, trouble)
    if len(failing) < _NODES_OF_A_WHOLE_GROUP:
        return {}
    nodes = scene.cluster.all(Node)
    having = Counter(trait for node in nodes for trait in _traits(node))
    onsets: dict[tuple[str, str, str], list[float]] = {}
    for node in nodes:
        for trait in _traits(node) if node.name in failing else ():
            onsets.setdefault(trait, []).append(failing[node.name])
    return {
        trait: min(times)
        for trait, times in onsets.items()
        if _is_telling(len(times), having[trait]) and _sets_apart(trait, having[trait], len(nodes))
    }


def _is_telling(failing: int, having: int) -> bool:
    if failing == having:
        return failing >= _NODES_OF_A_WHOLE_GROUP
    return failing >= _NODES_OF_MOST_OF_A_GROUP and failing > _MOST * having


def _sets_apart(trait: tuple[str, str, str], having: int, nodes: int) -> bool:
    """A kernel that every node has explains nothing. One message from them all does."""
    return having < nodes or trait[0] != trait[2]


def _node_group(scene: Scene, alert: AlertState) -> Trace | None:
    node = scene.cluster.state(alert.subject, Node)
    groups = scene.shared(_groups_that_fail, scene.trouble(alert))
    for trait in _traits(node) if node and groups else ():
        if trait in groups and _is_of_one_outage(alert, groups[trait]):
            name, shared, value = trait
            why = f"The failing nodes share {shared}" + (f" {value}" if name == value else f": {alert.detail}")
            key = key_of("NodeGroup", "", words.brief(name, 100))
            return _root(key, "fails with the other nodes of", groups[trait], "has several failing nodes", why)
    return None


# A workload that fells the nodes that it lands on.


def _workloads_on(scene: Scene, node: str) -> set[Key]:
    pods = scene.cluster.source_keys(Pod, NODE, node_key(node))
    return {owner for owner in map(scene.cluster.top_owner, pods) if kind_of(owner) not in ("DaemonSet", "Pod")}


def _workload_on_every_failing_node(scene: Scene) -> tuple[Key, float] | None:
    failing = {name: began for trouble in _NODE_FAILS for name, began in scene.shared(_failing_nodes, trouble).items()}
    if len(failing) < _NODES_UNDER_A_WORKLOAD:
        return None
    on_all: set[Key] | None = None
    for node in sorted(failing):
        on_all = _workloads_on(scene, node) if on_all is None else on_all & _workloads_on(scene, node)
        if not on_all:
            return None
    healthy = [node.name for node in scene.cluster.all(Node) if node.name not in failing]
    suspects = [key for key in sorted(on_all or ()) if _spares_most(scene, key, healthy)]
    return (suspects[0], min(failing.values())) if len(suspects) == 1 else None


def _spares_most(scene: Scene, workload: Key, healthy: list[str]) -> bool:
    homes = {pod.node for pod in scene.cluster.owned(workload, Pod)}
    return 2 * len(homes.intersection(healthy)) < len(healthy)


def _workload(scene: Scene, alert: AlertState) -> Trace | None:
    found = scene.shared(_workload_on_every_failing_node)
    if found is None or not _is_of_one_outage(alert, found[1]):
        return None
    why = "It was on each of several nodes as they failed, and most of the healthy nodes do not run it"
    return _root(found[0], "failed under a pod of", found[1], "seems to bring down the nodes that it runs on", why)


_FACTORS: tuple[tuple[frozenset[T], Callable[[Scene, AlertState], Trace | None]], ...] = (
    (_FROM_AN_IMAGE, _image),
    (_ON_A_NODE, _node),
    (frozenset(_NODE_FAILS), _node_group),
    (frozenset(_NODE_FAILS), _workload),
)
