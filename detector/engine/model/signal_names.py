"""The names of what is remembered about an object. The values are stored in checkpoints, and never change."""

from enum import StrEnum


class SignalName(StrEnum):
    """A sort of thing that happens to an object, as told by its events or by a change of its state."""

    # A pod's ordinary start.
    SCHEDULED = "scheduled"
    PULLING = "pulling"
    PULLED = "pulled"
    STARTED = "started"
    # What keeps a pod from starting.
    UNSCHEDULABLE = "unschedulable"
    SCALING_UP = "scaling-up"  # an autoscaler is adding a node for it
    NO_SCALE_UP = "no-scale-up"  # an autoscaler will not, or could not
    MOUNT_FAILED = "mount-failed"
    SANDBOX_FAILED = "sandbox-failed"
    DEVICES_FAILED = "devices-failed"
    PULL_FAILED = "pull-failed"
    PULL_BACK_OFF = "pull-backoff"
    PULL_SECRET_MISSING = "pull-secret-missing"  # harmless, unless a pull fails
    START_FAILED = "start-failed"
    STARTUP_PROBE_FAILED = "starting-up"
    # Kept for each container.
    READINESS_PROBE_FAILED = "unready"
    LIVENESS_PROBE_FAILED = "unhealthy"
    BACK_OFF = "backoff"
    RESTARTED = "restarted"
    RESIZED = "resized"  # restarted to be given other resources
    KILLED = "killed"  # for a failed probe or hook
    STOPPED = "stopped"  # with no reason given
    STOPPED_AGAIN = "stopped-again"  # likewise, and known to be of the same pod
    # A pod's end.
    KILL_FAILED = "kill-failed"
    EVICTED = "evicted"  # by the kubelet
    PREEMPTED = "preempted"
    REJECTED = "rejected"  # by the kubelet's admission
    RECREATED = "recreated"  # a static pod, from the same manifest
    # Workloads.
    CREATED = "created"
    CREATE_FAILED = "create-failed"
    JOB_FAILED = "job-failed"
    RUN_SUCCEEDED = "run-succeeded"  # on a CronJob
    HOOK_SUCCEEDED = "hook-succeeded"  # on a namespace, for each work that hooks do
    DESCHEDULED = "descheduled"  # a pod was evicted through the API, outside a drain and at a cost in availability
    DESCHEDULED_AGAIN = "descheduled-again"  # and that pod had replaced another such
    LOG_TAIL = "log-tail"  # kept for each container
    REVISION = "revision"
    DISPLACED = "displaced"  # it lost a pod from the related node
    PODS_REJECTED = "pods-rejected"
    PREEMPTED_BY = "preempted-by"  # on the victim's top owner, and related to the preemptor's
    PREEMPTING = "preempting"  # on the preemptor's top owner, or on the cluster where no event names the preemptor
    PREEMPTING_AT_A_COST = "preempting-at-a-cost"  # likewise, where that left a workload no ready pod
    # Nodes, by their events.
    WENT_NOT_READY = "went-not-ready"
    WENT_NOT_READY_AGAIN = "went-not-ready-again"  # the repeats of one event, kept for each writer
    WENT_READY = "went-ready"
    CORDONED = "cordoned"
    UNCORDONED = "uncordoned"
    REMOVED = "removed"
    SYSTEM_OOM = "system-oom"
    GC_FAILED = "gc-failed"
    MEMORY_PRESSURE = "MemoryPressure"
    NO_MEMORY_PRESSURE = "no-MemoryPressure"
    DISK_PRESSURE = "DiskPressure"
    NO_DISK_PRESSURE = "no-DiskPressure"
    PID_PRESSURE = "PIDPressure"
    NO_PID_PRESSURE = "no-PIDPressure"
    # Nodes, by their state and that of their pods.
    LOST_READY = "lost-ready"
    RETURNED = "returned"  # from a planned absence
    EVICTIONS = "evictions"  # of its pods, by the kubelet
    DRAINED = "drained"  # of a pod, through the eviction API
    CHANGE = "change"  # a reboot
    # OpenShift's operators. All but the first are kept for each condition.
    REPORTED = "reported"
    REPORTED_BAD = "reported-bad"
    REPORTED_GOOD = "reported-good"
    REPORTED_FLIP = "reported-flip"
    FLIP = "flip"
    # Services, autoscalers and CronJobs.
    NO_LOAD_BALANCER = "no-load-balancer"
    LOAD_BALANCER_SYNCED = "load-balancer-synced"
    CANNOT_SCALE = "cannot-scale"
    RESCALED = "rescaled"
    RUN_REFUSED = "run-refused"
    # Volumes and claims.
    DELETE_FAILED = "delete-failed"
    RESIZE_FAILED = "resize-failed"
    PROVISIONING_FAILED = "provisioning-failed"
    PROVISIONING = "provisioning"  # its provisioner has begun an attempt
    PROVISIONING_PROGRESS = "provisioning-progress"  # and says that the work goes on
    PROVISIONED = "provisioned"
    PROVISIONER_ASKED = "provisioner-asked"
    NO_VOLUME_FITS = "no-volume-fits"
    WAITS_FOR_POD = "waits-for-pod"
    # Any object.
    WARNING = "warning"  # kept for each reason that no rule knows
    CUSTOM = "custom"  # kept for each rule of the user's
    NOT_KEPT = "not-kept"  # an event that is harmless, or that a rule covers from other evidence

    def of(self, part: str) -> str:
        """Returns the name under which the signal is kept for one container, condition, reason or rule."""
        return f"{self}:{part}"


class Mark(StrEnum):
    """A state that has no timestamp of its own. The mark says since when it has held."""

    UNGATED = "ungated"  # a pod's scheduling gates are gone
    EVICTED = "evicted"
    PREEMPTED = "preempted"
    REJECTED = "rejected"  # a pod's rejection has been counted
    VICTIM = "victim"  # a pod's preemption has been counted
    GRACE_ENDED = "grace-ended"  # a terminating pod's grace period was set to zero
    SUPERSEDED = "superseded"  # a run of a failed Job's work has succeeded since
    ASKED = "asked"  # a workload's spec was changed
    ADVANCED = "advanced"  # a rollout or an upgrade took a step
    SHRUNK = "shrunk"  # a StatefulSet or an operator's resource was asked for fewer pods
    DOWN = "down"  # a workload has no ready pod
    WELL_POD_MADE = "well-pod-made"  # when the newest of a workload's pods was, of those that served long and are gone
    CORDONED = "cordoned"
    DRAINING = "draining"  # an autoscaler has marked a node for removal, or it is being deleted
    SHUT_DOWN = "shut-down"  # its kubelet announced that, and it has not been Ready since
    EMPTIED = "emptied"  # the last pod that was not one of a node's own agents began to leave it
    FENCED = "fenced"  # a running node was given a taint that keeps pods away
    WOKEN = "woken"  # a retired node is wanted again, and has not been Ready since
    RESTING = "resting"  # a resource is not ready because its owner is idle
    DELIVERED = "delivered"  # a node has taken a pod that it was promised to
    JOINED = "joined"  # a node has been Ready, so it is no longer new


# Signs of ordinary progress. They matter only to show that trouble is over, or is not yet trouble.
PROGRESS = frozenset(
    {SignalName.SCHEDULED, SignalName.PULLING, SignalName.PULLED, SignalName.STARTED, SignalName.CREATED}
)
