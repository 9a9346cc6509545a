from detector.config.values import HOUR
from detector.engine import words
from detector.engine.cluster.view import Sign
from detector.engine.findings import Finding
from detector.engine.rule import Look, rule


@rule(
    "Node",
    name="NodeFlapping",
    fires="a node loses Ready {count} times within {window}",
    quiet="planned churn",
    count=3,
    window=HOUR,
    stock={"kubernetes": "KubeNodeReadinessFlapping"},
)
def check(look: Look) -> Finding | None:
    view, start = look.view, look.now - look.limits.window
    seen, reported, recovered = view.sign("lost-ready"), view.sign("went-not-ready"), view.sign("went-ready")
    spans = list(seen.spans) if seen else []
    # The kubelet and the node controller may both report one loss. Two losses have a recovery between them.
    if reported and recovered and not view.sign("cordoned"):
        losses = min(reported.count(start), recovered.count(start) + (reported.last > recovered.last), 100)
        spans += [(time := reported.nth_latest(n + 1), time, 1) for n in range(losses)]
    losses_in_time = Sign(sorted(spans))
    if (count := losses_in_time.count(start)) < look.limits.count:
        return None
    first = losses_in_time.nth_latest(look.limits.count)
    summary = f"has lost Ready {count} times within {words.lasting(look.limits.window)}"
    return Finding(summary, look.previous.since if look.previous else first, until=first + look.limits.window)
