"""The typed facts. Times are seconds since the epoch. `None` means unknown, never healthy.

These are stored in recordings, topics and checkpoints: a field may be added, with a default, but never renamed,
removed or given another meaning.
"""

from msgspec import Struct

from detector.observations.facts.control_plane import (
    RENEWALS_APART,
    APIServerHealth,
    APIService,
    Lease,
    MutatingWebhookConfiguration,
    ValidatingWebhookConfiguration,
    Webhook,
    WebhookConfiguration,
)
from detector.observations.facts.core import (
    ANNOTATION_PREFIX,
    LATEST_TIME,
    Condition,
    Conditioned,
    Event,
    Object,
    Port,
    Reference,
    Requirement,
    Write,
)
from detector.observations.facts.custom import CustomResource
from detector.observations.facts.namespaces import ConfigMap, Namespace, ResourceQuota
from detector.observations.facts.network import Backend, Endpoint, EndpointSlice, Ingress, Route, Service, ServicePort
from detector.observations.facts.nodes import NODE_GROUP_LABELS, CertificateSigningRequest, Node, Taint
from detector.observations.facts.openshift import (
    OPENSHIFT_KINDS,
    ClusterOperator,
    ClusterVersion,
    MachineConfigPool,
    Release,
)
from detector.observations.facts.pods import ORDINARY_WAITS, Container, Exit, LogTail, Pod, PodDisruptionBudget
from detector.observations.facts.storage import PersistentVolume, PersistentVolumeClaim, StorageClass, VolumeAttachment
from detector.observations.facts.stream import TICK, Heartbeat, Listed, Synced
from detector.observations.facts.templates import Address, ContainerSpec, PodTemplate, Probe, Variable
from detector.observations.facts.workloads import (
    ControllerRevision,
    CronJob,
    DaemonSet,
    Deployment,
    HorizontalPodAutoscaler,
    Job,
    ReplicaSet,
    StatefulSet,
    Workload,
)
from detector.observations.masking import mask

# The first release stops at a checkpoint that has any other kind in its table of objects.
FirstReleaseState = (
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
LaterState = (
    Service
    | EndpointSlice
    | Ingress
    | Route
    | PersistentVolumeClaim
    | PersistentVolume
    | StorageClass
    | VolumeAttachment
    | CronJob
    | HorizontalPodAutoscaler
    | APIService
    | ValidatingWebhookConfiguration
    | MutatingWebhookConfiguration
    | CertificateSigningRequest
    | ResourceQuota
    | Lease
    | ConfigMap
    | CustomResource
    | APIServerHealth
)
State = FirstReleaseState | LaterState
Fact = Event | State | LogTail | Heartbeat | Listed | Synced

FORMAT_VERSION = 1


class Observation(Struct, gc=False):
    """A fact and when it was received. A snapshot is many observations with one time.

    Making or decoding one masks the credentials in its fact.
    """

    time: float
    fact: Fact
    deleted: bool = False
    cluster: str = ""
    run: str = ""  # changes whenever a watcher starts, or takes over from another
    v: int = FORMAT_VERSION

    def __post_init__(self) -> None:
        mask(self.fact)


__all__ = [
    "ANNOTATION_PREFIX",
    "FORMAT_VERSION",
    "LATEST_TIME",
    "NODE_GROUP_LABELS",
    "OPENSHIFT_KINDS",
    "ORDINARY_WAITS",
    "RENEWALS_APART",
    "TICK",
    "APIServerHealth",
    "APIService",
    "Address",
    "Backend",
    "CertificateSigningRequest",
    "ClusterOperator",
    "ClusterVersion",
    "Condition",
    "Conditioned",
    "ConfigMap",
    "Container",
    "ContainerSpec",
    "ControllerRevision",
    "CronJob",
    "CustomResource",
    "DaemonSet",
    "Deployment",
    "Endpoint",
    "EndpointSlice",
    "Event",
    "Exit",
    "Fact",
    "FirstReleaseState",
    "Heartbeat",
    "HorizontalPodAutoscaler",
    "Ingress",
    "Job",
    "LaterState",
    "Lease",
    "Listed",
    "LogTail",
    "MachineConfigPool",
    "MutatingWebhookConfiguration",
    "Namespace",
    "Node",
    "Object",
    "Observation",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "Pod",
    "PodDisruptionBudget",
    "PodTemplate",
    "Port",
    "Probe",
    "Reference",
    "Release",
    "ReplicaSet",
    "Requirement",
    "ResourceQuota",
    "Route",
    "Service",
    "ServicePort",
    "State",
    "StatefulSet",
    "StorageClass",
    "Synced",
    "Taint",
    "ValidatingWebhookConfiguration",
    "Variable",
    "VolumeAttachment",
    "Webhook",
    "WebhookConfiguration",
    "Workload",
    "Write",
]
