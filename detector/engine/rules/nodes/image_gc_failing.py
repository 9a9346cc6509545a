from detector.config.values import MINUTE
from detector.engine import words
from detector.engine.evaluation.findings import Finding
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.troubles import Trouble
from detector.observations.facts import Event, Node


@rule(
    Node,
    name="ImageGCFailing",
    trouble=Trouble.OTHER,
    # Two failed rounds make three events: the second is reported twice.
    fires="image or container garbage collection reports {count} failures within {window}",
    quiet="one `InvalidDiskCapacity` at kubelet start",
    count=3,
    window=30 * MINUTE,
    needs=(Event,),
)
def check(context: RuleContext) -> Finding | None:
    signal = context.object.signal("gc-failed")
    if signal is None or signal.count(signal.last - context.limits.window) < context.limits.count:
        return None
    summary = words.because("keeps failing to collect garbage", signal.message)
    return Finding(summary, signal.began, signal.message, until=signal.last + max(signal.lapse, 6 * MINUTE))
