"""Translates what a kind's row says of a change into the failure modes that it can cause, and typically does."""

import functools

from detector.engine.base import effects
from detector.engine.base.failure_modes import FailureMode as Mode
from detector.engine.model import fields
from detector.engine.model.change_log import ChangeRow, ChangeType
from detector.observations.tracking import Harm, Stance, Tracking

_ALL = frozenset(Mode)
_MODES = {
    Harm.REFUSED: {Mode.PODS_REFUSED, Mode.QUOTA_FULL},
    Harm.UNPLACED: {Mode.UNSCHEDULABLE, Mode.PREEMPTING},
    Harm.NO_VOLUME: {Mode.NO_VOLUME, Mode.UNBOUND, Mode.VOLUME_FAILED},
    Harm.NO_IMAGE: {Mode.NO_IMAGE},
    Harm.CANNOT_START: {Mode.CANNOT_START, Mode.NO_SANDBOX, Mode.STUCK_STARTING},
    Harm.MISBEHAVES: {*effects.CLIENT_FAILS, Mode.MISSING_DEPENDENCY, Mode.NOT_READY},
    Harm.OUT_OF_MEMORY: {Mode.OUT_OF_MEMORY},
    Harm.DISPLACED: {Mode.DISPLACED, Mode.PREEMPTING},
    Harm.HOLDS_DRAIN: {Mode.DRAIN_STUCK},
    Harm.UNROUTED: {Mode.NO_ENDPOINTS, Mode.WRONG_PORT, Mode.NO_ADDRESS, Mode.MISSING_DEPENDENCY, Mode.NOT_ANSWERING},
    Harm.NOT_SCALED: {Mode.CANNOT_SCALE},
    Harm.NOT_RUN: {Mode.RUNS_MISSED},
    Harm.ANYTHING: set(_ALL),
}
_VAGUE = effects.GENERIC | {Mode.OTHER}  # any harm can show as one of these
_GONE = frozenset({Mode.REMOVED, Mode.NO_ENDPOINTS, Mode.UNAVAILABLE})
_RESTARTING = frozenset(
    {Mode.NODE_DOWN, Mode.NODE_FLAPPING, Mode.NODE_IMPAIRED, Mode.OPERATOR_FAILING, Mode.UPGRADE_FAILING}
)
_TYPICAL_OF_ITSELF = {
    ChangeType.CREATED: _ALL - {Mode.OTHER, Mode.DISPLACED, Mode.STUCK_TERMINATING},  # it has never worked
    ChangeType.DELETED: _GONE,
    ChangeType.DELETING: frozenset({Mode.STUCK_TERMINATING}),
    ChangeType.CORDONED: frozenset({Mode.DRAIN_STUCK}),
    ChangeType.REBOOTED: _RESTARTING,
    ChangeType.UPGRADED: _RESTARTING | {Mode.NOT_READY},
}


@functools.cache
def _modes(harm: Harm) -> frozenset[Mode]:
    return frozenset(mode for each in harm for mode in _MODES[each])


_OF_A_CLOSED_NODE = _modes(Harm.UNPLACED | Harm.DISPLACED | Harm.HOLDS_DRAIN) | _VAGUE | _GONE
_OF_SCALING = _modes(Harm.REFUSED | Harm.UNPLACED | Harm.NO_VOLUME | Harm.NOT_SCALED) | _VAGUE
_OF_BEING_NEW = _ALL - {Mode.STUCK_TERMINATING}


def can_cause(row: ChangeRow, tracking: Tracking, *, is_own: bool) -> frozenset[Mode]:
    """Returns the failure modes that are possible. `is_own` is for a row of the subject itself, or of its owner."""
    if row.aspect == fields.TAINT or row.type == ChangeType.CORDONED:
        return _OF_A_CLOSED_NODE
    if not is_own:
        return _modes(tracking.can_cause) | _VAGUE
    if row.aspect == fields.LABEL:  # which is for the pods there to read
        return _VAGUE
    if row.type == ChangeType.SCALED and "0" not in (row.old, row.new):
        return _OF_SCALING
    return _OF_BEING_NEW if row.type == ChangeType.CREATED else _ALL


def fits(row: ChangeRow, tracking: Tracking, *, is_own: bool) -> frozenset[Mode]:
    """Returns the failure modes that such a change typically has."""
    if is_own and row.type in _TYPICAL_OF_ITSELF:
        return _TYPICAL_OF_ITSELF[row.type]
    if row.type == ChangeType.SCALED and row.new == "0":
        return _GONE
    if _is_benign(row, tracking):
        return frozenset()
    typical = _modes(tracking.by_aspect.get(row.aspect, tracking.typically))
    if is_own and row.type == ChangeType.EDITED and "." in row.key.partition("/")[0]:
        return typical | {Mode.NOT_READY, *effects.WORKLOAD_FAILS}  # a custom resource's spec is what its pods run with
    return typical


def _is_benign(row: ChangeRow, tracking: Tracking) -> bool:
    """Returns whether the change only gives something, or only lifts a restriction."""
    if row.type == ChangeType.CREATED:
        return tracking.stance is Stance.PROVIDES
    if row.type in (ChangeType.DELETED, ChangeType.DELETING):
        return tracking.stance is Stance.RESTRICTS
    if row.aspect == fields.TAINT:
        return row.new == fields.NONE
    if row.aspect not in tracking.grants:
        return False
    is_widened = bool(row.old) and set(row.old.split(", ")) < set(row.new.split(", "))
    return row.old == fields.NONE or is_widened
