from detector.config.values import MINUTE
from detector.engine.base import words
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.model.signal_names import SignalName
from detector.observations.facts import Event, Node

_NEXT_ROUND = 6 * MINUTE  # the kubelet collects images every five


@rule(
    Node,
    name="ImageGCFailing",
    failure_mode=FailureMode.OTHER,
    fires="image or container garbage collection reports {count} failures within {window}",
    quiet="one `InvalidDiskCapacity` at kubelet start",
    count=3,  # two failed rounds make three events: the second is reported twice
    window=30 * MINUTE,
    needs=(Event,),
)
def check(context: RuleContext) -> Finding | None:
    failures = context.object.signal(SignalName.GC_FAILED)
    if failures is None or failures.count_within(context.limits.window) < context.limits.count:
        return None
    return Finding(
        words.because("keeps failing to collect garbage", failures.message),
        failures.began,
        failures.message,
        until=failures.last + max(failures.lapse, _NEXT_ROUND),
        event_reason=failures.reason,
    )
