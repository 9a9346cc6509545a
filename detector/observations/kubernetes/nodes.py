"""Nodes and namespaces."""

from datetime import datetime

from detector.observations.facts import Namespace, Node, Taint
from detector.observations.kubernetes.meta import MESSAGE_LIMIT, Part, Shape, Status, seconds

_MACHINE_CONFIG = "machineconfiguration.openshift.io/"


def machine_config_state(annotations: dict[str, str]) -> tuple[bool, str]:
    """Whether OpenShift is updating the node, and the error that stops it."""
    state, current, desired, reason = (
        annotations.get(_MACHINE_CONFIG + key, "") for key in ("state", "currentConfig", "desiredConfig", "reason")
    )
    failed = state in ("Degraded", "Unreconcilable")
    return state == "Working" or current != desired, (reason or state)[:MESSAGE_LIMIT] if failed else ""


class _Taint(Part, frozen=True):
    key: str = ""
    effect: str = ""
    time_added: datetime | None = None


class _NodeSpec(Part, frozen=True):
    unschedulable: bool = False
    taints: tuple[_Taint, ...] | None = None


class _NodeInfo(Part, frozen=True):
    kubelet_version: str = ""


class _NodeStatus(Status, frozen=True):
    node_info: _NodeInfo = _NodeInfo()


class NodeShape(Shape, tag="Node", frozen=True):
    spec: _NodeSpec = _NodeSpec()
    status: _NodeStatus = _NodeStatus()

    def fact(self) -> Node:
        updating, update_error = machine_config_state(self.metadata.annotations or {})
        return Node(
            *self.metadata.identity(),
            conditions=self.status.all_conditions(),
            cordoned=self.spec.unschedulable,
            taints=tuple(Taint(taint.key, taint.effect, seconds(taint.time_added)) for taint in self.spec.taints or ()),
            version=self.status.node_info.kubelet_version,
            updating=updating,
            update_error=update_error,
        )


class NamespaceShape(Shape, tag="Namespace", frozen=True):
    def fact(self) -> Namespace:
        return Namespace(*self.metadata.identity())
