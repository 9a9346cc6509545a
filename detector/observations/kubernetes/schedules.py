"""CronJobs and autoscalers: what starts and scales workloads."""

import contextlib
from datetime import datetime

import msgspec

from detector.observations.facts import Condition, CronJob, HorizontalPodAutoscaler
from detector.observations.kubernetes.meta import (
    NAME_LIMIT,
    ConditionPart,
    Named,
    Part,
    ReferencePart,
    Schema,
    Status,
    count,
    seconds,
)
from detector.observations.kubernetes.templates import TemplatePart


class _JobSpec(Part, frozen=True):
    template: TemplatePart | None = None


class _JobTemplate(Part, frozen=True):
    spec: _JobSpec = _JobSpec()


class _CronSpec(Part, frozen=True):
    schedule: str = ""
    time_zone: str | None = None
    suspend: bool = False
    concurrency_policy: str = "Allow"
    starting_deadline_seconds: int | None = None
    job_template: _JobTemplate = _JobTemplate()


class _CronStatus(Part, frozen=True):
    active: tuple[Named, ...] | None = None
    last_schedule_time: datetime | None = None
    last_successful_time: datetime | None = None


class CronJobSchema(Schema, tag="CronJob", frozen=True):
    spec: _CronSpec = _CronSpec()
    status: _CronStatus = _CronStatus()

    def fact(self) -> CronJob:
        spec, status = self.spec, self.status
        template = spec.job_template.spec.template
        return CronJob(
            *self.metadata.identity(),
            schedule=spec.schedule[:NAME_LIMIT],
            time_zone=(spec.time_zone or "")[:NAME_LIMIT],
            suspended=spec.suspend,
            concurrency=spec.concurrency_policy,
            starting_deadline=count(spec.starting_deadline_seconds),
            active=tuple(job.name[:NAME_LIMIT] for job in status.active or ()),
            last_scheduled=seconds(status.last_schedule_time),
            last_succeeded=seconds(status.last_successful_time),
            template=template.template(self.metadata) if template else None,
        )


class _Metric(Part, frozen=True):
    type: str = ""


class _AutoscalerSpec(Part, frozen=True):
    scale_target_ref: ReferencePart | None = None
    min_replicas: int | None = None
    max_replicas: int | None = None
    metrics: tuple[_Metric, ...] | None = None


class _AutoscalerStatus(Status, frozen=True):
    current_replicas: int | None = None
    desired_replicas: int | None = None


class AutoscalerSchema(Schema, tag="HorizontalPodAutoscaler", frozen=True):
    spec: _AutoscalerSpec = _AutoscalerSpec()
    status: _AutoscalerStatus = _AutoscalerStatus()

    def fact(self) -> HorizontalPodAutoscaler:
        spec, status = self.spec, self.status
        return HorizontalPodAutoscaler(
            *self.metadata.identity(),
            conditions=status.all_conditions() or self._conditions_of_v1(),
            target=spec.scale_target_ref.reference() if spec.scale_target_ref else None,
            minimum=count(spec.min_replicas),
            maximum=count(spec.max_replicas),
            current=count(status.current_replicas),
            desired=count(status.desired_replicas),
            metric_types=tuple(dict.fromkeys(metric.type for metric in spec.metrics or ())),
        )

    def _conditions_of_v1(self) -> tuple[Condition, ...]:
        """Returns the conditions that autoscaling/v1, which old dumps have, keeps in an annotation."""
        with contextlib.suppress(ValueError, RecursionError):
            text = self.metadata.annotation("autoscaling.alpha.kubernetes.io/conditions")
            return Status(msgspec.json.decode(text, type=tuple[ConditionPart, ...])).all_conditions()
        return ()
