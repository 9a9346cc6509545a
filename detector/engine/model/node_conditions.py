"""Reads the conditions that the network plugin and problem detectors put on a node, by the words of their types.

The kubelet's own conditions have their own rules. A notice, such as `VMEventScheduled`, names no fault and is not read.
"""

from detector.engine.model.transitions.nodes import PRESSURES
from detector.observations.facts import Condition, Node
from detector.observations.health import vocabulary

_OF_THE_KUBELET = ("Ready", *PRESSURES)
_NETWORK = frozenset({"network", "networking"})
# What a part of a machine is when it has stopped working, beyond the words that all controllers use.
_BROKEN = frozenset({"corrupt", "corrupted", "corruption", "deadlock", "down", "hung", "missing", "readonly"})
_BROKEN_IN_TWO_WORDS = ("read only", "has shutdown")
# These tell of something that a node may well work with, such as `FrequentKubeletRestart` or `NTPProblem`.
_UNWELL = frozenset({"degraded", "frequent", "problem", "problems", "throttled"})
_NOTICES = frozenset({"deprecated", "maintenance", "scheduled", "update", "upgrade"})
# `Ready` has the last word on these two. A second check of them is known to be wrong on nodes that work.
_COVERED_BY_READY = frozenset({"kubelet", "runtime"})
_WORKS = ("ready", "healthy", "available", "reachable")


def faults(node: Node) -> list[Condition]:
    """Returns the conditions that tell of a fault: first those that are harmful, and of them the oldest."""
    found = [each for each in node.conditions if each.type not in _OF_THE_KUBELET and _is_a_fault(each)]
    return sorted(found, key=lambda each: (not is_harmful(each), each.since or 0.0, each.type))


def is_harmful(fault: Condition) -> bool:
    """Returns whether the fault says that a part of the node does not work, and not only that it is suspect."""
    said = vocabulary.words(fault.type)
    if _names_a_breakage(fault.type):
        return True
    return _COVERED_BY_READY.isdisjoint(said) and _UNWELL.isdisjoint(said)


def has_no_network(node: Node) -> bool:
    return any(_NETWORK.intersection(vocabulary.words(fault.type)) for fault in faults(node))


def _is_a_fault(condition: Condition) -> bool:
    said = vocabulary.words(condition.type)
    if not said or _NOTICES.intersection(said):
        return False
    if vocabulary.is_bad(vocabulary.predicate(condition.type)):
        return condition.status == "True"
    if said[-1] in _WORKS:
        return condition.status == "False"
    names_a_fault = _names_a_breakage(condition.type) or not _UNWELL.isdisjoint(said)
    return condition.status == "True" and names_a_fault and not vocabulary.is_negated(condition.type)


def _names_a_breakage(type: str) -> bool:
    said = vocabulary.words(type)
    return not _BROKEN.isdisjoint(said) or any(phrase in " ".join(said) for phrase in _BROKEN_IN_TWO_WORDS)
