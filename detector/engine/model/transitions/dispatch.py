"""Passes a change of state to the function for its kind."""

from collections.abc import Callable
from typing import Any

from detector.engine.base.keys import Key
from detector.engine.model.cluster import Cluster
from detector.engine.model.object_state import ObjectState
from detector.engine.model.transitions import nodes, openshift, pods, workloads
from detector.engine.model.transitions.update import Changed, Update
from detector.observations import facts

_BY_KIND: dict[type, Callable[[Update, Any, Any], None]] = {
    facts.Pod: pods.note,
    facts.Deployment: workloads.note_workload,
    facts.StatefulSet: workloads.note_workload,
    facts.DaemonSet: workloads.note_workload,
    facts.ReplicaSet: workloads.note_revision,
    facts.ControllerRevision: workloads.note_revision,
    facts.Job: workloads.note_job,
    facts.CustomResource: workloads.note_shrinking,
    facts.Node: nodes.note,
    facts.ClusterOperator: openshift.note_operator,
    facts.ClusterVersion: openshift.note_version,
    facts.MachineConfigPool: openshift.note_pool,
}


def note_transition(
    cluster: Cluster, key: Key, known: ObjectState, before: facts.State | None, changed: Changed
) -> None:
    """Notes what the object's change of state tells.

    `known` has its new state already. `before` is None for an object that is seen for the first time.
    """
    after = known.state
    if after is not None and (note_kind := _BY_KIND.get(type(after))):
        note_kind(Update(cluster, key, known, changed), before, after)
