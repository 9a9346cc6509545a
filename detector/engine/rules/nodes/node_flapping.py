from detector.config.values import HOUR
from detector.engine.base import words
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.model.object_state import Signal
from detector.engine.model.signal_names import SignalName
from detector.observations.facts import Node

_MOST_DATED = 100  # an event may claim any count


@rule(
    Node,
    name="NodeFlapping",
    failure_mode=FailureMode.NODE_FLAPPING,
    fires="a node loses Ready {count} times within {window}",
    quiet="planned churn",
    count=3,
    window=HOUR,
    stock={"kubernetes": "KubeNodeReadinessFlapping"},
)
def check(context: RuleContext) -> Finding | None:
    window = context.limits.window
    seen = context.object.signal(SignalName.LOST_READY)
    losses = sorted(_times(seen, context.now - window) + _reported_losses(context))
    if len(losses) < context.limits.count:
        return None
    first = losses[-context.limits.count]
    return Finding(
        f"has lost Ready {len(losses)} times within {words.lasting(window)}",
        context.onset(first),
        quote=seen.message if seen else "",
        gist="",
        intro="the last time, its Ready condition said",
        until=first + window,
    )


def _reported_losses(context: RuleContext) -> list[float]:
    """Returns the losses of Ready from before the node's state was first seen.

    The kubelet and the node controller may both report one.
    """
    known, start = context.object, context.now - context.limits.window
    reported, recovered = known.signal(SignalName.WENT_NOT_READY), known.signal(SignalName.WENT_READY)
    if reported is None or known.signal(SignalName.CORDONED):
        return []
    # Two losses have a recovery between them. Or one writer has reported both.
    by_recoveries = recovered.count(start) + (reported.last > recovered.last) if recovered else 0
    by_one_writer = [repeats.count(start) for _, repeats in known.signals_of(SignalName.WENT_NOT_READY_AGAIN)]
    return _times(reported, start)[: max([by_recoveries, *by_one_writer])]


def _times(signal: Signal | None, start: float) -> list[float]:
    """Returns the signal's times since `start`, the latest first."""
    if signal is None:
        return []
    return [signal.nth_latest(n + 1) for n in range(min(signal.count(start), _MOST_DATED))]
