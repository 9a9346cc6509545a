from detector.config.values import MINUTE
from detector.engine import words
from detector.engine.evaluation.findings import Finding
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.rules._messages import culprit
from detector.engine.rules.pods._pods import is_over, its_node
from detector.engine.troubles import Trouble
from detector.observations.facts import Event


@rule(
    name="WarningEventRepeating",
    trouble=Trouble.OTHER,
    fires="a Warning that no other rule owns repeats {count} times over at least {after}, and is still going",
    count=20,
    after=10 * MINUTE,
    needs=(Event,),
)
def check(context: RuleContext) -> Finding | None:
    if not context.object.signals or (context.pod and not context.pod.terminating and is_over(context.pod)):
        return None
    repeating = [
        (reason, signal)
        for reason, signal in context.object.signals_of("warning")
        if context.ongoing(signal) and signal.count(signal.began) >= context.limits.count
    ]
    if not repeating:
        return None
    reason, signal = min(
        repeating, key=lambda each: (each[1].last - each[1].began < context.limits.after, each[1].began, each[0])
    )
    what, suspects = culprit(signal.message, context.subject.namespace, context.node)
    return Finding(
        words.because(f"keeps getting the warning {reason}", what),
        signal.began,
        f"{signal.count(signal.began)} times so far: {signal.message}",
        proved=signal.last,
        until=signal.until,
        suspects=its_node(context) + suspects,
    )
