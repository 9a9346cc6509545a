"""Says which planned work and churn bear on some objects."""

from collections.abc import Iterable, Iterator, Sequence

from detector.engine.base import words
from detector.engine.base.keys import Key, kind_of, name_of, node_key
from detector.engine.model import occupancy, planned_maintenance
from detector.engine.model.cluster import Cluster
from detector.engine.text import planned_work
from detector.observations.facts import Node


def _nodes_of(cluster: Cluster, keys: Iterable[Key]) -> set[str]:
    """Returns the nodes that these objects are, are on, wait for, or have been driven from."""
    nodes = set()
    for key in keys:
        if kind_of(key) == "Node":
            nodes.add(name_of(key))
        elif record := cluster.objects.get(key):
            nodes.update((cluster.node_of(record), getattr(record.state, "pinned_to", "")))
            related = (signal.related for signal in (record.signals or {}).values())
            nodes.update(name_of(each) for each in related if each.startswith("Node/"))
    return nodes - {""}


def churn(cluster: Cluster, keys: Sequence[Key]) -> Iterator[str]:
    nodes = sorted(_nodes_of(cluster, keys))
    for work in planned_work.bearing_on(cluster, (*keys, *map(node_key, nodes))):
        yield planned_work.as_planned_work(work).text
    for node in nodes:
        if (until := planned_maintenance.quiet_until(cluster, node, cluster.now)) > cluster.now:
            end = words.clock(until, cluster.now)
            yield f"{absence(cluster, node)}: trouble that it causes now would wait until {end}."
    if planned_maintenance.is_upgrading(cluster):
        yield "The cluster is being upgraded, so nodes and operators are given longer."
    if planned_maintenance.install_start(cluster) is not None:
        yield "The cluster is being installed, so operators are given longer."


def absence(cluster: Cluster, name: str) -> str:
    """Says why a node is taken to be away on purpose."""
    node = cluster.state(node_key(name), Node)
    if node is None:
        return f"Node {name} has been removed"
    if node.updating:
        return f"Node {name} is being updated"
    if node.cordoned:
        return f"Node {name} is cordoned"
    if planned_maintenance.is_leaving(cluster, node):
        return f"Node {name} is being removed or shut down"
    if planned_maintenance.is_absent(cluster, name) and occupancy.is_empty(cluster, name):
        return f"Node {name} was emptied before it stopped"
    if planned_maintenance.is_spot(node):
        return f"Node {name} is a spot node"
    return f"Node {name} has just returned from maintenance"
