"""Pods and their disruption budgets."""

from datetime import datetime
from typing import Any

import msgspec

from detector.observations.facts import Condition, Container, Exit, Pod, PodDisruptionBudget
from detector.observations.kubernetes.lenient import convert
from detector.observations.kubernetes.meta import (
    NAME_LIMIT,
    BriefSchema,
    ConditionPart,
    Metadata,
    NodeSelector,
    Part,
    Schema,
    Selector,
    Status,
    count,
    message_of,
    seconds,
)
from detector.observations.kubernetes.templates import IMAGE_LIMIT, BriefSpecPart, SpecPart, workload_of
from detector.observations.masking import RUNTIME_FAILURES, last_lines

_TERMINATION_LINES = 20  # under FallbackToLogsOnError the message is the end of the log
_OWNERS_WITH_TEMPLATES = frozenset({"ReplicaSet", "StatefulSet", "DaemonSet", "Job"})
_RESIZE_CONDITIONS = ("PodResizePending", "PodResizeInProgress")
_MOST_GATES = 16  # a load balancer's controller adds one for each target group
# Endings of the annotations by which a pod asks not to be evicted, whoever's prefix they have.
_FORBIDS_EVICTION = ("do-not-disrupt", "do-not-evict")
_ALLOWS_EVICTION = "safe-to-evict"


class _Phase(Part, frozen=True):
    """A container's `waiting`, `running` or `terminated`."""

    reason: str = ""
    message: str = ""
    exit_code: int | None = None
    started_at: datetime | None = None
    finished_at: datetime | None = None


class _ContainerState(Part, frozen=True):
    waiting: _Phase | None = None
    running: _Phase | None = None
    terminated: _Phase | None = None


class _ContainerStatus(Part, frozen=True):
    name: str = ""
    image: str = ""
    ready: bool | None = None
    restart_count: int | None = None
    state: _ContainerState = _ContainerState()
    last_state: _ContainerState = _ContainerState()

    def container(self, init: bool) -> Container:
        state, restarts = self.state, count(self.restart_count)
        container = Container(self.name[:NAME_LIMIT], self.image[:IMAGE_LIMIT], None, self.ready, restarts, init=init)
        if state.running is not None:
            container.state, container.started = "running", seconds(state.running.started_at)
        elif state.waiting is not None:
            container.state, container.reason = "waiting", state.waiting.reason[:NAME_LIMIT]
            container.message = message_of(state.waiting.message)
        elif state.terminated is not None:
            container.state = "terminated"
        if end := state.terminated or self.last_state.terminated:
            message = message_of(end.message) if end.reason in RUNTIME_FAILURES else ""
            started, finished = seconds(end.started_at), seconds(end.finished_at)
            container.exit = Exit(end.exit_code, end.reason[:NAME_LIMIT], message, started, finished)
        return container


class _PodStatus(Status, frozen=True):
    phase: str | None = None
    reason: str = ""
    message: str = ""
    resize: str = ""  # before Kubernetes 1.33
    nominated_node_name: str = ""
    init_container_statuses: tuple[_ContainerStatus, ...] | None = None
    container_statuses: tuple[_ContainerStatus, ...] | None = None


class BriefPodSchema(BriefSchema, tag="Pod", frozen=True):
    """A pod without its template, which takes far less time and memory."""

    spec: BriefSpecPart | None = None
    status: _PodStatus = _PodStatus()

    def fact(self) -> Pod:
        metadata = self.metadata
        pod = Pod(*metadata.identity())
        self._add_status(pod)
        if pod.deleting is not None:
            pod.terminating, pod.grace = True, count(metadata.deletion_grace_period_seconds)
        if metadata.annotations:
            pod.manifest_hash = metadata.annotation("kubernetes.io/config.mirror")[:NAME_LIMIT]
            pod.eviction_forbidden_by = eviction_forbidden_by(metadata.annotations)
        if metadata.generation and pod.deleting is None:  # a deletion raises the generation too
            pod.edits = count(metadata.generation - 1) or 0
        if self.spec is not None:
            _add_spec(pod, self.spec)
            if self.spec.readiness_gates and not pod.ready:
                pod.unmet_gates = self._unmet_gates(self.spec)
        if not pod.node:
            pod.nominated_node = self.status.nominated_node_name[:NAME_LIMIT]
        return pod

    def _unmet_gates(self, spec: BriefSpecPart) -> tuple[Condition, ...]:
        answers = {part.type: part for part in self.status.conditions or ()}
        types = [gate.condition_type for gate in spec.readiness_gates or ()]
        gates = [answers.get(type) or ConditionPart(type) for type in types]
        return tuple([gate.condition() for gate in gates if gate.status != "True"][:_MOST_GATES])

    def _add_status(self, pod: Pod) -> None:
        status = self.status
        pod.phase = status.phase
        containers = [part.container(False) for part in status.container_statuses or ()]
        if status.init_container_statuses:
            containers[:0] = [part.container(True) for part in status.init_container_statuses]
        pod.containers = tuple(containers)
        pod.resizing = bool(status.resize)
        if status.resize == "Infeasible":
            pod.infeasible_resize = Condition("PodResizePending", "True", reason="Infeasible")
        for part in status.conditions or ():
            if part.type == "Ready":
                pod.ready, pod.ready_changed = part.status == "True", seconds(part.last_transition_time)
            elif part.type == "PodScheduled":
                if part.status == "True":
                    pod.scheduled = seconds(part.last_transition_time)
                else:
                    pod.unscheduled = part.condition()
            elif part.type == "DisruptionTarget" and part.status == "True":
                pod.disruption = part.condition()
            elif part.type in _RESIZE_CONDITIONS and part.status == "True":
                pod.resizing = True
                if part.reason == "Infeasible":
                    pod.infeasible_resize = part.condition()
        if status.reason or status.message:
            pod.reason, pod.message = status.reason[:NAME_LIMIT], message_of(status.message)


class PodSchema(BriefPodSchema, tag="Pod", frozen=True):
    metadata: Metadata = Metadata()
    spec: SpecPart | None = None

    def fact(self) -> Pod:
        pod = super().fact()
        if pod.owner is not None:
            pod.writer = None  # always its controller
        if self.spec is not None and self.spec.containers:
            pod.template = self.spec.template(workload_of(self.metadata))
        return pod


def eviction_forbidden_by(annotations: dict[str, str]) -> str:
    """Returns the name of the annotation that asks for a pod not to be evicted, or "" if there is none."""
    for name, value in annotations.items():
        if name.endswith(_FORBIDS_EVICTION) and value.lower() != "false":
            return name[:NAME_LIMIT]
        if name.endswith(_ALLOWS_EVICTION) and value.lower() == "false":
            return name[:NAME_LIMIT]
    return ""


def needs_own_template(pod: Pod) -> bool:
    """Returns whether a pod's fact should carry its own spec.

    A template for each of 150,000 pods would double the memory, and most are their owner's over again.
    """
    if pod.owner is None or pod.owner.group or pod.owner.kind not in _OWNERS_WITH_TEMPLATES:
        return True
    return any(container.restarts for container in pod.containers)


def add_termination_messages(pod: Pod, content: dict[str, Any]) -> None:
    """Adds to a pod what each container wrote as it last failed."""
    status = convert(content, BriefPodSchema).status
    parts = (*(status.init_container_statuses or ()), *(status.container_statuses or ()))
    for container, part in zip(pod.containers, parts, strict=False):
        end = part.state.terminated or part.last_state.terminated
        if container.exit and end and end.exit_code and not container.exit.message:
            container.exit.message = last_lines(end.message, _TERMINATION_LINES)


def _add_spec(pod: Pod, spec: BriefSpecPart) -> None:
    pod.node, pod.priority_class = spec.node_name[:NAME_LIMIT], spec.priority_class_name[:NAME_LIMIT]
    pod.priority, pod.host_network = spec.priority or 0, spec.host_network
    # On the host's network, ClusterFirst falls back to Default.
    falls_back = spec.host_network and spec.dns_policy in ("", "ClusterFirst")
    pod.bypasses_cluster_dns = falls_back or spec.dns_policy == "Default"
    if spec.restart_policy != "Always":
        pod.restart_policy = spec.restart_policy
    for volume in spec.volumes or ():
        if volume.persistent_volume_claim is not None:
            pod.claims += (volume.persistent_volume_claim.claim_name[:NAME_LIMIT],)
        elif volume.ephemeral is not None:
            pod.claims += (f"{pod.name}-{volume.name}"[:NAME_LIMIT],)
    if not spec.node_name:
        pod.gated, pod.pinned_to = bool(spec.scheduling_gates), _only_node(spec)
        pod.scheduler = "" if spec.scheduler_name == "default-scheduler" else spec.scheduler_name[:NAME_LIMIT]
    if pod.containers:
        _add_container_specs(pod, spec)


def _add_container_specs(pod: Pod, spec: BriefSpecPart) -> None:
    parts = {part.name: part for part in (*(spec.init_containers or ()), *(spec.containers or ()))}
    for container in pod.containers:
        part = parts.get(container.name)
        if part is None:
            continue
        container.sidecar = container.init and part.restart_policy == "Always"
        if part.ports:
            container.ports = part.all_ports()
        if part.resize_policy:
            container.restarts_on_resize = any(each.restart_policy == "RestartContainer" for each in part.resize_policy)


def _only_node(spec: BriefSpecPart) -> str:
    if spec.node_selector and (node := spec.node_selector.get("kubernetes.io/hostname")):
        return node[:NAME_LIMIT]
    if not spec.affinity:
        return ""
    try:
        required = spec.affinity["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
        return msgspec.convert(required, NodeSelector).only_node()
    except (LookupError, TypeError, msgspec.ValidationError):
        return ""


class _BudgetSpec(Part, frozen=True):
    selector: Selector | None = None


class _BudgetStatus(Part, frozen=True):
    disruptions_allowed: int | None = None


class BudgetSchema(Schema, tag="PodDisruptionBudget", frozen=True):
    spec: _BudgetSpec = _BudgetSpec()
    status: _BudgetStatus = _BudgetStatus()

    def fact(self) -> PodDisruptionBudget:
        selector = self.spec.selector
        return PodDisruptionBudget(
            *self.metadata.identity(),
            selector=None if selector is None else selector.requirements(),
            allowed=count(self.status.disruptions_allowed),
        )
