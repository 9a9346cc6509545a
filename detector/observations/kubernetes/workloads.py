"""The controllers of pods, and their revisions."""

from datetime import datetime
from typing import TypeVar

import msgspec

from detector.observations.facts import (
    ControllerRevision,
    DaemonSet,
    Deployment,
    Job,
    ReplicaSet,
    StatefulSet,
    Workload,
)
from detector.observations.kubernetes.meta import NAME_LIMIT, Part, Schema, Selector, Status, count, seconds
from detector.observations.kubernetes.templates import TemplatePart, UnreadTemplatePart

W = TypeVar("W", bound=Workload)


class _RollingUpdate(Part, frozen=True):
    partition: int | None = None


class _Strategy(Part, frozen=True):
    type: str = ""
    rolling_update: _RollingUpdate | None = None


class _SpecBesideTemplate(Part, frozen=True):
    replicas: int | None = None
    paused: bool = False
    suspend: bool = False
    strategy: _Strategy | None = None
    update_strategy: _Strategy | None = None
    selector: Selector | None = None
    backoff_limit: int | None = None


class _Spec(_SpecBesideTemplate, frozen=True):
    template: TemplatePart | None = None


class _UnreadSpec(_SpecBesideTemplate, frozen=True):
    template: UnreadTemplatePart | None = None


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
    failed: int = 0
    succeeded: int = 0
    start_time: datetime | None = None
    completion_time: datetime | None = None


class WorkloadSchema(Schema, frozen=True):
    spec: _Spec = _Spec()
    status: _Status | None = None  # a manifest that was never applied has none

    def _workload(self, kind: type[W]) -> W:
        metadata, spec, status = self.metadata, self.spec, self.status
        workload = kind(*metadata.identity(), desired=count(spec.replicas), generation=metadata.generation)
        workload.paused = spec.paused or spec.suspend
        if metadata.annotations:
            workload.revision = metadata.number("deployment.kubernetes.io/revision")
        if strategy := spec.strategy or spec.update_strategy:
            workload.strategy = strategy.type
            if strategy.rolling_update is not None:
                workload.partition = count(strategy.rolling_update.partition) or 0
        if spec.selector is not None:
            workload.selector = spec.selector.requirements()
        if spec.template is not None:
            workload.template = spec.template.template(metadata)
        workload.scaled_by = metadata.manager_of("replicas")
        if status is not None:
            workload.conditions, workload.observed_generation = status.all_conditions(), status.observed_generation
            workload.current, workload.ready = count(status.replicas), count(status.ready_replicas)
            workload.updated = count(status.updated_replicas)
        return workload


class DeploymentSchema(WorkloadSchema, tag="Deployment", frozen=True):
    def fact(self) -> Deployment:
        return self._workload(Deployment)


class ReplicaSetSchema(WorkloadSchema, tag="ReplicaSet", frozen=True):
    def fact(self) -> ReplicaSet:
        return self._workload(ReplicaSet)


class StatefulSetSchema(WorkloadSchema, tag="StatefulSet", frozen=True):
    def fact(self) -> StatefulSet:
        workload = self._workload(StatefulSet)
        if self.status and self.status.current_revision == self.status.update_revision:
            workload.updated = workload.current  # old controllers leave the count out between rollouts
        return workload


class DaemonSetSchema(WorkloadSchema, tag="DaemonSet", frozen=True):
    def fact(self) -> DaemonSet:
        workload = self._workload(DaemonSet)
        if status := self.status:
            workload.desired = count(status.desired_number_scheduled)
            workload.current = count(status.current_number_scheduled)
            workload.ready, workload.updated = count(status.number_ready), count(status.updated_number_scheduled)
        return workload


class JobSchema(WorkloadSchema, tag="Job", frozen=True):
    def fact(self) -> Job:
        job, metadata = self._workload(Job), self.metadata
        job.ready = job.updated = None
        job.backoff_limit = count(self.spec.backoff_limit)
        if status := self.status:
            job.current, job.failed, job.succeeded = count(status.active), count(status.failed), count(status.succeeded)
            job.started, job.completed = seconds(status.start_time), seconds(status.completion_time)
        job.name_prefix = metadata.generate_name[:NAME_LIMIT]
        job.is_hook = any(name.endswith("/hook") for name in metadata.annotations or ())
        job.helm_hook = metadata.annotation("helm.sh/hook")[:NAME_LIMIT]
        if job.helm_hook:  # Helm does not mark a hook with its release, but charts label it by convention
            labels = metadata.labels or {}
            job.helm_release = labels.get("app.kubernetes.io/instance") or labels.get("release", "")
        return job


def with_unread_template(schema: type[WorkloadSchema]) -> type[msgspec.Struct]:
    """Returns a schema that gives the same facts in less time, and can only be decoded from JSON."""
    spec = ("spec", _UnreadSpec, _UnreadSpec())
    return msgspec.defstruct(schema.__name__, [spec], bases=(schema,), tag=schema.__struct_config__.tag, frozen=True)


class RevisionSchema(Schema, tag="ControllerRevision", frozen=True):
    revision: int = 0

    def fact(self) -> ControllerRevision:
        generation = self.metadata.number("deprecated.daemonset.template.generation")
        return ControllerRevision(*self.metadata.identity(), revision=self.revision, template_generation=generation)
