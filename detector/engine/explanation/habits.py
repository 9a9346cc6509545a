"""Says what has been learned of an object that can change a wait or a cause."""

from collections.abc import Iterator, Sequence

from detector.engine.base import words
from detector.engine.base.keys import Key, node_key, subject_of, title
from detector.engine.explanation.model import Habit
from detector.engine.model.cluster import Cluster
from detector.engine.model.habits import paces
from detector.observations.facts import Node, Pod


def habits_of(cluster: Cluster, key: Key, family: Sequence[Key]) -> Iterator[Habit]:
    workload, habits = cluster.top_owner(key), cluster.habits
    if usual := habits.paces.usual_start(workload):
        text = f"Its pods usually become ready within {words.lasting(usual)}{_so_it_waits(usual)}"
        yield Habit("start", subject_of(workload), text, usual)
    for group in _node_groups(cluster, family):
        if usual := habits.paces.usual_arrival(group):
            who = f"Node group {group}" if group else "The cluster"
            text = f"{who} usually gives a node within {words.lasting(usual)}{_so_it_waits(usual)}"
            yield Habit("node-arrival", subject_of(f"NodeGroup//{group}"), text, usual)
    for subject, writer, field, times in habits.routines.edits_of(workload):
        what = f"{field} of {title(subject)}" if field else title(subject)
        text = (
            f"{writer or 'An unnamed writer'} has changed {what} {times} times with no harm, so that is less suspect."
        )
        yield Habit("routine-edit", subject_of(subject), text)
    for subject, writer in habits.routines.rests_of(workload):
        by = f"by {writer} " if writer else ""
        text = f"{title(subject)} has slept before, so a scaling to zero {by}pages only if something running calls it."
        yield Habit("rest", subject_of(subject), text)
    for service, together, outages in habits.clients.services_of(workload):
        text = (
            f"It probably calls {title(service)}: it failed and recovered with {together} of {outages} outages of that."
        )
        yield Habit("client", subject_of(service), text)


def _so_it_waits(usual: float) -> str:
    return f", so a pod is given at least {words.lasting(paces.allowance(usual))} for that."


def _node_groups(cluster: Cluster, family: Sequence[Key]) -> list[str]:
    """Returns the groups of these nodes, and of those that these pods are on."""
    homes = (node_key(pod.node) for key in family if (pod := cluster.state(key, Pod)) and pod.node)
    return sorted({node.node_group for key in {*family, *homes} if (node := cluster.state(key, Node))})
