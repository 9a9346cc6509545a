"""The typed facts. Times are seconds since the epoch. `None` means unknown, never healthy.

These are stored in recordings, topics and checkpoints: a field may be added, with a default, but never renamed,
removed or given another meaning.
"""

from typing import ClassVar

from msgspec import Struct, field

ANNOTATION_PREFIX = "event-detector/"
LATEST_TIME = 2.0**33  # in the year 2242; keeps every later date calculation in range
OPENSHIFT_KINDS = ("ClusterOperator", "ClusterVersion", "MachineConfigPool")
CLUSTER_SCOPED = frozenset({"Node", "Namespace", *OPENSHIFT_KINDS})
ORDINARY_WAITS = frozenset({"", "ContainerCreating", "PodInitializing"})  # of a container that is merely starting


class _Plain(Struct, gc=False, omit_defaults=True, repr_omit_defaults=True):
    pass


class Reference(Struct, frozen=True, gc=False, omit_defaults=True):
    kind: str
    name: str
    namespace: str = ""
    uid: str = ""
    group: str = ""  # empty where it is unknown, and for Kubernetes' oldest groups, such as `apps`, which have no dot


class Condition(_Plain):
    type: str
    status: str  # "True", "False" or "Unknown"
    since: float | None = None
    reason: str = ""
    message: str = ""


class _Fact(_Plain, tag_field="kind", tag=True):
    kind: ClassVar[str]

    def __init_subclass__(cls) -> None:
        cls.kind = cls.__name__


class Event(_Fact):
    """An Event with its running total. `namespace` and `name` identify the Event, not what it is about."""

    name: str
    namespace: str
    about: Reference
    reason: str
    message: str = ""
    warning: bool = False
    count: int = 1
    first: float | None = None
    last: float | None = None
    created: float | None = None  # by the API server's clock, unlike `first` and `last`
    container: str = ""
    source: str = ""
    host: str = ""
    related: Reference | None = None


class Object(_Fact):
    """What all watched objects have in common."""

    name: str
    namespace: str = ""
    uid: str = ""
    created: float | None = None
    labels: dict[str, str] | None = None
    annotations: dict[str, str] | None = None  # only those that start with ANNOTATION_PREFIX
    owner: Reference | None = None
    deleting: float | None = None  # deletionTimestamp: for a pod a deadline, usually in the future


class Conditioned(Object):
    conditions: tuple[Condition, ...] = ()

    def condition(self, type: str) -> Condition | None:
        for condition in self.conditions:
            if condition.type == type:
                return condition
        return None

    def when(self, type: str, status: str = "True") -> Condition | None:
        """The condition, if it has this status."""
        condition = self.condition(type)
        return condition if condition and condition.status == status else None


class Exit(_Plain):
    """How a container last ended."""

    code: int | None = None
    reason: str = ""
    message: str = ""
    started: float | None = None
    finished: float | None = None


class Container(_Plain):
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
    finalizers: tuple[str, ...] = ()
    priority_class: str = ""
    manifest_hash: str = ""  # static pods only; the kubelet's events carry it in place of the UID
    scheduler: str = ""  # empty for the default one
    gated: bool = False
    pinned_to: str = ""  # the one node that its selector or affinity allows
    claims: tuple[str, ...] = ()
    # From a table row or a fragment, so a missing owner or finalizer proves nothing.
    partial: bool = field(default=False, name="sketchy")


class Taint(_Plain):
    key: str
    effect: str = ""
    added: float | None = None


class Node(Conditioned):
    cordoned: bool = False
    taints: tuple[Taint, ...] = ()
    version: str = ""
    updating: bool = False  # OpenShift's machine-config daemon is at work on it
    update_error: str = ""


class Namespace(Object):
    pass


class Requirement(Struct, frozen=True, gc=False, omit_defaults=True):
    """One term of a label selector."""

    key: str
    operator: str  # "In", "NotIn", "Exists" or "DoesNotExist"
    values: tuple[str, ...] = ()

    def admits(self, labels: dict[str, str]) -> bool:
        if self.operator in ("In", "NotIn"):
            return (labels.get(self.key) in self.values) == (self.operator == "In")
        return (self.key in labels) == (self.operator == "Exists")


class PodDisruptionBudget(Object):
    selector: tuple[Requirement, ...] | None = None  # empty selects every pod, None selects none
    allowed: int | None = None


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


class ControllerRevision(Object):
    revision: int = 0
    template_generation: int | None = None  # DaemonSets only


class ClusterOperator(Conditioned):
    version: str = ""
    namespaces: tuple[str, ...] = ()  # from relatedObjects


class Release(_Plain):
    """One entry of a ClusterVersion's history."""

    version: str
    completed: bool
    started: float | None = None
    finished: float | None = None


class ClusterVersion(Conditioned):
    desired: str = ""
    history: tuple[Release, ...] = ()  # newest first


class MachineConfigPool(Conditioned):
    machines: int | None = None
    updated: int | None = None
    degraded: int | None = None


class Heartbeat(_Fact):
    """The watcher's first record in a run, and one every few seconds after."""

    sees: tuple[str, ...] = ()  # kinds that are listed and being watched
    unseen: dict[str, str] = {}  # required kinds that the cluster serves but that are out of sight, with the reason
    starting: bool = False  # until the first list of every kind has ended or failed
    cluster_uid: str = ""  # of the kube-system namespace
    server_version: str = ""
    relisting: bool = False  # a routine list is under way: nothing was missed, and every kind is still in sight
    unseen_optional: dict[str, str] = {}  # like `unseen`, for kinds whose absence must page no one
    clock_step: float = 0.0  # how far the API server's clock has jumped since the last record, in seconds
    namespaces: tuple[str, ...] = ()  # where only these are watched, and no cluster-scoped kind


class Listed(_Fact):
    """A list is complete: what it covers and has not been observed since `started` no longer exists."""

    of: str
    started: float
    namespace: str = ""  # empty for all


class Synced(Listed):
    """`Listed` for the kinds that the first release does not know. `of` is `Kind`, or `Kind.group` for a custom one.

    That release would skip their objects, believe a `Listed`, and so take their events for history. This it skips.
    """


State = (
    Pod
    | Node
    | Namespace
    | PodDisruptionBudget
    | Deployment
    | ReplicaSet
    | StatefulSet
    | DaemonSet
    | Job
    | ControllerRevision
    | ClusterOperator
    | ClusterVersion
    | MachineConfigPool
)
Fact = Event | State | Heartbeat | Listed | Synced

FORMAT_VERSION = 1


class Observation(Struct, gc=False):
    """A fact and when it was received. A snapshot is many observations with one time."""

    time: float
    fact: Fact
    deleted: bool = False
    cluster: str = ""
    run: str = ""  # changes whenever a watcher starts, or takes over from another
    v: int = FORMAT_VERSION
