"""Pods, and what concerns them alone."""

from typing import ClassVar

from detector.observations.facts.core import Condition, Object, Plain, Port, Requirement, Tagged
from detector.observations.facts.templates import PodTemplate

ORDINARY_WAITS = frozenset({"", "ContainerCreating", "PodInitializing"})  # of a container that is merely starting


class Exit(Plain):
    """How a container last ended."""

    container_output: ClassVar[str] = "message"  # the field that is masked as a container's own output

    code: int | None = None
    reason: str = ""
    message: str = ""
    started: float | None = None
    finished: float | None = None


class Container(Plain):
    name: str  # empty where one row of `get pods` stands for all of a pod's containers
    image: str = ""
    state: str | None = None  # "waiting", "running" or "terminated"
    ready: bool | None = None
    restarts: int | None = None
    started: float | None = None
    reason: str = ""  # why it is waiting
    message: str = ""
    exit: Exit | None = None  # the current state if terminated, else the last one
    init: bool = False
    sidecar: bool = False  # an init container that goes on running
    ports: tuple[Port, ...] = ()
    restarts_on_resize: bool = False


class Pod(Object):
    node: str | None = None  # empty while the pod has none
    phase: str | None = None
    ready: bool | None = None
    ready_changed: float | None = None
    scheduled: float | None = None
    containers: tuple[Container, ...] = ()
    reason: str = ""
    message: str = ""
    unscheduled: Condition | None = None  # PodScheduled, while it is false
    disruption: Condition | None = None  # DisruptionTarget, while it is true
    grace: float | None = None
    terminating: bool = False  # set alone where a table shows the state but not the deadline
    priority_class: str = ""
    manifest_hash: str = ""  # static pods only; the kubelet's events carry it in place of the UID
    scheduler: str = ""  # empty for the default one
    gated: bool = False
    pinned_to: str = ""  # the one node that its selector or affinity allows
    claims: tuple[str, ...] = ()
    priority: int = 0
    restart_policy: str = "Always"
    resizing: bool = False  # an in-place resize is pending or under way
    edits: int = 0  # of its spec, as by a resize; counted by Kubernetes 1.34 and later
    # Its own spec. The watcher leaves it out where a workload's template says the same, until a container restarts.
    template: PodTemplate | None = None
    host_network: bool = False
    bypasses_cluster_dns: bool = False  # it asks its node's resolver
    nominated_node: str = ""  # where the scheduler is making room for it, until it has a node
    # While it is unready, its readiness gates that are not true. One that nothing has answered is "Unknown".
    unmet_gates: tuple[Condition, ...] = ()
    eviction_forbidden_by: str = ""  # the name of an annotation that asks autoscalers to let it run to its end
    infeasible_resize: Condition | None = None  # PodResizePending, where its node can never grant the resize

    @property
    def has_ended(self) -> bool:
        return self.phase in ("Succeeded", "Failed")

    @property
    def is_in_flux(self) -> bool:
        """Returns whether it is starting, stopping or failing, so that another state of it will probably follow."""
        return self.terminating or self.phase == "Pending" or (self.phase == "Running" and not self.ready)


class PodDisruptionBudget(Object):
    selector: tuple[Requirement, ...] | None = None  # empty selects every pod, None selects none
    allowed: int | None = None


class LogTail(Tagged):
    """The last lines of a crashed container's log, with credentials masked. `name` is the pod's."""

    container_output: ClassVar[str] = "text"

    name: str
    namespace: str
    container: str
    text: str
    uid: str = ""
    finished: float | None = None  # when that run of the container ended
