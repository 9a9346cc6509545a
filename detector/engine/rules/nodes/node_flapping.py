from detector.config.values import HOUR
from detector.engine import words
from detector.engine.cluster.object_state import Signal
from detector.engine.evaluation.findings import Finding
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.troubles import Trouble
from detector.observations.facts import Node


@rule(
    Node,
    name="NodeFlapping",
    trouble=Trouble.NODE_DOWN,
    fires="a node loses Ready {count} times within {window}",
    quiet="planned churn",
    count=3,
    window=HOUR,
    stock={"kubernetes": "KubeNodeReadinessFlapping"},
)
def check(context: RuleContext) -> Finding | None:
    view, start = context.object, context.now - context.limits.window
    seen, reported, recovered = view.signal("lost-ready"), view.signal("went-not-ready"), view.signal("went-ready")
    spans = list(seen.spans) if seen else []
    # The kubelet and the node controller may both report one loss. Two losses have a recovery between them.
    if reported and recovered and not view.signal("cordoned"):
        losses = min(reported.count(start), recovered.count(start) + (reported.last > recovered.last), 100)
        spans += [(time := reported.nth_latest(n + 1), time, 1) for n in range(losses)]
    losses_in_time = Signal(sorted(spans))
    if (count := losses_in_time.count(start)) < context.limits.count:
        return None
    first = losses_in_time.nth_latest(context.limits.count)
    summary = f"has lost Ready {count} times within {words.lasting(context.limits.window)}"
    return Finding(summary, context.previous.since if context.previous else first, until=first + context.limits.window)
