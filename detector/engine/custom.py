"""Rules that users declare: so many matching events on one object within a window."""

from detector.config.rules import CustomRule
from detector.engine import words
from detector.engine.findings import AlertType, Finding
from detector.engine.rule import Look, Rule


def custom_rule(declared: CustomRule) -> Rule:
    def check(look: Look) -> Finding | None:
        sign = look.view.sign(f"custom:{declared.name}")
        if sign is None or (count := sign.count(sign.last - look.limits.window)) < look.limits.count:
            return None
        summary = f"had {words.counted(count, 'matching event')}"
        since = look.previous.since if look.previous else sign.nth_latest(look.limits.count)
        return Finding(
            words.because(summary, declared.summary or sign.message), since, sign.message, happened=sign.last
        )

    row = AlertType(
        name=declared.name,
        fires="",
        severity=declared.severity,
        count=declared.count,
        window=declared.window,
        explains=False,
    )
    return Rule(row, check, kinds=(), needs_events=True, outlives=True)
