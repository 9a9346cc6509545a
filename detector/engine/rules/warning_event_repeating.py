from detector.config.values import MINUTE
from detector.engine import words
from detector.engine.findings import Finding
from detector.engine.rule import Look, rule
from detector.engine.rules._messages import culprit
from detector.engine.rules._pods import is_over, its_node


@rule(
    name="WarningEventRepeating",
    fires="a Warning that no other rule owns repeats {count} times over at least {after}, and is still going",
    count=20,
    after=10 * MINUTE,
    needs_events=True,
    explains=False,
)
def check(look: Look) -> Finding | None:
    if not look.view.signs or (look.pod and not look.pod.terminating and is_over(look.pod)):
        return None
    repeating = [
        (reason, sign)
        for reason, sign in look.view.signs_of("warning")
        if look.ongoing(sign) and sign.count(sign.began) >= look.limits.count
    ]
    if not repeating:
        return None
    reason, sign = min(
        repeating, key=lambda each: (each[1].last - each[1].began < look.limits.after, each[1].began, each[0])
    )
    what, suspects = culprit(sign.message, look.subject.namespace, look.node)
    return Finding(
        words.because(f"keeps getting the warning {reason}", what),
        sign.began,
        f"{sign.count(sign.began)} times so far: {sign.message}",
        proved=sign.last,
        until=sign.until,
        suspects=its_node(look) + suspects,
    )
