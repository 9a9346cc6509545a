from detector.config.values import MINUTE
from detector.engine import words
from detector.engine.findings import Finding
from detector.engine.rule import Look, rule
from detector.engine.rules._pods import its_node


@rule(
    "Pod",
    name="StaticPodChurning",
    fires="a static pod is re-created or restarts {count} times within {window}, with the same manifest",
    quiet="a new manifest revision",
    count=4,
    window=30 * MINUTE,
    outlives=True,
)
def check(look: Look) -> Finding | None:
    if not look.view.signs or not look.cluster.is_static(look.key, look.view):
        return None
    count, window = look.limits.count, look.limits.window
    signs = [("been re-created", look.view.sign("recreated"))]
    signs += [("restarted", sign) for _, sign in look.view.signs_of("restarted")]
    for what, sign in signs:
        if sign and (first := sign.nth_latest(count)) + window > look.now:
            times = sign.count(look.now - window)
            summary = f"has {what} {times} times within {words.lasting(window)}, with the same manifest"
            since = look.previous.since if look.previous else first
            return Finding(summary, since, until=first + window, suspects=its_node(look))
    return None
