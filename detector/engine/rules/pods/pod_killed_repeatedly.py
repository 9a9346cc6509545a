from detector.config.values import HOUR, MINUTE
from detector.engine import words
from detector.engine.evaluation.findings import NOT_YET, Finding
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.rules.pods._pods import container, is_over, its_node, logs, named, stable_at
from detector.engine.troubles import Trouble
from detector.observations.facts import Event, Pod


@rule(
    Pod,
    name="PodKilledRepeatedly",
    trouble=Trouble.UNREADY,
    fires="one container of one pod is killed {count} times within {window}, and the pod is not deleted",
    quiet="one `Killing` for each container; a name that a new pod uses again",
    count=3,
    window=HOUR,
    needs=(Event,),
)
def check(context: RuleContext) -> Finding | None:
    if is_over(context.pod):
        return None
    early = None
    for name, kills in (*context.object.signals_of("killed"), *context.object.signals_of("stopped-again")):
        victim, count = container(context, name), kills.count(context.now - context.limits.window)
        # It is over once the container stays up. Without its state, once the next kill is overdue.
        until = kills.last + max(kills.lapse, 1.5 * (kills.last - kills.nth_latest(2)) if count > 1 else 0)
        if victim is not None and (victim.started or victim.state != "running"):
            until = max(stable_at(victim) or kills.last + context.limits.window, kills.last + MINUTE)
        if not count or until <= context.now:
            continue
        summary = words.because(f"has had {named(name)} killed {words.counted(count, 'time')}", kills.message)
        probe = context.object.signal(f"unhealthy:{name}")
        since = context.previous.since if context.previous else kills.nth_latest(count if count < 50 else 50)
        finding = Finding(summary, since, probe.message if probe else "", logs(context, name, "--previous"), until)
        finding.suspects = its_node(context)
        if count >= context.limits.count or context.was_ready_to_fire:
            return finding
        if kills is context.object.signal(f"killed:{name}"):
            early, finding.not_before = finding, NOT_YET
    return early
