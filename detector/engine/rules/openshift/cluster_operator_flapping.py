from typing import NamedTuple

from detector.config.values import HOUR, MINUTE
from detector.engine.base import words
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.model import planned_maintenance
from detector.engine.model.object_state import Signal
from detector.engine.model.signal_names import SignalName
from detector.engine.model.transitions.openshift import HEALTH
from detector.engine.rules.openshift._operators import suspects
from detector.observations.facts import ClusterOperator

_USUAL_INSTALL = HOUR  # openshift-install gives up after about that long


class _Flips(NamedTuple):
    number: int
    aspect: str
    signal: Signal


@rule(
    ClusterOperator,
    name="ClusterOperatorFlapping",
    failure_mode=FailureMode.OPERATOR_FAILING,
    fires="`Available` or `Degraded` changes {count} times within {window}, in the object or in its events",
    quiet="`Progressing`; a changed message; changes during the install, or while an upgrade reboots the control plane",
    count=4,
    window=30 * MINUTE,
    stock={"openshift": "ClusterOperatorFlapping"},
)
def check(context: RuleContext) -> Finding | None:
    installed = planned_maintenance.install_end(context.cluster)
    seen = _flips(context, SignalName.FLIP, installed or 0.0)
    reported = _flips(context, SignalName.REPORTED_FLIP, _install_by_age(context) if installed is None else installed)
    # Objects and events tell of the same changes, so the one that saw more is believed.
    most = max(seen + reported, key=lambda each: (each.number, each.aspect != HEALTH, each.aspect), default=None)
    if most is None or most.number < context.limits.count:
        return None
    first, window = most.signal.nth_latest(context.limits.count), context.limits.window
    what = "its health" if most.aspect == HEALTH else most.aspect
    return Finding(
        "is flapping",
        context.onset(first),
        reason=f"{what} has changed {most.number} times within {words.lasting(window)}",
        quote=most.signal.message,
        gist="",
        until=first + window,
        suspects=suspects(context, most.signal.message),
    )


def _flips(context: RuleContext, name: SignalName, installed: float) -> list[_Flips]:
    start = max(installed, context.now - context.limits.window)
    return [_Flips(signal.count(start), aspect, signal) for aspect, signal in context.object.signals_of(name)]


def _install_by_age(context: RuleContext) -> float:
    """Returns when the install probably ended, by the operator's own age, for an input with no ClusterVersion."""
    created = context.state.created if context.state else None
    return created + _USUAL_INSTALL if created else 0.0
