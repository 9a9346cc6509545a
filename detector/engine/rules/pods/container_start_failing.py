from detector.config.values import MINUTE
from detector.engine import words
from detector.engine.evaluation.findings import Finding
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.rules._messages import culprit
from detector.engine.rules.pods._pods import START_ERRORS, is_over, its_node, named, placed_at
from detector.engine.troubles import Trouble
from detector.observations.facts import Pod


@rule(
    Pod,
    name="ContainerStartFailing",
    trouble=Trouble.CANNOT_START,
    fires="a container cannot be created or run for {after}, as with a missing ConfigMap key or a bad command",
    after=2 * MINUTE,
    stock={"kubernetes": "KubeContainerWaiting"},
)
def check(context: RuleContext) -> Finding | None:
    pod, signal = context.pod, context.object.signal("start-failed")
    if pod is None:
        if (signal := context.ongoing(signal, "started")) is None:
            return None
        finding = _finding(context, "", signal.message, signal.began)
        finding.proved, finding.until = max(signal.last, context.object.last("backoff")), signal.until
        return finding
    if is_over(pod):
        return None
    for each in pod.containers:
        never_ran = each.exit if each.state != "running" and each.exit and each.exit.reason in START_ERRORS else None
        if never_ran or each.reason in START_ERRORS:
            why = (never_ran and never_ran.message) or each.message or (signal and signal.message) or each.reason
            return _finding(context, each.name, why, context.onset(placed_at(pod), signal))
    return None


def _finding(context: RuleContext, container: str, why: str, since: float | None) -> Finding:
    what, suspects = culprit(why, context.subject.namespace, context.node)
    what = what.rpartition("unable to start container process: ")[2]
    return Finding(
        words.because(f"cannot start {named(container)}", what), since, why, suspects=its_node(context) + suspects
    )
