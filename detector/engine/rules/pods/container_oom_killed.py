from detector.engine import words
from detector.engine.evaluation.findings import Finding
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.rules.pods._pods import its_node, named
from detector.engine.troubles import Trouble
from detector.observations.facts import Pod


@rule(
    Pod,
    name="ContainerOOMKilled",
    trouble=Trouble.OUT_OF_MEMORY,
    fires="a container was OOM-killed in the last 15m",
    outlives=True,
)
def check(context: RuleContext) -> Finding | None:
    kills = [
        (each.exit.finished or each.started or (context.object.changed or context.object.first_seen), each)
        for each in (context.pod.containers if context.pod else ())
        if each.exit and each.exit.reason == "OOMKilled"
        if each.exit.finished or each.started or each.state != "running"
    ]
    if not kills:
        return None
    time, victim = max(kills, key=lambda kill: kill[0])
    return Finding(
        f"ran out of memory: {named(victim.name)} was OOM-killed",
        (context.previous and context.previous.since) or time,
        f"It was last killed at {words.moment(time)}. Compare its memory limit with what it uses.",
        happened=min(time, context.object.seen),
        suspects=its_node(context),
    )
