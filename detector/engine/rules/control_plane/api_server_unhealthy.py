from detector.config.values import MINUTE
from detector.engine.base import words
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding
from detector.engine.evaluation.rule import CLUSTER, RuleContext, rule
from detector.observations.facts import APIServerHealth


@rule(
    CLUSTER,
    name="APIServerUnhealthy",
    failure_mode=FailureMode.API_SERVER_FAILING,
    fires="for {after} the API server's `/readyz` fails, or it answers the watcher with 429 or far slower than usual",
    quiet="the watcher's own pacing; a restart",
    after=2 * MINUTE,
)
def check(context: RuleContext) -> Finding | None:
    health = next(iter(context.cluster.all(APIServerHealth)), None)
    if health is None or (fault := _fault(health)) is None:
        return None
    problem, reason = fault
    return Finding(
        f"has an API server that {problem}",
        context.onset(context.now),
        reason=reason,
        next_step=words.kubectl("get", "--raw", "/readyz?verbose"),
        critical=health.ready is False,
    )


def _fault(health: APIServerHealth) -> tuple[str, str] | None:
    """Returns what is wrong with the API server, and why."""
    if health.ready is False:
        return (
            "is not ready",
            f"/readyz fails at {words.listed(health.failing_checks)}" if health.failing_checks else "",
        )
    if health.throttled:
        return "is overloaded", "it answers with 429 Too Many Requests"
    if not health.slow:
        return None
    if health.latency is None or health.usual_latency is None:
        return "answers far slower than usual", ""
    return f"answers in {health.latency * 1000:.0f} ms, where {health.usual_latency * 1000:.0f} ms is usual", ""
