from detector.engine import words
from detector.engine.findings import Finding
from detector.engine.rule import Look, rule
from detector.engine.rules._pods import its_node, named


@rule("Pod", name="ContainerOOMKilled", fires="a container was OOM-killed in the last 15m", outlives=True)
def check(look: Look) -> Finding | None:
    kills = [
        (each.exit.finished or each.started or (look.view.changed or look.view.met), each)
        for each in (look.pod.containers if look.pod else ())
        if each.exit and each.exit.reason == "OOMKilled"
        if each.exit.finished or each.started or each.state != "running"
    ]
    if not kills:
        return None
    time, victim = max(kills, key=lambda kill: kill[0])
    return Finding(
        f"ran out of memory: {named(victim.name)} was OOM-killed",
        (look.previous and look.previous.since) or time,
        f"It was last killed at {words.moment(time)}. Compare its memory limit with what it uses.",
        happened=min(time, look.view.seen),
        suspects=its_node(look),
    )
