"""Pods and their disruption budgets. Environment variables and commands are never decoded."""

from datetime import datetime

from detector.observations.facts import Container, Exit, Pod, PodDisruptionBudget, Requirement
from detector.observations.kubernetes.meta import MESSAGE_LIMIT, Part, Shape, Status, seconds

_HOSTNAME = "kubernetes.io/hostname"


class _Phase(Part, frozen=True):
    """Any of `waiting`, `running` and `terminated`."""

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
        state = self.state
        container = Container(self.name, self.image, None, self.ready, self.restart_count, init=init)
        if state.running is not None:
            container.state, container.started = "running", seconds(state.running.started_at)
        elif state.waiting is not None:
            container.state, container.reason = "waiting", state.waiting.reason
            container.message = state.waiting.message[:MESSAGE_LIMIT]
        elif state.terminated is not None:
            container.state = "terminated"
        if end := state.terminated or self.last_state.terminated:
            # A container writes its own termination message, which may hold anything; only the runtime's is kept.
            message = end.message[:MESSAGE_LIMIT] if end.reason in ("StartError", "ContainerCannotRun") else ""
            container.exit = Exit(end.exit_code, end.reason, message, seconds(end.started_at), seconds(end.finished_at))
        return container


class _PodStatus(Status, frozen=True):
    phase: str | None = None
    reason: str = ""
    message: str = ""
    init_container_statuses: tuple[_ContainerStatus, ...] | None = None
    container_statuses: tuple[_ContainerStatus, ...] | None = None


class _Expression(Part, frozen=True):
    key: str = ""
    operator: str = ""
    values: tuple[str, ...] | None = None


class _Term(Part, frozen=True):
    match_fields: tuple[_Expression, ...] | None = None
    match_expressions: tuple[_Expression, ...] | None = None


class _Terms(Part, frozen=True):
    node_selector_terms: tuple[_Term, ...] | None = None


class _NodeAffinity(Part, frozen=True):
    required_during_scheduling_ignored_during_execution: _Terms | None = None


class _Affinity(Part, frozen=True):
    node_affinity: _NodeAffinity | None = None


class _Claim(Part, frozen=True):
    claim_name: str = ""


class _Volume(Part, frozen=True):
    persistent_volume_claim: _Claim | None = None


class _PodSpec(Part, frozen=True):
    node_name: str = ""
    priority_class_name: str = ""
    scheduler_name: str = ""
    scheduling_gates: tuple[Part, ...] | None = None
    node_selector: dict[str, str] | None = None
    affinity: _Affinity | None = None
    volumes: tuple[_Volume, ...] | None = None

    def only_node(self) -> str:
        if self.node_selector and _HOSTNAME in self.node_selector:
            return self.node_selector[_HOSTNAME]
        affinity = self.affinity and self.affinity.node_affinity
        required = affinity and affinity.required_during_scheduling_ignored_during_execution
        terms = required.node_selector_terms if required else None
        if terms and len(terms) == 1:
            for term in (*(terms[0].match_fields or ()), *(terms[0].match_expressions or ())):
                if term.key in ("metadata.name", _HOSTNAME) and term.operator == "In" and len(term.values or ()) == 1:
                    return "".join(term.values or ())
        return ""


class PodShape(Shape, tag="Pod", frozen=True):
    spec: _PodSpec | None = None
    status: _PodStatus = _PodStatus()

    def fact(self) -> Pod:
        metadata, spec, status = self.metadata, self.spec, self.status
        pod = Pod(*metadata.identity(), None, status.phase)
        containers = [part.container(False) for part in status.container_statuses or ()]
        if status.init_container_statuses:
            containers[:0] = [part.container(True) for part in status.init_container_statuses]
        pod.containers = tuple(containers)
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
        if status.reason or status.message:
            pod.reason, pod.message = status.reason, status.message[:MESSAGE_LIMIT]
        if pod.deleting is not None:
            pod.terminating, pod.grace = True, metadata.deletion_grace_period_seconds
            pod.finalizers = metadata.finalizers or ()
        if metadata.annotations:
            pod.manifest_hash = metadata.annotation("kubernetes.io/config.mirror")
        if spec is not None:
            pod.node, pod.priority_class = spec.node_name, spec.priority_class_name
            for volume in spec.volumes or ():
                if volume.persistent_volume_claim is not None:
                    pod.claims += (volume.persistent_volume_claim.claim_name,)
            if not spec.node_name:
                pod.gated, pod.pinned_to = bool(spec.scheduling_gates), spec.only_node()
                pod.scheduler = "" if spec.scheduler_name == "default-scheduler" else spec.scheduler_name
        return pod


class _Selector(Part, frozen=True):
    match_labels: dict[str, str] | None = None
    match_expressions: tuple[_Expression, ...] | None = None

    def requirements(self) -> tuple[Requirement, ...]:
        return (
            *(Requirement(key, "In", (value,)) for key, value in (self.match_labels or {}).items()),
            *(Requirement(term.key, term.operator, term.values or ()) for term in self.match_expressions or ()),
        )


class _BudgetSpec(Part, frozen=True):
    selector: _Selector | None = None


class _BudgetStatus(Part, frozen=True):
    disruptions_allowed: int | None = None


class BudgetShape(Shape, tag="PodDisruptionBudget", frozen=True):
    spec: _BudgetSpec = _BudgetSpec()
    status: _BudgetStatus = _BudgetStatus()

    def fact(self) -> PodDisruptionBudget:
        selector = self.spec.selector
        return PodDisruptionBudget(
            *self.metadata.identity(),
            selector=None if selector is None else selector.requirements(),
            allowed=self.status.disruptions_allowed,
        )
