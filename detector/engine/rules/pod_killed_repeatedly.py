from detector.config.values import HOUR, MINUTE
from detector.engine import words
from detector.engine.findings import NOT_YET, Finding
from detector.engine.rule import Look, rule
from detector.engine.rules._pods import container, is_over, its_node, logs, named, stable_at


@rule(
    "Pod",
    name="PodKilledRepeatedly",
    fires="one container of one pod is killed {count} times within {window}, and the pod is not deleted",
    quiet="one `Killing` for each container; a name that a new pod uses again",
    count=3,
    window=HOUR,
    needs_events=True,
)
def check(look: Look) -> Finding | None:
    if is_over(look.pod):
        return None
    early = None
    for name, kills in (*look.view.signs_of("killed"), *look.view.signs_of("stopped-again")):
        victim, count = container(look, name), kills.count(look.now - look.limits.window)
        # It is over once the container stays up. Without its state, once the next kill is overdue.
        until = kills.last + max(kills.lapse, 1.5 * (kills.last - kills.nth_latest(2)) if count > 1 else 0)
        if victim is not None and (victim.started or victim.state != "running"):
            until = max(stable_at(victim) or kills.last + look.limits.window, kills.last + MINUTE)
        if not count or until <= look.now:
            continue
        summary = words.because(f"has had {named(name)} killed {words.counted(count, 'time')}", kills.message)
        probe = look.view.sign(f"unhealthy:{name}")
        since = look.previous.since if look.previous else kills.nth_latest(count if count < 50 else 50)
        finding = Finding(summary, since, probe.message if probe else "", logs(look, name, "--previous"), until)
        finding.suspects = its_node(look)
        if count >= look.limits.count or look.was_ripe:
            return finding
        if kills is look.view.sign(f"killed:{name}"):
            early, finding.not_before = finding, NOT_YET
    return early
