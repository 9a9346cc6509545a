"""Why no node takes a pod: the scheduler's own count, put beside what the pod asks for."""

import re
from decimal import Decimal
from typing import NamedTuple

from detector.engine.evaluation.rule import RuleContext
from detector.engine.model.cluster import Cluster
from detector.engine.rules.pods import _pods
from detector.observations.facts import Node, PodTemplate
from detector.observations.quantities import quantity

_INSUFFICIENT = re.compile(r"Insufficient ([\w./-]*\w)")
_SELECTOR = re.compile(r"didn't match (?:Pod's )?node (?:affinity|selector)")
_ALL_CORDONED = re.compile(r"0/(\d+) nodes are available: \1 node\(s\) were unschedulable")
_BINARY_UNITS = (("Gi", 2**30), ("Mi", 2**20))


class _Nodes(NamedTuple):
    """What the cluster's nodes offer. It is empty unless every node is known."""

    largest: dict[str, Decimal]  # the most that one node has of each resource
    labels: list[dict[str, str]]
    usable: list[dict[str, str]]  # the labels of those that are ready and not cordoned


def _nodes(cluster: Cluster) -> _Nodes:
    nodes = cluster.all(Node) if cluster.can_see(Node) else []
    largest: dict[str, Decimal] = {}
    for node in nodes:
        for resource, amount in node.allocatable.items():
            largest[resource] = max(quantity(amount) or Decimal(0), largest.get(resource, Decimal(0)))
    whole = [node for node in nodes if not node.partial]
    usable = (node for node in whole if node.when("Ready") and not node.cordoned)
    return _Nodes(largest, [node.labels or {} for node in whole], [node.labels or {} for node in usable])


class Diagnosis(NamedTuple):
    clause: str = ""
    says_it_all: bool = False  # so the scheduler's count of nodes adds nothing to a summary


def diagnosis(context: RuleContext, message: str) -> Diagnosis:
    """Returns what keeps the pod off the nodes, as far as can be told beyond the scheduler's message."""
    if _ALL_CORDONED.search(message):
        return Diagnosis("every node is cordoned", says_it_all=True)
    template = _pods.template(context)
    if template is None:
        return Diagnosis()
    nodes = context.shared(_nodes)
    if lacking := _lacking_labels(template, nodes):
        return Diagnosis(lacking, says_it_all=True)
    clauses = [_shortage(resource, template, nodes) for resource in dict.fromkeys(_INSUFFICIENT.findall(message))]
    if _SELECTOR.search(message) and template.node_selector:
        clauses.append(f"its node selector is {_pairs(template.node_selector)}")
    return Diagnosis("; ".join(filter(None, clauses)))


def _shortage(resource: str, template: PodTemplate, nodes: _Nodes) -> str:
    wanted = _requested(resource, template)
    if not wanted:
        return ""
    clause = f"it requests {_amount(wanted, resource)} {resource}"
    largest = nodes.largest.get(resource, Decimal(0))
    if not nodes.largest or largest >= wanted:
        return clause
    if not largest:
        return f"{clause}, and no node has any"
    return f"{clause}, and the largest node has {_amount(largest, resource)}"


def _requested(resource: str, template: PodTemplate) -> Decimal:
    """Returns how much of the resource the pod needs.

    Init containers run one at a time, before the others. A limit stands in for a request that is left out.
    """
    together = largest_init = Decimal(0)
    for container in template.containers:
        amount = quantity((container.limits | container.requests).get(resource, "0")) or Decimal(0)
        if container.init and not container.sidecar:
            largest_init = max(largest_init, amount)
        else:
            together += amount
    return max(together, largest_init)


def _amount(amount: Decimal, resource: str) -> str:
    if resource == "cpu" and amount % 1:
        return f"{amount * 1000:.0f}m"
    for unit, size in _BINARY_UNITS:
        if amount >= size:
            return f"{amount / size:.1f}".removesuffix(".0") + unit
    return f"{amount:.0f}"


def _lacking_labels(template: PodTemplate, nodes: _Nodes) -> str:
    wanted = template.node_selector
    if not wanted or not any(nodes.labels) or any(wanted.items() <= labels.items() for labels in nodes.usable):
        return ""
    which = "usable node" if any(wanted.items() <= labels.items() for labels in nodes.labels) else "node"
    return f"no {which} has the {'label' if len(wanted) == 1 else 'labels'} {_pairs(wanted)}"


def _pairs(labels: dict[str, str]) -> str:
    return ",".join(f"{label}={value}" for label, value in sorted(labels.items()))
