"""What events mean on the kinds that a role need not grant.

Such a Warning is also kept for WarningEventRepeating, which reports it wherever its object cannot be seen.
"""

from enum import StrEnum

from detector.observations.facts import CustomResource, Object, PersistentVolume, Service
from detector.observations.health import State


class OptionalSignal(StrEnum):
    """The values are stored in checkpoints, and never change."""

    NO_LOAD_BALANCER = "no-load-balancer"
    CANNOT_SCALE = "cannot-scale"
    RESCALED = "rescaled"
    RUN_REFUSED = "run-refused"
    DELETE_FAILED = "delete-failed"
    RESIZE_FAILED = "resize-failed"
    PROVISIONING_FAILED = "provisioning-failed"
    PROVISIONER_ASKED = "provisioner-asked"
    NO_VOLUME_FITS = "no-volume-fits"
    WAITS_FOR_POD = "waits-for-pod"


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
_REFUSED_RUNS = ("FailedCreate", "InvalidSchedule", "MissSchedule", "UnknownTimeZone")

# By kind and reason: a signal; or (pattern in the message, signal) pairs, of which the first match counts.
REASONS: dict[str, dict[str, StrEnum | tuple[tuple[str, StrEnum], ...]]] = {
    "CronJob": dict.fromkeys(_REFUSED_RUNS, OptionalSignal.RUN_REFUSED),
    "HorizontalPodAutoscaler": {
        **dict.fromkeys(_AUTOSCALER_FAILURES, OptionalSignal.CANNOT_SCALE),
        "SuccessfulRescale": OptionalSignal.RESCALED,
    },
    "PersistentVolume": {"VolumeFailedDelete": OptionalSignal.DELETE_FAILED},
    "PersistentVolumeClaim": {
        "ExternalProvisioning": OptionalSignal.PROVISIONER_ASKED,
        "FailedBinding": OptionalSignal.NO_VOLUME_FITS,
        "ProvisioningFailed": OptionalSignal.PROVISIONING_FAILED,
        "VolumeResizeFailed": OptionalSignal.RESIZE_FAILED,
        "WaitForFirstConsumer": OptionalSignal.WAITS_FOR_POD,
        "WaitForPodScheduled": OptionalSignal.WAITS_FOR_POD,
    },
    "Service": dict.fromkeys(_LOAD_BALANCER_FAILURES, OptionalSignal.NO_LOAD_BALANCER),
}

# The kinds whose rules need no more than these events, so that WarningEventRepeating always yields to them.
JUDGED_BY_EVENTS_ALONE: frozenset[str] = frozenset({"HorizontalPodAutoscaler"})


def is_reported(state: Object) -> bool:
    """Whether the rule that knows this kind's Warnings would report them, on an object in this state."""
    if isinstance(state, Service):  # a load balancer that has its address can still fail to be updated
        return state.has_address is False
    if isinstance(state, PersistentVolume):
        return state.phase in ("Released", "Failed")
    return True


def yields_every_warning(state: Object) -> bool:
    """A custom resource's reasons are its controller's own. While it says that it is failing, they are that alert's."""
    if not isinstance(state, CustomResource) or state.health is None:
        return False
    return state.health.state is State.FAILING and not state.health.single_run
