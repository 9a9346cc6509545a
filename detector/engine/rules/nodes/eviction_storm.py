from detector.config.values import MINUTE
from detector.engine.base import words
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.model.signal_names import SignalName
from detector.observations.facts import Node

_MOST_DATED = 100  # older evictions are not kept one by one


@rule(
    Node,
    name="EvictionStorm",
    failure_mode=FailureMode.NODE_PRESSURE,
    fires="{count} pods are evicted from a node within {window}",
    quiet="a drain",
    count=5,
    window=10 * MINUTE,
    outlives=True,
)
def check(context: RuleContext) -> Finding | None:
    evictions = context.object.signal(SignalName.EVICTIONS)
    if evictions is None:
        return None
    count = evictions.count_within(context.limits.window)
    if count < context.limits.count:
        return None
    first_sentence = evictions.message.partition(". ")[0]
    return Finding(
        words.because(f"has evicted {count} pods within {words.lasting(context.limits.window)}", first_sentence),
        context.onset(evictions.nth_latest(min(count, _MOST_DATED))),
        evictions.message,
        happened=evictions.last,
    )
