from detector.config.values import MINUTE
from detector.engine import words
from detector.engine.evaluation.findings import Finding
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.troubles import Trouble
from detector.observations.facts import Node


@rule(
    Node,
    name="EvictionStorm",
    trouble=Trouble.NODE_PRESSURE,
    fires="{count} pods are evicted from a node within {window}",
    quiet="a drain",
    count=5,
    window=10 * MINUTE,
    outlives=True,
)
def check(context: RuleContext) -> Finding | None:
    signal = context.object.signal("evictions")
    if signal is None or (count := signal.count(signal.last - context.limits.window)) < context.limits.count:
        return None
    since = context.previous.since if context.previous else signal.nth_latest(min(count, 100))
    summary = words.because(
        f"has evicted {count} pods within {words.lasting(context.limits.window)}", signal.message.partition(". ")[0]
    )
    return Finding(summary, since, signal.message, happened=signal.last)
