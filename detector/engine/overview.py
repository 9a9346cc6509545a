"""A cluster at a glance."""

from collections import Counter

from detector.engine.model.cluster import Cluster
from detector.engine.model.transitions.nodes import PRESSURES
from detector.engine.output import Learning, Overview
from detector.observations.facts import ClusterOperator, Node


def overview(
    cluster: Cluster,
    warnings: dict[tuple[str, str], int],
    ignored: dict[str, int],
    rule_errors: dict[str, int],
    learning: Learning,
) -> Overview:
    nodes = {node.name: _node_state(node) for node in cluster.all(Node)}
    version = cluster.version
    return Overview(
        version=(version and version.desired) or cluster.watch_status.server_version,
        objects=cluster.graph.counts(),
        nodes=dict(Counter(nodes.values())),
        troubled_nodes={name: state for name, state in nodes.items() if state != "Ready"},
        operators={each.name: _operator_state(each) for each in cluster.all(ClusterOperator)},
        warnings=warnings,
        ignored=ignored,
        rule_errors=rule_errors,
        learning=learning,
    )


def _node_state(node: Node) -> str:
    if not node.when("Ready"):
        return "NotReady"
    if any(map(node.when, PRESSURES)):
        return "Pressure"
    return "Cordoned" if node.cordoned else "Ready"


def _operator_state(operator: ClusterOperator) -> str:
    if operator.when("Available", "False"):
        return "Unavailable"
    return next((state for state in ("Degraded", "Progressing", "Available") if operator.when(state)), "Unknown")
