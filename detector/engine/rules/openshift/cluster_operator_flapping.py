from detector.config.values import HOUR, MINUTE
from detector.engine import words
from detector.engine.cluster import planned_maintenance
from detector.engine.evaluation.findings import Finding
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.rules.openshift._operators import suspects
from detector.engine.troubles import Trouble
from detector.observations.facts import ClusterOperator

_USUAL_INSTALL = HOUR


@rule(
    ClusterOperator,
    name="ClusterOperatorFlapping",
    trouble=Trouble.OPERATOR_FAILING,
    fires="`Available` or `Degraded` changes {count} times within {window}, in the object or in its events",
    quiet="`Progressing`; a changed message; changes during the install, or while an upgrade reboots the control plane",
    count=4,
    window=30 * MINUTE,
    stock={"openshift": "ClusterOperatorFlapping"},
)
def check(context: RuleContext) -> Finding | None:
    installed = planned_maintenance.install_end(context.cluster)
    # With no ClusterVersion, an operator's own age shows which of the old events are from the install.
    guessed = context.state.created + _USUAL_INSTALL if context.state and context.state.created else 0.0
    flips = [(aspect, signal, installed or 0.0) for aspect, signal in context.object.signals_of("flip")]
    flips += [
        (aspect, signal, guessed if installed is None else installed)
        for aspect, signal in context.object.signals_of("reported-flip")
    ]
    window = context.limits.window
    # Objects and events tell of the same changes, so the one that saw more is believed.
    counts = [
        (signal.count(max(start, context.now - window)), aspect != "health", aspect, signal)
        for aspect, signal, start in flips
    ]
    count, _, aspect, signal = max(counts, key=lambda each: each[:3], default=(0, False, "", None))
    if signal is None or count < context.limits.count:
        return None
    first = signal.nth_latest(context.limits.count)
    what = "its health" if aspect == "health" else aspect
    return Finding(
        f"is flapping: {what} has changed {count} times within {words.lasting(window)}",
        context.previous.since if context.previous else first,
        signal.message,
        until=first + window,
        suspects=suspects(context, signal.message),
    )
