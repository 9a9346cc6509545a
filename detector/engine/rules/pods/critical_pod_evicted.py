from detector.engine import words
from detector.engine.evaluation.findings import Finding
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.keys import title
from detector.engine.rules.pods._pods import its_node
from detector.engine.troubles import Trouble
from detector.observations.facts import Pod

_CRITICAL = ("system-node-critical", "system-cluster-critical")


@rule(
    Pod,
    name="CriticalPodEvicted",
    trouble=Trouble.DISPLACED,
    fires="a `system-*-critical` or static pod is preempted or evicted, by the scheduler or the kubelet",
    quiet="a drain; a rollout",
    severity="critical",
    outlives=True,
)
def check(context: RuleContext) -> Finding | None:
    preempted = context.object.signal("preempted")
    signal = preempted or context.object.signal("evicted")
    if signal is None:
        return None
    if not (
        (context.pod and context.pod.priority_class in _CRITICAL)
        or context.cluster.is_static(context.key, context.object)
    ):
        return None
    summary = f"was {'preempted' if preempted else 'evicted'}{f' on node {context.node}' if context.node else ''}"
    summary = f"{summary} by {title(signal.related)}" if signal.related else words.because(summary, signal.message)
    events = words.kubectl(
        "get",
        "events",
        "--field-selector",
        f"involvedObject.name={context.subject.name}",
        namespace=context.subject.namespace,
    )
    return Finding(summary, signal.last, signal.message, events, happened=signal.last, suspects=its_node(context))
