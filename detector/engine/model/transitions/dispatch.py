"""Names the function that notes what a change of state tells, for each kind that has one."""

from collections.abc import Callable
from typing import Any

from detector.engine.model.transitions import nodes, openshift, pods, workloads
from detector.engine.model.transitions.update import Update
from detector.observations import facts

# Each is given the state before, which is None for an object that is seen for the first time, and the state after.
TRANSITIONS: dict[type, Callable[[Update, Any, Any], None]] = {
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
