"""What events mean. Reasons are reused and wordings change between releases, so this is the one place that knows."""

import re
from functools import cache
from typing import NamedTuple

from detector.engine.model.signal_names import SignalName
from detector.observations.facts import CustomResource, Event, Object, PersistentVolume, Service
from detector.observations.health import State, vocabulary
from detector.observations.kinds import kind_part

_COMBINED = "(combined from similar events): "
_COMBINED_WITHOUT_TEXT = "(events with common reason combined)"  # older recorders

# A signal; or (pattern in the message, signal) pairs, of which the first match counts.
Row = SignalName | tuple[tuple[str, SignalName], ...]
_OTHERWISE = ""
_DESCHEDULER = "descheduler"

_POD: dict[str, Row] = {
    "Scheduled": SignalName.SCHEDULED,
    "Pulling": SignalName.PULLING,
    "Pulled": SignalName.PULLED,
    "Started": SignalName.STARTED,
    "FailedScheduling": (
        ("^Failed to schedule pod, ", SignalName.NO_SCALE_UP),  # Karpenter
        (_OTHERWISE, SignalName.UNSCHEDULABLE),
    ),
    "NotTriggerScaleUp": SignalName.NO_SCALE_UP,  # the cluster autoscaler
    "FailedScaleUp": SignalName.NO_SCALE_UP,
    "TriggeredScaleUp": SignalName.SCALING_UP,  # the cluster autoscaler
    "Nominated": SignalName.SCALING_UP,  # Karpenter
    "Killing": (
        ("failed (liveness|startup) probe|is unhealthy|failed Liveness|Hook", SignalName.KILLED),
        ("definition changed", SignalName.NOT_KEPT),
        ("resize requires restart", SignalName.RESIZED),
        (_OTHERWISE, SignalName.STOPPED),
    ),
    "BackOff": (("pulling image", SignalName.PULL_BACK_OFF), (_OTHERWISE, SignalName.BACK_OFF)),
    "Failed": (
        ("Failed to pull image|Failed to apply default image tag", SignalName.PULL_FAILED),
        ("ErrImage|ImagePullBackOff|InvalidImageName|ImageInspectError", SignalName.PULL_BACK_OFF),
        (_OTHERWISE, SignalName.START_FAILED),
    ),
    "InspectFailed": SignalName.PULL_FAILED,
    "ErrImageNeverPull": SignalName.PULL_FAILED,
    "FailedToRetrieveImagePullSecret": SignalName.PULL_SECRET_MISSING,
    # The kubelet gives this advice at every sync of a pod that runs well all the same.
    "DNSConfigForming": SignalName.NOT_KEPT,
    "InvalidEnvironmentVariableNames": SignalName.NOT_KEPT,
    "ProbeWarning": SignalName.NOT_KEPT,  # the probe has passed
    "FailedSync": SignalName.NOT_KEPT,  # old kubelets repeat every other failure under this reason
    "FailedMount": SignalName.MOUNT_FAILED,
    "FailedAttachVolume": SignalName.MOUNT_FAILED,
    "FailedMapVolume": SignalName.MOUNT_FAILED,
    "FailedPrepareDynamicResources": SignalName.DEVICES_FAILED,
    "FailedCreatePodSandBox": SignalName.SANDBOX_FAILED,
    "NetworkNotReady": SignalName.SANDBOX_FAILED,
    "Unhealthy": (
        ("^Startup", SignalName.STARTUP_PROBE_FAILED),
        ("^Liveness", SignalName.LIVENESS_PROBE_FAILED),
        (_OTHERWISE, SignalName.READINESS_PROBE_FAILED),
    ),
    "ProbeError": SignalName.NOT_KEPT,  # OpenShift's longer copy of Unhealthy
    "FailedKillPod": SignalName.KILL_FAILED,
    "FailedPreStopHook": SignalName.KILL_FAILED,
    "Evicted": (
        (_DESCHEDULER, SignalName.DESCHEDULED),
        ("^Evicted pod|VPA Updater", SignalName.NOT_KEPT),  # Karpenter's drain; a vertical autoscaler
        (_OTHERWISE, SignalName.EVICTED),
    ),
    "Preempted": SignalName.PREEMPTED,  # by the scheduler
    "Preempting": SignalName.PREEMPTED,  # by the kubelet
    "NodeNotReady": SignalName.NOT_KEPT,  # the node has the same event
}
# The steps of a pod's start, but for `Pulling`, of which its state does not tell.
STEPS_THAT_STATE_SHOWS = frozenset({"Scheduled", "Pulled", "Created", "Started"})
_NODE: dict[str, Row] = {
    "NodeNotReady": SignalName.WENT_NOT_READY,
    "NodeReady": SignalName.WENT_READY,
    "NodeNotSchedulable": SignalName.CORDONED,
    "NodeSchedulable": SignalName.UNCORDONED,
    "RemovingNode": SignalName.REMOVED,
    "DeletingNode": SignalName.REMOVED,
    "Rebooted": SignalName.CHANGE,
    "NodeHasDiskPressure": SignalName.DISK_PRESSURE,
    "NodeHasNoDiskPressure": SignalName.NO_DISK_PRESSURE,
    "NodeHasInsufficientMemory": SignalName.MEMORY_PRESSURE,
    "NodeHasSufficientMemory": SignalName.NO_MEMORY_PRESSURE,
    "NodeHasInsufficientPID": SignalName.PID_PRESSURE,
    "NodeHasSufficientPID": SignalName.NO_PID_PRESSURE,
    "EvictionThresholdMet": (
        ("memory", SignalName.MEMORY_PRESSURE),
        ("pids", SignalName.PID_PRESSURE),
        (_OTHERWISE, SignalName.DISK_PRESSURE),
    ),
    "ImageGCFailed": SignalName.GC_FAILED,
    "ContainerGCFailed": SignalName.GC_FAILED,
    "FreeDiskSpaceFailed": SignalName.GC_FAILED,
    "SystemOOM": SignalName.SYSTEM_OOM,
    "CheckLimitsForResolvConf": SignalName.NOT_KEPT,  # the node's side of DNSConfigForming
    "InvalidDiskCapacity": SignalName.NOT_KEPT,  # every kubelet says so as it starts
}
_CONTROLLER: dict[str, Row] = {"FailedCreate": SignalName.CREATE_FAILED, "SuccessfulCreate": SignalName.CREATED}
_JOB: dict[str, Row] = {
    **_CONTROLLER,
    "BackoffLimitExceeded": SignalName.JOB_FAILED,
    "DeadlineExceeded": SignalName.JOB_FAILED,
    "PodFailurePolicy": SignalName.JOB_FAILED,
    "FailedIndexes": SignalName.JOB_FAILED,
    "MaxFailedIndexesExceeded": SignalName.JOB_FAILED,
}
_AUTOSCALER_FAILURES = (
    "AmbiguousSelector",
    "FailedComputeMetricsReplicas",
    "FailedConvertHPA",
    "FailedGetContainerResourceMetric",
    "FailedGetExternalMetric",
    "FailedGetObjectMetric",
    "FailedGetPodsMetric",
    "FailedGetResourceMetric",
    "FailedGetScale",
    "FailedRescale",
    "InvalidMetricSourceType",
    "InvalidSelector",
    "SelectorRequired",
)
_LOAD_BALANCER_FAILURES = (
    "SyncLoadBalancerFailed",  # any cloud's controller manager
    "CreatingLoadBalancerFailed",  # its name until Kubernetes 1.15
    "UnAvailableLoadBalancer",
    "FailedBuildModel",  # AWS's controller
    "FailedDeployModel",
    "AllocationFailed",  # MetalLB
)
_LOAD_BALANCER_SUCCESSES = ("EnsuredLoadBalancer", "DeletedLoadBalancer", "SuccessfullyReconciled", "IPAllocated")
_REFUSED_RUNS = ("FailedCreate", "InvalidSchedule", "MissSchedule", "UnknownTimeZone")
# A CSI driver has no way to say that it needs longer but to fail the call.
_STILL_AT_WORK = (
    r"(?i)\bin[ -]pro(gress|cess)\b|\bbeing (created|cloned|restored|provisioned)|(state|status):? \W?creating"
)
# The words of a reason with which a policy engine reports what it has found.
_POLICY = frozenset({"compliance", "constraint", "policy"})
_VIOLATION = frozenset({"violated", "violation", "violations"})
_ONLY_REPORTED = frozenset({"audit", "deprecated", "deprecation", "dryrun"})
_BLOCKED = re.compile(r"\(blocked\)|\bdenied (the )?request")

# The kinds that a role need not grant. Their Warnings are also kept for WarningEventRepeating, which reports them
# wherever their object cannot be seen.
_OF_OPTIONAL_KINDS: dict[str, dict[str, Row]] = {
    "CronJob": dict.fromkeys(_REFUSED_RUNS, SignalName.RUN_REFUSED),
    "HorizontalPodAutoscaler": {
        **dict.fromkeys(_AUTOSCALER_FAILURES, SignalName.CANNOT_SCALE),
        "SuccessfulRescale": SignalName.RESCALED,
    },
    "PersistentVolume": {"VolumeFailedDelete": SignalName.DELETE_FAILED},
    "PersistentVolumeClaim": {
        "ExternalProvisioning": SignalName.PROVISIONER_ASKED,
        "FailedBinding": SignalName.NO_VOLUME_FITS,
        "Provisioning": (("external populator", SignalName.NOT_KEPT), (_OTHERWISE, SignalName.PROVISIONING)),
        "ProvisioningFailed": (
            (_STILL_AT_WORK, SignalName.PROVISIONING_PROGRESS),
            (_OTHERWISE, SignalName.PROVISIONING_FAILED),
        ),
        "ProvisioningSucceeded": SignalName.PROVISIONED,
        "VolumeResizeFailed": SignalName.RESIZE_FAILED,
        "WaitForFirstConsumer": SignalName.WAITS_FOR_POD,
        "WaitForPodScheduled": SignalName.WAITS_FOR_POD,
    },
    "Service": {
        **dict.fromkeys(_LOAD_BALANCER_FAILURES, SignalName.NO_LOAD_BALANCER),
        **dict.fromkeys(_LOAD_BALANCER_SUCCESSES, SignalName.LOAD_BALANCER_SYNCED),
    },
}

# The kinds whose rules need no more than these events, so that WarningEventRepeating always yields to them.
_NEED_ONLY_EVENTS = frozenset({"HorizontalPodAutoscaler"})

_REASONS: dict[str, dict[str, Row]] = {
    "Pod": _POD,
    "Node": _NODE,
    "ReplicaSet": _CONTROLLER,
    "ReplicationController": _CONTROLLER,
    "StatefulSet": _CONTROLLER,
    "DaemonSet": _CONTROLLER,
    "Job": _JOB,
    **_OF_OPTIONAL_KINDS,
}
_FOR_EACH_CONTAINER = frozenset(
    {
        SignalName.READINESS_PROBE_FAILED,
        SignalName.LIVENESS_PROBE_FAILED,
        SignalName.BACK_OFF,
        SignalName.RESIZED,
        SignalName.KILLED,
        SignalName.STOPPED,
    }
)

_compiled = cache(re.compile)  # the rows' patterns, each on first use
_CONTAINER = re.compile(r"(?:[Cc]ontainer) \"?([a-z0-9][a-z0-9-]*)\"?(?: failed| in pod| is unhealthy| resize|$)")
_OPERATOR = re.compile(r"Status for (?:clusteroperator/|operator )(\S+) changed: ")
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*+(?:"|\\?$)', re.DOTALL)
_FLIP = re.compile(r"(?:^|,) ?(Available|Degraded) changed from (\w+) to (\w+)")


class Flip(NamedTuple):
    condition: str
    before: str
    after: str


def text_of(event: Event) -> str:
    return event.message.removeprefix(_COMBINED).removeprefix(_COMBINED_WITHOUT_TEXT).strip()


def meaning(event: Event, kind: str = "") -> SignalName | None:
    """Returns the signal that the event is, or None if no rule knows it. `kind` is its object's, if at hand."""
    reasons = _REASONS.get(kind or kind_part(event.about))
    row = reasons.get(event.reason) if reasons else None
    if row is None:
        return _meaning_by_convention(event)
    if not isinstance(row, tuple):
        return row
    text = text_of(event)
    for pattern, signal in row:
        if pattern == _OTHERWISE or _compiled(pattern).search(text):
            return signal
    return None


def _meaning_by_convention(event: Event) -> SignalName | None:
    """Returns the signal of an event whose reason is its writer's own."""
    if event.warning:
        return SignalName.NOT_KEPT if _blocks_nothing(event) else None
    if event.about.kind == "PersistentVolumeClaim" and vocabulary.is_at_work(event.reason):
        return SignalName.PROVISIONING_PROGRESS
    return SignalName.DESCHEDULED if _is_a_deschedulers_eviction(event) else None


def _blocks_nothing(event: Event) -> bool:
    """Returns whether the Warning is a policy's report of something that it has let through."""
    if vocabulary.names_a_fault(event.reason):  # such as `AuditLogFailed`
        return False
    said = set(vocabulary.words(event.reason))
    is_a_report = said & _ONLY_REPORTED or (said & _POLICY and said & _VIOLATION) or {"admission", "warning"} <= said
    return bool(is_a_report) and not _BLOCKED.search(event.message)


def _is_a_deschedulers_eviction(event: Event) -> bool:
    """Returns whether the event says that a descheduler evicted the pod.

    Its reason is the name of whichever strategy chose the pod, and its Warnings are of evictions that failed.
    """
    if event.about.kind != "Pod":
        return False
    return _DESCHEDULER in event.source or f"sigs.k8s.io/{_DESCHEDULER}" in event.message


def stored_name(signal: SignalName, event: Event) -> str:
    return f"{signal}:{container_of(event)}" if signal in _FOR_EACH_CONTAINER else signal.value


def container_of(event: Event) -> str:
    """Returns the container that the event is about, if any.

    Pasted events have lost their field path, but most messages name the container too.
    """
    if event.container:
        return event.container
    named = _CONTAINER.search(text_of(event))
    return named[1] if named else ""


def needs_state(kind: str, reason: str) -> bool:
    """Whether the rule that knows this event is blind unless it can also see the object, of a kind that is optional."""
    if kind not in _OF_OPTIONAL_KINDS or kind in _NEED_ONLY_EVENTS:
        return False
    return reason in _OF_OPTIONAL_KINDS[kind]


def is_reported_from_a_file(kind: str, reason: str) -> bool:
    """Whether the rule that knows this event reports it from a file that lacks the object."""
    if kind == "Service":
        return reason in _LOAD_BALANCER_FAILURES
    return kind == "PersistentVolumeClaim" and reason == "ProvisioningFailed"


def is_reported(state: Object) -> bool:
    """Returns whether the rule that knows this kind's Warnings would report them, on an object in this state."""
    if isinstance(state, Service):  # a load balancer that has its address can still fail to be updated
        return state.has_address is False
    if isinstance(state, PersistentVolume):
        return state.phase in ("Released", "Failed")
    return True


def yields_every_warning(state: Object) -> bool:
    """Returns whether all of the object's Warnings belong to another alert.

    A custom resource's reasons are its controller's own, so they do while it says that it is failing.
    """
    if not isinstance(state, CustomResource) or state.health is None:
        return False
    return state.health.state is State.FAILING and not state.health.single_run


def operator_report(event: Event) -> tuple[str, list[Flip]] | None:
    """Returns the operator that an `OperatorStatusChanged` is about, and its changes."""
    text = text_of(event)
    match = _OPERATOR.match(text)
    if match is None:
        return None
    # The conditions' own messages are quoted, and may hold anything.
    changes = _QUOTED.sub("", text[match.end() :])
    return match[1], [Flip(*flip) for flip in _FLIP.findall(changes)]
