from detector.config.values import MINUTE
from detector.engine.base import words
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.model.signal_names import SignalName
from detector.observations.facts import Pod

_WHAT_RECREATES = "Something keeps deleting its mirror pod, or keeps removing its manifest and putting it back."


@rule(
    Pod,
    name="StaticPodChurning",
    failure_mode=FailureMode.CRASHING,
    fires="a static pod is re-created or restarts {count} times within {window}, with the same manifest",
    quiet="a new manifest revision",
    count=4,
    window=30 * MINUTE,
    outlives=True,
)
def check(context: RuleContext) -> Finding | None:
    known, window = context.object, context.limits.window
    if not known.signals or not context.cluster.is_static(context.key, known):
        return None
    signals = [("been re-created", known.signal(SignalName.RECREATED))]
    signals += [("restarted", signal) for _, signal in known.signals_of(SignalName.RESTARTED)]
    for what, signal in signals:
        if signal is None:
            continue
        first = signal.nth_latest(context.limits.count)
        if first + window > context.now:
            times = signal.count(context.now - window)
            problem = f"has {what} {times} times within {words.lasting(window)}, with the same manifest"
            remark = _WHAT_RECREATES if signal is known.signal(SignalName.RECREATED) else ""
            return Finding(problem, context.onset(first), remark=remark, until=first + window)
    return None
