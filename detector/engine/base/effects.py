"""Which trouble can have which effect. The rows of relations say it for two objects; this says it for one."""

from collections.abc import Set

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
# These show nothing that could harm another object.
NEVER_A_CAUSE = frozenset({Mode.OTHER, Mode.DRAIN_STUCK})

_DIRECT: dict[Mode, Set[Mode]] = {
    Mode.NO_VOLUME: {Mode.STUCK_STARTING},
    Mode.NO_SANDBOX: {Mode.STUCK_STARTING, Mode.STUCK_TERMINATING},
    Mode.NO_IMAGE: {Mode.STUCK_STARTING},
    Mode.CANNOT_START: {Mode.CRASHING, Mode.KILLED},
    Mode.KILLED: {Mode.CRASHING, Mode.UNREADY},
    Mode.OUT_OF_MEMORY: {Mode.CRASHING, Mode.UNREADY},
    Mode.CRASHING: {Mode.UNREADY, Mode.STUCK_STARTING},
    Mode.DISPLACED: {Mode.UNSCHEDULABLE},
    Mode.UNAVAILABLE: {Mode.NOT_READY},
    Mode.STUCK_TERMINATING: GENERIC,
    Mode.MISSING_DEPENDENCY: CLIENT_FAILS,
    Mode.WRONG_PORT: {Mode.NO_ENDPOINTS},
    Mode.NODE_FLAPPING: {Mode.NODE_DOWN},
    Mode.NODE_PRESSURE: {Mode.NODE_DOWN},
    Mode.NOT_ADMITTED: {Mode.NODE_DOWN},
    Mode.NODE_DOWN: {Mode.DRAIN_STUCK, Mode.STUCK_TERMINATING},
}
# A cause that may have stood for hours explains these only if they follow it closely.
ONLY_AT_ONCE = frozenset({(Mode.NODE_PRESSURE, Mode.NODE_DOWN)})


def explains_on_one_object(cause: Mode, effect: Mode) -> bool:
    if effect is Mode.OTHER:
        return cause is not Mode.OTHER
    if cause in POD_FAILS and effect in GENERIC:
        return True
    return effect in _DIRECT.get(cause, ())
