"""Which trouble can have which effect. The rows of relations say it for two objects; this says it for one."""

from collections.abc import Set

from detector.engine.troubles import Trouble as T

# What can keep a pod from ever running, and from staying well once it runs.
CANNOT_RUN = frozenset(
    {T.PODS_REFUSED, T.UNSCHEDULABLE, T.NO_VOLUME, T.NO_SANDBOX, T.NO_IMAGE, T.CANNOT_START, T.STUCK_STARTING}
)
UNWELL = frozenset({T.UNREADY, T.KILLED, T.CRASHING, T.OUT_OF_MEMORY})
POD_FAILS = CANNOT_RUN | UNWELL | {T.DISPLACED}
WORKLOAD_FAILS = POD_FAILS | {T.UNAVAILABLE}
# How a program shows that something it calls does not answer. An init container waits for it.
CLIENT_FAILS = frozenset({T.UNREADY, T.KILLED, T.CRASHING, T.STUCK_STARTING, T.RUN_FAILED, T.UNAVAILABLE})
# These only say that something is wrong with an object. Its other alerts say why.
VAGUE = frozenset({T.UNAVAILABLE, T.RUN_FAILED, T.RUNS_MISSED, T.NOT_READY})
# These show nothing that could harm another object.
INERT = frozenset({T.OTHER, T.DRAIN_STUCK})

_DIRECT: dict[T, Set[T]] = {
    T.NO_VOLUME: {T.STUCK_STARTING},
    T.NO_SANDBOX: {T.STUCK_STARTING, T.STUCK_TERMINATING},
    T.NO_IMAGE: {T.STUCK_STARTING},
    T.CANNOT_START: {T.CRASHING, T.KILLED},
    T.KILLED: {T.CRASHING, T.UNREADY},
    T.OUT_OF_MEMORY: {T.CRASHING, T.UNREADY},
    T.CRASHING: {T.UNREADY, T.STUCK_STARTING},
    T.DISPLACED: {T.UNSCHEDULABLE},
    T.UNAVAILABLE: {T.NOT_READY},
    T.STUCK_TERMINATING: VAGUE,
    T.MISSING_DEPENDENCY: CLIENT_FAILS,
    T.WRONG_PORT: {T.NO_ENDPOINTS},
    T.NODE_FLAPPING: {T.NODE_DOWN},
    T.NODE_PRESSURE: {T.NODE_DOWN},
    T.NOT_ADMITTED: {T.NODE_DOWN},
    T.NODE_DOWN: {T.DRAIN_STUCK, T.STUCK_TERMINATING},
}
# A cause that may have stood for hours explains these only if they follow it closely.
ONLY_AT_ONCE = frozenset({(T.NODE_PRESSURE, T.NODE_DOWN)})


def explains_on_one_object(cause: T, effect: T) -> bool:
    if effect is T.OTHER:
        return cause is not T.OTHER
    if cause in POD_FAILS and effect in VAGUE:
        return True
    return effect in _DIRECT.get(cause, ())
