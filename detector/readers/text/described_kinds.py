"""Finds the kind of object that a description is of. Only those of custom resources say so."""

import re

from detector.observations.kubernetes.meta import group_in
from detector.readers.kind_names import KindName
from detector.readers.text.described_pods import PHASES
from detector.readers.text.description import Description
from detector.readers.text.values import word

# What only that kind's description has.
_TELLING_FIELDS = {
    "Node": ("Roles", "Role", "Unschedulable", "Kubelet Version"),
    "Deployment": ("StrategyType", "NewReplicaSet", "RollingUpdateStrategy"),
    "DaemonSet": ("Desired Number of Nodes Scheduled",),
    "CronJob": ("Concurrency Policy", "Schedule"),
    "Job": ("Parallelism", "Pods Statuses"),
    "PersistentVolume": ("Reclaim Policy", "Claim"),
    "PersistentVolumeClaim": ("Used By", "Mounted By", "Volume"),
    "StorageClass": ("IsDefaultClass",),
    "HorizontalPodAutoscaler": ("Max replicas", "Min replicas"),
    "Service": ("Session Affinity", "TargetPort", "IP Families"),
    "Endpoints": ("Subsets",),
    "EndpointSlice": ("AddressType",),
    "Ingress": ("Default backend", "Ingress Class"),
    "Route": ("Requested Host",),
    "CertificateSigningRequest": ("Requesting User",),
    "PodDisruptionBudget": ("Allowed disruptions",),
}
# For a fragment that has little but its conditions.
_TELLING_CONDITIONS = {
    "MemoryPressure": "Node",
    "AbleToScale": "HorizontalPodAutoscaler",
    "ScalingActive": "HorizontalPodAutoscaler",
    "ScalingLimited": "HorizontalPodAutoscaler",
}
_QUOTA_HEADER = re.compile(r"Resource\s+Used\s+Hard")


def kind_described(description: Description, asked: KindName) -> KindName:
    """Returns the kind whose own fields a description has, or else the kind that was asked for.

    The kind is empty if the text is no description at all.
    """
    if kind := _kind_told(description):
        return kind
    if "Name" in description.fields or description.is_a_tree or description.conditions():
        return asked or KindName("Object")
    return KindName()


def _kind_told(description: Description) -> KindName:
    if "API Version" in description.fields and description.get("Kind"):
        return KindName(word(description.get("Kind")), group_in(description.get("API Version")))
    for kind, telling in _TELLING_FIELDS.items():
        if any(key in description.fields for key in telling):
            return KindName(kind)
    if replicas := description.get("Replicas"):
        if "current /" in replicas:
            return KindName("ReplicaSet")
        return KindName("Deployment" if "updated" in replicas else "StatefulSet")
    return KindName(_kind_by_lesser_signs(description))


def _kind_by_lesser_signs(description: Description) -> str:
    fields, sections = description.fields, description.sections
    status = word(description.get("Status"))
    if "Containers" in sections or "Init Containers" in sections or "QoS Class" in fields:
        return "Pod"
    if status in (*PHASES, "Terminating") and fields.keys() & {"Node", "Controlled By", "Termination Grace Period"}:
        return "Pod"
    if status in ("Active", "Terminating") and "Name" in fields and _is_of_a_namespace(description):
        return "Namespace"
    if any(_QUOTA_HEADER.fullmatch(line) for _, line in description.lines):
        return "ResourceQuota"
    kinds = (_TELLING_CONDITIONS.get(condition.type) for condition in description.conditions())
    return next(filter(None, kinds), "")


def _is_of_a_namespace(description: Description) -> bool:
    telling = ("No resource quota", "Resource Quotas", "NamespaceDeletion", "NamespaceContent", "NamespaceFinalizers")
    return any(line.startswith(telling) for _, line in description.lines)
