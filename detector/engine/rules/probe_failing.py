from detector.config.values import MINUTE
from detector.engine import words
from detector.engine.cluster import churn
from detector.engine.findings import NOT_YET, Finding
from detector.engine.rule import Look, rule
from detector.engine.rules._pods import container, is_over, its_node, logs, named

_SLOWEST_START = 15 * MINUTE  # with no event to show a failed probe, it may only be a long initial delay


@rule(
    "Pod",
    name="ProbeFailing",
    fires="a running container fails a probe for {after}",
    quiet="start-up; shutdown",
    after=5 * MINUTE,
    needs_events=True,
    stock={"kubernetes": "KubePodNotReady"},
)
def check(look: Look) -> Finding | None:
    pod, view = look.pod, look.view
    if is_over(pod) or churn.is_absent(look.cluster, look.node):
        return None
    for name, sign in (*view.signs_of("unready"), *view.signs_of("unhealthy")):
        probed, summary = container(look, name), words.because(f"fails a probe of {named(name)}", sign.message)
        finding = Finding(summary, sign.began, sign.message, logs(look, name), suspects=its_node(look))
        if pod is None or probed is None:
            # Probes run every few seconds, so failures that are minutes apart are not one long failure.
            if look.ongoing(sign, "stopped", "killed") and sign.count(sign.began) >= (sign.last - sign.began) / MINUTE:
                finding.proved, finding.until = sign.last, sign.until
                return finding
        elif probed.state == "running" and not probed.ready and sign.last >= (probed.started or 0):
            finding.since = max(sign.began, pod.ready_changed or 0, probed.started or 0)
            return finding
        elif probed.state == "running" and sign is view.sign(f"unhealthy:{name}") and sign.count(look.now - MINUTE) > 1:
            finding.not_before, finding.until = NOT_YET, sign.last + MINUTE  # the kill that follows is another rule's
            return finding
    unready = (
        next(
            (each for each in pod.containers if each.state == "running" and each.ready is False and not each.init), None
        )
        if pod
        else None
    )
    if pod is None or unready is None or look.ongoing(view.sign("starting-up")):
        return None
    since = max(pod.ready_changed or 0, unready.started or 0) or None
    if look.is_before((since or pod.created or 0) + _SLOWEST_START):
        return None
    return Finding(
        f"has {named(unready.name)} running but not ready", since, "", logs(look, unready.name), suspects=its_node(look)
    )
