"""Rules that users declare: so many matching events on one object within a window."""

from detector.config.rules import CustomRule
from detector.engine import words
from detector.engine.evaluation.findings import AlertType, Finding
from detector.engine.evaluation.rule import Rule, RuleContext


def custom_rule(declared: CustomRule) -> Rule:
    def check(context: RuleContext) -> Finding | None:
        signal = context.object.signal(f"custom:{declared.name}")
        if signal is None or (count := signal.count(signal.last - context.limits.window)) < context.limits.count:
            return None
        summary = f"had {words.counted(count, 'matching event')}"
        since = context.previous.since if context.previous else signal.nth_latest(context.limits.count)
        return Finding(
            words.because(summary, declared.summary or signal.message), since, signal.message, happened=signal.last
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
