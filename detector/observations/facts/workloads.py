"""The controllers of pods, and what drives them."""

from detector.observations.facts.core import Conditioned, Object, Reference, Requirement
from detector.observations.facts.templates import PodTemplate


class Workload(Conditioned):
    desired: int | None = None
    current: int | None = None
    ready: int | None = None
    updated: int | None = None
    generation: int | None = None
    observed_generation: int | None = None
    strategy: str = ""
    paused: bool = False  # or, for a Job, suspended
    partition: int = 0
    revision: int | None = None  # Deployments and their ReplicaSets
    selector: tuple[Requirement, ...] | None = None
    template: PodTemplate | None = None
    scaled_by: str = ""  # the field manager that owns `replicas`


class Deployment(Workload):
    pass


class ReplicaSet(Workload):
    pass


class StatefulSet(Workload):
    pass


class DaemonSet(Workload):
    pass


class Job(Workload):
    """Its outcome is in the conditions `Complete` and `Failed`."""

    backoff_limit: int | None = None
    failed: int | None = None
    succeeded: int | None = None
    started: float | None = None
    completed: float | None = None
    helm_hook: str = ""  # such as "pre-install,pre-upgrade"
    helm_release: str = ""
    is_hook: bool = False  # whatever applies it runs it anew with each release
    name_prefix: str = ""  # its generateName


class ControllerRevision(Object):
    revision: int = 0
    template_generation: int | None = None  # DaemonSets only


class CronJob(Object):
    schedule: str = ""
    time_zone: str = ""
    suspended: bool = False
    concurrency: str = "Allow"
    starting_deadline: int | None = None
    active: tuple[str, ...] = ()  # names of Jobs
    last_scheduled: float | None = None
    last_succeeded: float | None = None
    template: PodTemplate | None = None


class HorizontalPodAutoscaler(Conditioned):
    target: Reference | None = None
    minimum: int | None = None
    maximum: int | None = None
    current: int | None = None
    desired: int | None = None
    metric_types: tuple[str, ...] = ()  # "Resource", "Pods", "Object" or "External": each is served by another API
