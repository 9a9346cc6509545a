"""Nodes."""

from datetime import datetime

from detector.observations.facts import Node, Taint
from detector.observations.kubernetes.meta import Part, Quantity, Schema, Status, message_of, quantities, seconds

_MACHINE_CONFIG = "machineconfiguration.openshift.io/"


def machine_config_state(annotations: dict[str, str]) -> tuple[bool, str]:
    """Returns whether OpenShift is updating the node, and the error that stops it."""
    state, current, desired, reason = (
        annotations.get(_MACHINE_CONFIG + key, "") for key in ("state", "currentConfig", "desiredConfig", "reason")
    )
    updating = state == "Working" or current != desired
    if state in ("Degraded", "Unreconcilable"):
        return updating, message_of(reason or state)
    return updating, ""


class _Taint(Part, frozen=True):
    key: str = ""
    value: str = ""
    effect: str = ""
    time_added: datetime | None = None

    def taint(self) -> Taint:
        return Taint(self.key, self.effect, seconds(self.time_added), self.value)


class _NodeSpec(Part, frozen=True):
    unschedulable: bool = False
    taints: tuple[_Taint, ...] | None = None


class _NodeInfo(Part, frozen=True):
    kubelet_version: str = ""
    kernel_version: str = ""
    os_image: str = ""
    container_runtime_version: str = ""


class _NodeStatus(Status, frozen=True):
    node_info: _NodeInfo = _NodeInfo()
    allocatable: dict[str, Quantity] | None = None


class NodeSchema(Schema, tag="Node", frozen=True):
    spec: _NodeSpec = _NodeSpec()
    status: _NodeStatus = _NodeStatus()

    def fact(self) -> Node:
        updating, update_error = machine_config_state(self.metadata.annotations or {})
        info = self.status.node_info
        return Node(
            *self.metadata.identity(),
            conditions=self.status.all_conditions(),
            cordoned=self.spec.unschedulable,
            taints=tuple(taint.taint() for taint in self.spec.taints or ()),
            version=info.kubelet_version,
            updating=updating,
            update_error=update_error,
            kernel=info.kernel_version,
            os_image=info.os_image,
            runtime=info.container_runtime_version,
            allocatable=quantities(self.status.allocatable),
            cordoned_by=self.metadata.manager_of("unschedulable") if self.spec.unschedulable else "",
        )
