from detector.config.values import MINUTE
from detector.engine import words
from detector.engine.evaluation.findings import Finding
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.rules.pods._pods import its_node
from detector.engine.troubles import Trouble
from detector.observations.facts import Pod


@rule(
    Pod,
    name="StaticPodChurning",
    trouble=Trouble.CRASHING,
    fires="a static pod is re-created or restarts {count} times within {window}, with the same manifest",
    quiet="a new manifest revision",
    count=4,
    window=30 * MINUTE,
    outlives=True,
)
def check(context: RuleContext) -> Finding | None:
    if not context.object.signals or not context.cluster.is_static(context.key, context.object):
        return None
    count, window = context.limits.count, context.limits.window
    signals = [("been re-created", context.object.signal("recreated"))]
    signals += [("restarted", signal) for _, signal in context.object.signals_of("restarted")]
    for what, signal in signals:
        if signal and (first := signal.nth_latest(count)) + window > context.now:
            times = signal.count(context.now - window)
            summary = f"has {what} {times} times within {words.lasting(window)}, with the same manifest"
            since = context.previous.since if context.previous else first
            return Finding(summary, since, until=first + window, suspects=its_node(context))
    return None
