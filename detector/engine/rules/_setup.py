"""The kubelet's steps before a pod's first container. Only events tell that one of them is failing."""

from detector.engine import words
from detector.engine.findings import Finding, Suspect
from detector.engine.rule import Look
from detector.engine.rules._messages import culprit
from detector.engine.rules._pods import has_not_started, its_node, node_excuse


def failing_step(
    look: Look, name: str, summary: str, *later_steps: str, suspects: tuple[Suspect, ...] = ()
) -> Finding | None:
    pod, sign = look.pod, look.view.sign(name)
    if sign is None or sign.last <= look.view.last(
        "pulling", "pulled", "started", "pull-failed", "start-failed", *later_steps
    ):
        return None
    if pod is not None and not has_not_started(pod):
        return None
    what, named = culprit(sign.message, look.subject.namespace, look.node)
    finding = Finding(
        words.because(summary, what), look.onset(None, sign) if look.previous else sign.began, sign.message
    )
    finding.suspects, finding.not_before = its_node(look) + (named or suspects), node_excuse(look, finding.since)
    if pod is None:
        finding.proved, finding.until = sign.last, sign.until
    return finding
