from detector.config.values import MINUTE
from detector.engine import words
from detector.engine.findings import Finding
from detector.engine.rule import Look, rule
from detector.engine.rules._messages import culprit
from detector.engine.rules._pods import START_ERRORS, is_over, its_node, named, placed_at


@rule(
    "Pod",
    name="ContainerStartFailing",
    fires="a container cannot be created or run for {after}, as with a missing ConfigMap key or a bad command",
    after=2 * MINUTE,
    stock={"kubernetes": "KubeContainerWaiting"},
)
def check(look: Look) -> Finding | None:
    pod, sign = look.pod, look.view.sign("start-failed")
    if pod is None:
        if (sign := look.ongoing(sign, "started")) is None:
            return None
        finding = _finding(look, "", sign.message, sign.began)
        finding.proved, finding.until = max(sign.last, look.view.last("backoff")), sign.until
        return finding
    if is_over(pod):
        return None
    for each in pod.containers:
        never_ran = each.exit if each.state != "running" and each.exit and each.exit.reason in START_ERRORS else None
        if never_ran or each.reason in START_ERRORS:
            why = (never_ran and never_ran.message) or each.message or (sign and sign.message) or each.reason
            return _finding(look, each.name, why, look.onset(placed_at(pod), sign))
    return None


def _finding(look: Look, container: str, why: str, since: float | None) -> Finding:
    what, suspects = culprit(why, look.subject.namespace, look.node)
    what = what.rpartition("unable to start container process: ")[2]
    return Finding(
        words.because(f"cannot start {named(container)}", what), since, why, suspects=its_node(look) + suspects
    )
