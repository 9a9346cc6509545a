"""Names the sets of failure modes that have like causes or like effects."""

from detector.engine.base.failure_modes import FailureMode as Mode

# What can keep a pod from ever running, and from staying well once it runs.
CANNOT_RUN = frozenset(
    {
        Mode.PODS_REFUSED,
        Mode.UNSCHEDULABLE,
        Mode.NO_VOLUME,
        Mode.NO_SANDBOX,
        Mode.NO_IMAGE,
        Mode.CANNOT_START,
        Mode.STUCK_STARTING,
    }
)
UNWELL = frozenset({Mode.UNREADY, Mode.KILLED, Mode.CRASHING, Mode.OUT_OF_MEMORY})
POD_FAILS = CANNOT_RUN | UNWELL | {Mode.DISPLACED}
WORKLOAD_FAILS = POD_FAILS | {Mode.UNAVAILABLE}
# How a program shows that something it calls does not answer. An init container waits for it.
CLIENT_FAILS = frozenset(
    {Mode.UNREADY, Mode.KILLED, Mode.CRASHING, Mode.STUCK_STARTING, Mode.RUN_FAILED, Mode.UNAVAILABLE}
)
# These only say that something is wrong with an object. Its other alerts say why.
GENERIC = frozenset({Mode.UNAVAILABLE, Mode.RUN_FAILED, Mode.RUNS_MISSED, Mode.NOT_READY})
# These do not tell whether the fault is in the object that shows them.
MOSTLY_SYMPTOMS = (
    CLIENT_FAILS
    | GENERIC
    | {Mode.PODS_REFUSED, Mode.UNSCHEDULABLE, Mode.NO_VOLUME, Mode.NO_SANDBOX, Mode.CANNOT_START, Mode.DISPLACED}
    | {Mode.OUT_OF_MEMORY, Mode.NO_ENDPOINTS, Mode.OTHER}
)
# These show nothing that could harm another object.
NEVER_A_CAUSE = frozenset({Mode.OTHER, Mode.DRAIN_STUCK})


def ways_like(mode: Mode) -> frozenset[Mode]:
    """Returns the failure modes that count as the same. One fault can make one program crash and another hang."""
    return UNWELL if mode in UNWELL else frozenset({mode})
