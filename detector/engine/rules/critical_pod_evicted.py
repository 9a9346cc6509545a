from detector.engine import words
from detector.engine.findings import Finding
from detector.engine.keys import title
from detector.engine.rule import Look, rule
from detector.engine.rules._pods import its_node

_CRITICAL = ("system-node-critical", "system-cluster-critical")


@rule(
    "Pod",
    name="CriticalPodEvicted",
    fires="a `system-*-critical` or static pod is preempted or evicted, by the scheduler or the kubelet",
    quiet="a drain; a rollout",
    severity="critical",
    outlives=True,
)
def check(look: Look) -> Finding | None:
    preempted = look.view.sign("preempted")
    sign = preempted or look.view.sign("evicted")
    if sign is None:
        return None
    if not ((look.pod and look.pod.priority_class in _CRITICAL) or look.cluster.is_static(look.key, look.view)):
        return None
    summary = f"was {'preempted' if preempted else 'evicted'}{f' on node {look.node}' if look.node else ''}"
    summary = f"{summary} by {title(sign.related)}" if sign.related else words.because(summary, sign.message)
    events = words.kubectl(
        "get",
        "events",
        "--field-selector",
        f"involvedObject.name={look.subject.name}",
        namespace=look.subject.namespace,
    )
    return Finding(summary, sign.last, sign.message, events, happened=sign.last, suspects=its_node(look))
