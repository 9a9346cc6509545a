"""The kubelet's steps before a pod's first container. Only events tell that one of them is failing."""

from detector.engine import words
from detector.engine.evaluation.findings import Finding, Suspect
from detector.engine.evaluation.rule import RuleContext
from detector.engine.rules._messages import culprit
from detector.engine.rules.pods._pods import has_not_started, its_node, node_excuse


def failing_step(
    context: RuleContext, name: str, summary: str, *later_steps: str, suspects: tuple[Suspect, ...] = ()
) -> Finding | None:
    pod, signal = context.pod, context.object.signal(name)
    if signal is None or signal.last <= context.object.last(
        "pulling", "pulled", "started", "pull-failed", "start-failed", *later_steps
    ):
        return None
    if pod is not None and not has_not_started(pod):
        return None
    what, named = culprit(signal.message, context.subject.namespace, context.node)
    finding = Finding(
        words.because(summary, what), context.onset(None, signal) if context.previous else signal.began, signal.message
    )
    finding.suspects, finding.not_before = its_node(context) + (named or suspects), node_excuse(context, finding.since)
    if pod is None:
        finding.proved, finding.until = signal.last, signal.until
    return finding
