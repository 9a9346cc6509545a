"""Why no node takes a pod: the scheduler's own count, put beside what the pod asks for."""

import re
from collections.abc import Sequence
from decimal import Decimal

from detector.observations.facts import Node, PodTemplate
from detector.observations.quantities import quantity

_INSUFFICIENT = re.compile(r"Insufficient ([\w./-]*\w)")
_SELECTOR = re.compile(r"didn't match (?:Pod's )?node (?:affinity|selector)")
_ALL_CORDONED = re.compile(r"0/(\d+) nodes are available: \1 node\(s\) were unschedulable")
_BINARY_UNITS = (("Gi", 2**30), ("Mi", 2**20))


def diagnosis(message: str, template: PodTemplate | None, nodes: Sequence[Node]) -> str:
    """A clause to follow the scheduler's message, or nothing. `nodes` are all of them, or none if they are unknown."""
    if _ALL_CORDONED.search(message):
        return "every node is cordoned"
    if template is None:
        return ""
    clauses = [_shortage(resource, template, nodes) for resource in dict.fromkeys(_INSUFFICIENT.findall(message))]
    if _SELECTOR.search(message):
        clauses.append(_selection(template, nodes))
    return "; ".join(filter(None, clauses))


def _shortage(resource: str, template: PodTemplate, nodes: Sequence[Node]) -> str:
    wanted = _requested(resource, template)
    if not wanted:
        return ""
    clause = f"it requests {_amount(wanted, resource)} of {resource}"
    sizes = [quantity(node.allocatable.get(resource, "0")) or 0 for node in nodes if node.allocatable]
    if not sizes or max(sizes) >= wanted:
        return clause
    if not max(sizes):
        return f"{clause}, and no node has any"
    return f"{clause}, and the largest node has {_amount(Decimal(max(sizes)), resource)}"


def _requested(resource: str, template: PodTemplate) -> Decimal:
    """Init containers run one at a time, before the others. A limit stands in for a request that is left out."""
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


def _selection(template: PodTemplate, nodes: Sequence[Node]) -> str:
    wanted = template.node_selector
    if not wanted:
        return ""
    clause = "its node selector is " + ",".join(f"{label}={value}" for label, value in sorted(wanted.items()))
    labelled = [node.labels for node in nodes if node.labels and not node.partial]
    if labelled and not any(wanted.items() <= labels.items() for labels in labelled):
        return f"{clause}, which no node matches"
    return clause
