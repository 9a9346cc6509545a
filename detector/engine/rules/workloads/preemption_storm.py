from detector.config.values import MINUTE
from detector.engine.base import words
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding
from detector.engine.base.keys import title
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.model.signal_names import SignalName


@rule(
    name="PreemptionStorm",
    failure_mode=FailureMode.PREEMPTING,
    fires="a workload has {count} pods of other workloads preempted within {window}, and one of those is left with "
    "no ready pod",
    hint="each of the preempted workloads keeps a ready pod, or runs to an end",
    quiet="placeholders of negative priority",
    count=5,
    window=10 * MINUTE,
    outlives=True,
)
def check(context: RuleContext) -> Finding | None:
    preemptions = context.object.signal(SignalName.PREEMPTING)
    if preemptions is None:
        return None
    window = context.limits.window
    count = preemptions.count_within(window)
    if count < context.limits.count:
        return None
    is_preemptor_known = context.key != context.cluster.key
    what = f"has preempted {count} pods of other workloads" if is_preemptor_known else f"has had {count} pods preempted"
    return Finding(
        f"{what} within {words.lasting(window)}",
        context.onset(preemptions.nth_latest(context.limits.count)),
        remark=f"The latest was {title(preemptions.related)}.",
        next_step=words.kubectl("get", "events", "-A", "--field-selector", "reason=Preempted"),
        happened=preemptions.last,
        hint=context.object.last(SignalName.PREEMPTING_AT_A_COST) < preemptions.last - window,
        subject=context.key,
    )
