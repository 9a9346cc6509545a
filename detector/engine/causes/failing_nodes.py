"""Finds the nodes that fail together, and what they have in common, if anything."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from detector.config.values import MINUTE
from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base import words
from detector.engine.base.failure_modes import FailureMode as Mode
from detector.engine.base.keys import Key, key_of, kind_of, node_key
from detector.engine.causes.diagnosis import Basis, Cause, Diagnosis, Trait, TraitType
from detector.engine.causes.timing import AT_ONCE, TOGETHER
from detector.engine.model import node_conditions
from detector.engine.model.relations import NODE
from detector.engine.model.signal_names import SignalName
from detector.engine.model.transitions.nodes import PRESSURES
from detector.observations.facts import Node, Pod

_NODES_OF_A_WAVE = 3  # two nodes that share nothing may fail together by chance
_NODES_OF_A_GROUP = 2
_NODES_UNDER_A_WORKLOAD = 3  # when two die, many a workload is on both
_ONE_BY_ONE = 30 * MINUTE  # the longest pause between nodes that keep failing
_MOST = 2 / 3  # of the nodes that share a trait, and not all of them: a bad kernel takes its nodes down one by one
_LONGEST_NAME = 100
_ZONE = "topology.kubernetes.io/zone"


class _Failure(NamedTuple):
    began: float
    key: Key
    node: Node | None  # None if it is known from events alone


class _Way(NamedTuple):
    """How a node fails."""

    mode: Mode
    pressures: tuple[str, ...]  # or, of a node that is impaired, the condition that says so


class _Wave(NamedTuple):
    """Nodes that have failed in one way, each soon after another."""

    began: float
    traits: list[Trait]  # that all of them have


def shared_by_nodes(index: AlertIndex, alert: AlertState) -> Diagnosis | None:
    """Returns the root that a failing node has in common with others. That of a wave is the same for all its nodes."""
    if _is_meant_to_be_away(alert):
        return None
    node = index.cluster.state(alert.subject, Node)
    way = _way_of(index.failure_mode(alert), node)
    wave = index.shared(_waves, way).get(alert.subject)
    for trait in wave.traits if wave else _traits_of(node):
        onsets = index.shared(_onsets_if_most_fail, way, trait)
        began = wave.began if wave and onsets else first_of_several(alert, onsets, _NODES_OF_A_GROUP)
        if began is not None and node is not None:
            return _group_of(index, way, node, trait, began)
    if diagnosis := _workload(index, alert):
        return diagnosis
    if wave is None:
        return None
    for trait in wave.traits:
        if trait.type is TraitType.ZONE and node is not None and index.shared(_sets_apart, trait):
            return _group_of(index, way, node, trait, wave.began)
    key = key_of("NodeGroup", "", "-".join(way.pressures) or "not-ready")
    return Diagnosis.at(key, "fails with the other nodes of", Cause(key, wave.began, basis=Basis.MANY_NODES))


def first_of_several(alert: AlertState, onsets: Sequence[float], enough: int) -> float | None:
    """Returns when the first failed, if enough did so near the alert's own onset.

    What fails hours apart is new trouble. `onsets` are in order, and the alert's is among them.
    """
    first, end = bisect_left(onsets, alert.began - TOGETHER), bisect_right(onsets, alert.began + TOGETHER)
    return onsets[first] if end - first >= enough else None


def _group_of(index: AlertIndex, way: _Way, node: Node, trait: Trait, began: float) -> Diagnosis:
    differences = index.shared(_differences, way, trait)
    name, ready = trait.value, node.condition("Ready")
    if trait.type is TraitType.MESSAGE and ready is not None:
        name, trait = ready.reason or "not-ready", Trait(trait.type, ready.message)
    key = key_of("Zone" if trait.type is TraitType.ZONE else "NodeGroup", "", words.brief(name, _LONGEST_NAME))
    cause = Cause(key, began, basis=Basis.SHARED_TRAIT, trait=trait, differences=differences)
    return Diagnosis.at(key, "fails with the other nodes of", cause)


# Which nodes fail, and when.


def _is_meant_to_be_away(alert: AlertState) -> bool:
    return alert.hint or alert.is_excused


def _way_of(mode: Mode, node: Node | None) -> _Way:
    if node and mode is Mode.NODE_IMPAIRED:
        return _Way(mode, tuple(fault.type for fault in node_conditions.faults(node)[:1]))
    return _Way(mode, tuple(filter(node.when, PRESSURES)) if node and mode is Mode.NODE_PRESSURE else ())


def _failures(index: AlertIndex, mode: Mode) -> list[_Failure]:
    """Returns the nodes that fail, the earliest first. One that is meant to be away does not count."""
    onsets = sorted(
        (alert.began, alert.subject) for alert in index.alerts_with(mode) if not _is_meant_to_be_away(alert)
    )
    failures: dict[Key, _Failure] = {}
    for began, key in onsets:
        if key not in failures and key.startswith("Node/"):
            failures[key] = _Failure(began, key, index.cluster.state(key, Node))
    return list(failures.values())


def _failures_in(index: AlertIndex, way: _Way) -> list[_Failure]:
    failures = index.shared(_failures, way.mode)
    if way.mode is Mode.NODE_DOWN:
        return failures
    return [each for each in failures if _way_of(way.mode, each.node) == way]


def _waves(index: AlertIndex, way: _Way) -> dict[Key, _Wave]:
    """Returns the wave of each node that is in one.

    Nodes that fail at once are a wave of their own, so that an earlier loss does not hide what they share.
    """
    waves: dict[Key, _Wave] = {}
    latest, latest_ended = None, 0.0
    stragglers: list[_Failure] = []
    for burst in _runs(index.shared(_failures_in, way), AT_ONCE):
        if len(burst) >= _NODES_OF_A_WAVE:
            latest = _wave_of(index, burst)
        elif latest is None or burst[0].began > latest_ended + _ONE_BY_ONE or not _fits(index, burst, latest):
            stragglers += burst
            continue
        latest_ended = burst[-1].began
        waves |= dict.fromkeys((each.key for each in burst), latest)
    for run in _runs(stragglers, _ONE_BY_ONE):
        if len(run) >= _NODES_OF_A_WAVE:
            waves |= dict.fromkeys((each.key for each in run), _wave_of(index, run))
    return waves


def _runs(failures: Sequence[_Failure], longest_pause: float) -> Iterator[Sequence[_Failure]]:
    start = 0
    for end in range(1, len(failures) + 1):
        if end == len(failures) or failures[end].began - failures[end - 1].began > longest_pause:
            yield failures[start:end]
            start = end


def _wave_of(index: AlertIndex, failures: Sequence[_Failure]) -> _Wave:
    """Returns the wave. Nodes that are back count too, or the last few to recover would seem to share a cause."""
    began, nodes = failures[0].began, [each.node for each in failures]
    traits = [trait for trait in _traits_of(nodes[0]) if _all_have(nodes, trait)]
    failing = {node.name for node in nodes if node}
    others = (node for node in index.shared(_all_nodes) if node.name not in failing) if traits else ()
    back = [node for node in others if _has_recovered(index, node, began)]
    return _Wave(began, [trait for trait in traits if trait.type is TraitType.MESSAGE or _all_have(back, trait)])


def _has_recovered(index: AlertIndex, node: Node, since: float) -> bool:
    """Whether the node has become Ready since then, and is neither new nor back from a planned absence."""
    ready = node.when("Ready")
    if ready is None or (ready.since or 0.0) <= since or (node.created or 0.0) > since - AT_ONCE:
        return False
    return index.cluster.objects.rows[node_key(node.name)].last(SignalName.RETURNED) < since


def _fits(index: AlertIndex, failures: Sequence[_Failure], wave: _Wave) -> bool:
    nodes = [each.node for each in failures]
    return all(_all_have(nodes, trait) for trait in wave.traits if index.shared(_sets_apart, trait))


# What they share.


def _message(node: Node) -> str:
    ready = node.when("Ready", "False")  # "Unknown" has one message for every cause
    return re.sub(r"\d+", "N", ready.message.replace(node.name, "NODE")) if ready else ""


# The most telling first.
_TRAITS: dict[TraitType, Callable[[Node], str]] = {
    TraitType.MESSAGE: _message,
    TraitType.ZONE: lambda node: node.labels.get(_ZONE, "") if node.labels else "",
    TraitType.NODE_GROUP: lambda node: node.node_group,
    TraitType.IMAGE: lambda node: node.os_image,
    TraitType.KERNEL: lambda node: node.kernel,
    TraitType.KUBELET: lambda node: node.version,
}


_SOFTWARE = (TraitType.IMAGE, TraitType.KERNEL, TraitType.KUBELET)


def _traits_of(node: Node | None) -> list[Trait]:
    return [Trait(type, value) for type, read in _TRAITS.items() if node and (value := read(node))]


def _all_have(nodes: Sequence[Node | None], trait: Trait) -> bool:
    read = _TRAITS[trait.type]
    return all(node is not None and read(node) == trait.value for node in nodes)


def _all_nodes(index: AlertIndex) -> list[Node]:
    return index.cluster.all(Node)


def _names_with(index: AlertIndex, trait: Trait) -> set[str]:
    read = _TRAITS[trait.type]
    return {node.name for node in index.shared(_all_nodes) if read(node) == trait.value}


def _sets_apart(index: AlertIndex, trait: Trait) -> bool:
    """Whether the trait can explain anything. A kernel that every node has cannot; one message from them all can."""
    return trait.type is TraitType.MESSAGE or len(index.shared(_names_with, trait)) < len(index.shared(_all_nodes))


def _differences(index: AlertIndex, way: _Way, shared: Trait) -> tuple[Trait, ...]:
    """Returns the software that the failing nodes with this trait all have, and that no healthy node has."""
    failures, having = index.shared(_failures_in, way), index.shared(_names_with, shared)
    failing = [each.node for each in failures if each.node and each.node.name in having]
    troubled = {each.node.name for each in failures if each.node}
    if not failing or len(troubled) == len(index.shared(_all_nodes)):
        return ()
    common = (each for each in _traits_of(failing[0]) if each.type in _SOFTWARE and _all_have(failing, each))
    return tuple(each for each in common if each != shared and index.shared(_names_with, each) <= troubled)


def _onsets_if_most_fail(index: AlertIndex, way: _Way, trait: Trait) -> list[float]:
    """Returns when the nodes with this trait failed, or nothing unless most of them have."""
    having = index.shared(_names_with, trait)
    onsets = [each.began for each in index.shared(_failures_in, way) if each.node and each.node.name in having]
    return onsets if len(onsets) > _MOST * len(having) and _sets_apart(index, trait) else []


# A workload that runs on every failing node and on few healthy ones.


def _workload(index: AlertIndex, alert: AlertState) -> Diagnosis | None:
    workload, onsets = index.shared(_workload_on_every_failing_node) or ("", [])
    began = first_of_several(alert, onsets, _NODES_UNDER_A_WORKLOAD)
    if began is None:
        return None
    return Diagnosis.at(workload, "failed under a pod of", Cause(workload, began, basis=Basis.SHARED_WORKLOAD))


def _workload_on_every_failing_node(index: AlertIndex) -> tuple[Key, list[float]] | None:
    """Returns the one workload that runs on every failing node and on few healthy ones, and when each node failed."""
    failures = (*index.shared(_failures, Mode.NODE_PRESSURE), *index.shared(_failures, Mode.NODE_DOWN))
    failing = {each.key: each.began for each in failures if each.node}
    if len(failing) < _NODES_UNDER_A_WORKLOAD:
        return None
    first, *others = failing
    suspects = _workloads_on(index, first)
    for node in others:
        if not suspects:
            return None
        suspects &= _workloads_on(index, node)
    healthy = {node.name for node in index.shared(_all_nodes) if node_key(node.name) not in failing}
    suspects = {key for key in suspects if _spares_most(index, key, healthy)}
    return (suspects.pop(), sorted(failing.values())) if len(suspects) == 1 else None


def _workloads_on(index: AlertIndex, node: Key) -> set[Key]:
    """Returns the workloads on a node, apart from DaemonSets, which are meant to be on every node of some sort."""
    owners = map(index.cluster.top_owner, index.cluster.source_keys(Pod, NODE, node))
    return {owner for owner in owners if kind_of(owner) != "DaemonSet"}


def _spares_most(index: AlertIndex, workload: Key, healthy: set[str]) -> bool:
    homes = {pod.node for pod in index.cluster.owned(workload, Pod)}
    return 2 * len(homes & healthy) < len(healthy)
