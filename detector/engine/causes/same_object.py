"""Says which failure of an object can explain which other failure of that same object."""

from collections.abc import Set

from detector.engine.base.effects import CLIENT_FAILS, GENERIC, POD_FAILS
from detector.engine.base.failure_modes import FailureMode as Mode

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
    Mode.NODE_IMPAIRED: {Mode.NODE_DOWN, Mode.NODE_FLAPPING, Mode.DRAIN_STUCK},
    Mode.NOT_ADMITTED: {Mode.NODE_DOWN},
    Mode.NODE_DOWN: {Mode.DRAIN_STUCK, Mode.STUCK_TERMINATING},
}
# A cause that may have stood for hours explains these only if they follow it closely.
ONLY_AT_ONCE = frozenset({(Mode.NODE_PRESSURE, Mode.NODE_DOWN)})


def can_explain(cause: Mode, effect: Mode) -> bool:
    if effect is Mode.OTHER:
        return cause is not Mode.OTHER
    if cause in POD_FAILS and effect in GENERIC:
        return True
    return effect in _DIRECT.get(cause, ())
