"""The controllers of pods, and their revisions. Pod templates are never decoded."""

from typing import TypeVar

from detector.observations.facts import (
    ControllerRevision,
    DaemonSet,
    Deployment,
    Job,
    ReplicaSet,
    StatefulSet,
    Workload,
)
from detector.observations.kubernetes.meta import Part, Shape, Status

W = TypeVar("W", bound=Workload)


class _RollingUpdate(Part, frozen=True):
    partition: int | None = None


class _Strategy(Part, frozen=True):
    type: str = ""
    rolling_update: _RollingUpdate | None = None


class _Spec(Part, frozen=True):
    replicas: int | None = None
    paused: bool = False
    suspend: bool = False
    strategy: _Strategy | None = None
    update_strategy: _Strategy | None = None


class _Status(Status, frozen=True):
    """The API leaves out counts that are zero."""

    observed_generation: int | None = None
    replicas: int = 0
    ready_replicas: int = 0
    updated_replicas: int = 0
    current_revision: str = ""
    update_revision: str = ""
    desired_number_scheduled: int = 0
    current_number_scheduled: int = 0
    updated_number_scheduled: int = 0
    number_ready: int = 0
    active: int = 0


class _WorkloadShape(Shape, frozen=True):
    spec: _Spec = _Spec()
    status: _Status | None = None  # a manifest that was never applied has none

    def _workload(self, kind: type[W]) -> W:
        metadata, spec, status = self.metadata, self.spec, self.status
        workload = kind(*metadata.identity(), desired=spec.replicas, generation=metadata.generation)
        workload.paused = spec.paused or spec.suspend
        if metadata.annotations:
            workload.revision = metadata.number("deployment.kubernetes.io/revision")
        if strategy := spec.strategy or spec.update_strategy:
            workload.strategy = strategy.type
            workload.partition = (strategy.rolling_update and strategy.rolling_update.partition) or 0
        if status is not None:
            workload.conditions, workload.observed_generation = status.all_conditions(), status.observed_generation
            workload.current, workload.ready = status.replicas, status.ready_replicas
            workload.updated = status.updated_replicas
        return workload


class DeploymentShape(_WorkloadShape, tag="Deployment", frozen=True):
    def fact(self) -> Deployment:
        return self._workload(Deployment)


class ReplicaSetShape(_WorkloadShape, tag="ReplicaSet", frozen=True):
    def fact(self) -> ReplicaSet:
        return self._workload(ReplicaSet)


class StatefulSetShape(_WorkloadShape, tag="StatefulSet", frozen=True):
    def fact(self) -> StatefulSet:
        workload = self._workload(StatefulSet)
        if self.status and self.status.current_revision == self.status.update_revision:
            workload.updated = workload.current  # old controllers leave the count out between rollouts
        return workload


class DaemonSetShape(_WorkloadShape, tag="DaemonSet", frozen=True):
    def fact(self) -> DaemonSet:
        workload = self._workload(DaemonSet)
        if status := self.status:
            workload.desired, workload.current = status.desired_number_scheduled, status.current_number_scheduled
            workload.ready, workload.updated = status.number_ready, status.updated_number_scheduled
        return workload


class JobShape(_WorkloadShape, tag="Job", frozen=True):
    def fact(self) -> Job:
        workload = self._workload(Job)
        workload.ready = workload.updated = None
        workload.current = self.status.active if self.status else None
        return workload


class RevisionShape(Shape, tag="ControllerRevision", frozen=True):
    revision: int = 0

    def fact(self) -> ControllerRevision:
        generation = self.metadata.number("deprecated.daemonset.template.generation")
        return ControllerRevision(*self.metadata.identity(), revision=self.revision, template_generation=generation)
