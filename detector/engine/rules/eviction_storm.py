from detector.config.values import MINUTE
from detector.engine import words
from detector.engine.findings import Finding
from detector.engine.rule import Look, rule


@rule(
    "Node",
    name="EvictionStorm",
    fires="{count} pods are evicted from a node within {window}",
    quiet="a drain",
    count=5,
    window=10 * MINUTE,
    outlives=True,
)
def check(look: Look) -> Finding | None:
    sign = look.view.sign("evictions")
    if sign is None or (count := sign.count(sign.last - look.limits.window)) < look.limits.count:
        return None
    since = look.previous.since if look.previous else sign.nth_latest(min(count, 100))
    summary = words.because(
        f"has evicted {count} pods within {words.lasting(look.limits.window)}", sign.message.partition(". ")[0]
    )
    return Finding(summary, since, sign.message, happened=sign.last)
