"""What events mean. Reasons are reused and wordings change between releases, so this is the one place that knows."""

import re

from detector.observations.facts import Event

OWNED = "owned"  # a rule covers it from other evidence, or it is harmless: nothing to keep
_COMBINED = "(combined from similar events): "

# kind: reason: the signal, or (pattern in the message, signal) pairs of which the first match counts.
# A signal that ends in ":" is kept for each container.
_Row = str | tuple[tuple[str, str], ...]
_CONTROLLER: dict[str, _Row] = {"FailedCreate": "create-failed", "SuccessfulCreate": "created"}
_MEANINGS: dict[str, dict[str, _Row]] = {
    "Pod": {
        "Scheduled": "scheduled",
        "Pulling": "pulling",
        "Pulled": "pulled",
        "Started": "started",
        "FailedScheduling": "unschedulable",
        "TriggeredScaleUp": "scaling-up",
        "Nominated": "scaling-up",
        "Killing": (
            ("failed (liveness|startup) probe|is unhealthy|failed Liveness|Hook", "killed:"),
            ("definition changed", OWNED),
            ("", "stopped:"),
        ),
        "BackOff": (("pulling image", "pull-backoff"), ("", "backoff:")),
        "Failed": (
            ("Failed to pull image|Failed to apply default image tag", "pull-failed"),
            ("ErrImage|ImagePullBackOff|InvalidImageName|ImageInspectError", "pull-backoff"),
            ("", "start-failed"),
        ),
        "InspectFailed": "pull-failed",
        "ErrImageNeverPull": "pull-failed",
        "FailedSync": OWNED,
        "FailedMount": "mount-failed",
        "FailedAttachVolume": "mount-failed",
        "FailedMapVolume": "mount-failed",
        "FailedCreatePodSandBox": "sandbox-failed",
        "NetworkNotReady": "sandbox-failed",
        "Unhealthy": (("^Startup", "starting-up"), ("^Liveness", "unhealthy:"), ("", "unready:")),
        "ProbeError": OWNED,  # OpenShift's longer copy of Unhealthy
        "FailedKillPod": "kill-failed",
        "FailedPreStopHook": "kill-failed",
        "Evicted": (("Underutilized|Drifted|Expired|Empty|Evicted pod|Updater|descheduler", OWNED), ("", "evicted")),
        "Preempted": "preempted",
        "Preempting": "preempted",
        "NodeNotReady": OWNED,
    },
    "Node": {
        "NodeNotReady": "went-not-ready",
        "NodeReady": "went-ready",
        "NodeNotSchedulable": "cordoned",
        "NodeSchedulable": "uncordoned",
        "RemovingNode": "removed",
        "DeletingNode": "removed",
        "Rebooted": "change",
        "NodeHasDiskPressure": "DiskPressure",
        "NodeHasNoDiskPressure": "no-DiskPressure",
        "NodeHasInsufficientMemory": "MemoryPressure",
        "NodeHasSufficientMemory": "no-MemoryPressure",
        "NodeHasInsufficientPID": "PIDPressure",
        "NodeHasSufficientPID": "no-PIDPressure",
        "EvictionThresholdMet": (("memory", "MemoryPressure"), ("pids", "PIDPressure"), ("", "DiskPressure")),
        "ImageGCFailed": "gc-failed",
        "ContainerGCFailed": "gc-failed",
        "FreeDiskSpaceFailed": "gc-failed",
        "InvalidDiskCapacity": OWNED,
    },
    "ReplicaSet": _CONTROLLER,
    "ReplicationController": _CONTROLLER,
    "StatefulSet": _CONTROLLER,
    "DaemonSet": _CONTROLLER,
    "Job": {**_CONTROLLER, "BackoffLimitExceeded": "job-failed", "DeadlineExceeded": "job-failed"},
}
# Signs of ordinary progress. They matter only to show that trouble is over, or is not yet trouble.
PROGRESS = frozenset({"scheduled", "pulling", "pulled", "started", "created"})

_CONTAINER = re.compile(r"(?:[Cc]ontainer) \"?([a-z0-9][a-z0-9-]*)\"?(?: failed| in pod| is unhealthy|$)")
_OPERATOR = re.compile(r"Status for (?:clusteroperator/|operator )(\S+) changed: ")
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*+(?:"|\\?$)', re.DOTALL)
_FLIP = re.compile(r"(?:^|,) ?(Available|Degraded) changed from (\w+) to (\w+)")


def text_of(event: Event) -> str:
    return event.message.removeprefix(_COMBINED).strip()


def meaning(event: Event) -> str | None:
    """The signal that the event is, or None if no rule knows it."""
    reasons = _MEANINGS.get(event.about.kind)
    row = reasons.get(event.reason) if reasons else None
    if row is None or isinstance(row, str):
        return row
    text = text_of(event)
    signal = next(signal for pattern, signal in row if re.search(pattern, text))
    if signal.endswith(":"):
        return signal + (event.container or ((named := _CONTAINER.search(text)) and named[1]) or "")
    return signal


def operator_report(event: Event) -> tuple[str, list[tuple[str, str, str]]] | None:
    """The operator that an `OperatorStatusChanged` is about, and its changes as (condition, from, to)."""
    text = text_of(event)
    match = _OPERATOR.match(text)
    return (match[1], _FLIP.findall(_QUOTED.sub("", text[match.end() :]))) if match else None
