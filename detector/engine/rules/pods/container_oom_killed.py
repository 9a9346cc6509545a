from detector.engine.base import words
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.rules.pods._mechanisms import memory_limit
from detector.engine.rules.pods._pods import named
from detector.observations.facts import Container, Pod


@rule(
    Pod,
    name="ContainerOOMKilled",
    failure_mode=FailureMode.OUT_OF_MEMORY,
    fires="a container was OOM-killed in the last 15m",
    outlives=True,
)
def check(context: RuleContext) -> Finding | None:
    containers = context.pod.containers if context.pod else ()
    kills = [(time, each.name) for each in containers if (time := _killed_at(context, each)) is not None]
    if not kills:
        return None
    time, name = max(kills)
    limit = memory_limit(context, name)
    advice = "" if limit else " Compare its memory limit with what it uses."
    is_dated = any(each.exit and each.exit.finished == time for each in containers)
    when = f"It was last killed at {words.clock(time)}." if is_dated else ""
    return Finding(
        "ran out of memory",
        context.onset(time),
        reason=words.clauses(f"{named(name)} was OOM-killed", limit),
        remark=f"{when}{advice}".strip(),
        happened=min(time, context.object.seen),
    )


def _killed_at(context: RuleContext, container: Container) -> float | None:
    end = container.exit
    if end is None or end.reason != "OOMKilled":
        return None
    if time := end.finished or container.started:
        return time
    if container.state == "running":  # the kill may be of any age
        return None
    return context.object.changed or context.object.first_seen
