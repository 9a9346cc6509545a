from detector.engine.base import words
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding
from detector.engine.base.keys import title
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.model.signal_names import SignalName
from detector.engine.rules.pods._pods import on_node
from detector.observations.facts import Pod

_CRITICAL = ("system-node-critical", "system-cluster-critical")


@rule(
    Pod,
    name="CriticalPodEvicted",
    failure_mode=FailureMode.DISPLACED,
    fires="a `system-*-critical` or static pod is preempted or evicted, by the scheduler or the kubelet",
    quiet="a drain; a rollout",
    severity="critical",
    outlives=True,
)
def check(context: RuleContext) -> Finding | None:
    preempted = context.object.signal(SignalName.PREEMPTED)
    signal = preempted or context.object.signal(SignalName.EVICTED)
    if signal is None or not _is_critical(context):
        return None
    problem = ("was preempted" if preempted else "was evicted") + on_node(context.node)
    quote, remark = signal.message, ""
    if preempted and signal.related:  # the scheduler's own message gives only the preemptor's UID
        problem = f"{problem} by {title(signal.related)}"
        quote, remark = "", "That pod has a higher priority, and no node had room for it."
    pod = context.subject
    events = words.kubectl(
        "get", "events", "--field-selector", f"involvedObject.name={pod.name}", namespace=pod.namespace
    )
    return Finding(
        problem,
        signal.last,
        quote=quote,
        remark=remark,
        next_step=events,
        happened=signal.last,
        event_reason=signal.reason,
    )


def _is_critical(context: RuleContext) -> bool:
    if context.pod and context.pod.priority_class in _CRITICAL:
        return True
    return context.cluster.is_static(context.key, context.object)
