from detector.config.values import MINUTE
from detector.engine import words
from detector.engine.cluster import planned_maintenance
from detector.engine.evaluation.findings import NOT_YET, Finding
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.rules.pods._pods import container, is_over, its_node, logs, named
from detector.engine.troubles import Trouble
from detector.observations.facts import Event, Pod

_SLOWEST_START = 15 * MINUTE  # with no event to show a failed probe, it may only be a long initial delay


@rule(
    Pod,
    name="ProbeFailing",
    trouble=Trouble.UNREADY,
    fires="a running container fails a probe for {after}",
    quiet="start-up; shutdown",
    after=5 * MINUTE,
    needs=(Event,),
    stock={"kubernetes": "KubePodNotReady"},
)
def check(context: RuleContext) -> Finding | None:
    pod, view = context.pod, context.object
    if is_over(pod) or planned_maintenance.is_absent(context.cluster, context.node):
        return None
    for name, signal in (*view.signals_of("unready"), *view.signals_of("unhealthy")):
        probed, summary = container(context, name), words.because(f"fails a probe of {named(name)}", signal.message)
        finding = Finding(summary, signal.began, signal.message, logs(context, name), suspects=its_node(context))
        if pod is None or probed is None:
            # Probes run every few seconds, so failures that are minutes apart are not one long failure.
            if (
                context.ongoing(signal, "stopped", "killed")
                and signal.count(signal.began) >= (signal.last - signal.began) / MINUTE
            ):
                finding.proved, finding.until = signal.last, signal.until
                return finding
        elif probed.state == "running" and not probed.ready and signal.last >= (probed.started or 0):
            finding.since = max(signal.began, pod.ready_changed or 0, probed.started or 0)
            return finding
        elif (
            probed.state == "running"
            and signal is view.signal(f"unhealthy:{name}")
            and signal.count(context.now - MINUTE) > 1
        ):
            finding.not_before, finding.until = NOT_YET, signal.last + MINUTE  # the kill that follows is another rule's
            return finding
    unready = (
        next(
            (each for each in pod.containers if each.state == "running" and each.ready is False and not each.init), None
        )
        if pod
        else None
    )
    if pod is None or unready is None or context.ongoing(view.signal("starting-up")):
        return None
    since = max(pod.ready_changed or 0, unready.started or 0) or None
    if context.is_before((since or pod.created or 0) + _SLOWEST_START):
        return None
    return Finding(
        f"has {named(unready.name)} running but not ready",
        since,
        "",
        logs(context, unready.name),
        suspects=its_node(context),
    )
