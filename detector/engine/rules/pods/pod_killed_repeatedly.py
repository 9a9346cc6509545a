from detector.config.values import HOUR, MINUTE
from detector.engine.base import words
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import NOT_YET, Finding
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.model.object_state import Signal
from detector.engine.model.signal_names import SignalName
from detector.engine.rules.pods._mechanisms import failing_probe, fatal_probe_message
from detector.engine.rules.pods._pods import container, is_over, logs, named, stable_at
from detector.observations.facts import Container, DaemonSet, Deployment, Event, Pod, ReplicaSet, StatefulSet

_OVERDUE = 1.5  # of the last gap between two kills
_RESTARTING = MINUTE  # the container's state may not yet show the latest kill
_WHEN_STOPPED = (0, 137, 143, None)  # exit codes: of a clean stop, SIGKILL and SIGTERM; a row shows none
_MOST_DATED = 50  # older kills are not kept one by one
_SLOWEST_DESCHEDULER = 20 * MINUTE  # they run every two to ten minutes


@rule(
    Pod,
    Deployment,
    ReplicaSet,
    StatefulSet,
    DaemonSet,
    name="PodKilledRepeatedly",
    failure_mode=FailureMode.KILLED,
    fires="one container of one pod is killed {count} times within {window}, and the pod is not deleted; or a "
    "workload's pods are evicted that often, as by a descheduler, and each time none is left ready",
    quiet="one `Killing` for each container; a name that a new pod uses again; a resize; drains; evictions that cost "
    "no availability",
    count=3,
    window=HOUR,
    needs=(Event,),
)
def check(context: RuleContext) -> Finding | None:
    known = context.object
    if not known.signals or is_over(context.pod):
        return None
    if evictions := known.signal(SignalName.DESCHEDULED_AGAIN):
        return _evicted_repeatedly(context, evictions)
    for_a_reason = [_killed(context, name, kills) for name, kills in known.signals_of(SignalName.KILLED)]
    unexplained = [_killed(context, name, kills) for name, kills in known.signals_of(SignalName.STOPPED_AGAIN)]
    # A first kill for a failed probe is an early sign. An ordinary stop is none.
    findings = [*filter(None, for_a_reason), *(each for each in unexplained if each and each.not_before != NOT_YET)]
    return min(findings, key=lambda finding: finding.not_before, default=None) or _killed_unseen(context)


def _killed_unseen(context: RuleContext) -> Finding | None:
    """Finds the kills that a file has no event of: a liveness probe has kept failing, and each run is as short."""
    if not context.is_a_file or context.object.changed is not None:
        return None
    for name, failures in context.object.signals_of(SignalName.LIVENESS_PROBE_FAILED):
        victim = container(context, name)
        life = _last_life(context, victim, failures) if victim else None
        if victim is None or not life:
            continue
        count = min(victim.restarts or 0, int(min(context.limits.window, context.now - failures.began) / life))
        if count >= context.limits.count:
            return Finding(
                f"has {named(victim.name)} killed about every {words.lasting(life)}",
                failures.began,
                reason=failing_probe(context, victim.name, failures.message) or "it fails its liveness probe",
                quote=failures.message,
                gist="",
                next_step=logs(context, victim.name, "--previous"),
                until=(victim.started or failures.last) + _OVERDUE * life,
            )
    return None


def _last_life(context: RuleContext, victim: Container, failures: Signal) -> float | None:
    """Returns how long a running container last lived, if its probe was failing as it was told to stop."""
    end, created = victim.exit, context.pod.created if context.pod else None
    if victim.state != "running" or end is None or end.finished is None:
        return None
    if end.code not in _WHEN_STOPPED or end.reason == "OOMKilled":
        return None
    if not failures.began <= end.finished <= failures.until:
        return None
    if end.started is not None:
        return end.finished - end.started
    return (end.finished - created) / victim.restarts if created and victim.restarts else None  # a row shows no more


def _killed(context: RuleContext, name: str, kills: Signal) -> Finding | None:
    count = kills.count(context.now - context.limits.window)
    until = _over_at(context, name, kills, count)
    if not count or until <= context.now:
        return None
    probe_said = fatal_probe_message(context, name)
    problem = f"has had {named(name)} killed {words.counted(count, 'time')}"
    if kills.count(kills.began) > count:
        problem += f" within {words.lasting(context.limits.window)}"
    reason = failing_probe(context, name, probe_said)
    if kills is context.object.signal(SignalName.STOPPED_AGAIN.of(name)):
        reason = "the kubelet gives no reason"
    is_enough = count >= context.limits.count or context.was_ready_to_fire
    is_one_look = context.is_a_file and context.object.changed is None  # so the earlier kills were not watched
    return Finding(
        problem,
        context.onset(kills.nth_latest(min(count, _MOST_DATED)), events=[kills] if is_one_look else []),
        reason=reason,
        quote=probe_said if reason else f"{words.sentence(kills.message)} {probe_said}".strip(),
        gist="" if reason else kills.message,
        next_step=logs(context, name, "--previous"),
        until=until,
        not_before=0.0 if is_enough else NOT_YET,
        event_reason=kills.reason,
    )


def _over_at(context: RuleContext, name: str, kills: Signal, count: int) -> float:
    """Returns when the trouble is over: once the container stays up or, without its state, once a kill is overdue."""
    victim = container(context, name)
    if victim is not None and victim.state != "running":
        return kills.last + max(context.limits.window, _RESTARTING)
    if victim is not None and victim.started:
        return max(stable_at(victim) or 0.0, kills.last + _RESTARTING)
    gap = kills.last - kills.nth_latest(2) if count > 1 else 0.0
    return kills.last + max(kills.lapse, _OVERDUE * gap)


def _evicted_repeatedly(context: RuleContext, evictions: Signal) -> Finding | None:
    count = evictions.count(context.now - context.limits.window)
    if count < context.limits.count:
        return None
    return Finding(
        "keeps having its pods evicted, and then their replacements",
        context.onset(evictions.nth_latest(context.limits.count)),
        quote=evictions.message,
        intro=f"{count} times within {words.lasting(context.limits.window)}",
        remark="Each time, no pod was left ready. Their nodes are not being drained. "
        "Look for a descheduler or autoscaler that disagrees with the scheduler.",
        next_step=words.kubectl("get", "events", "--sort-by=.lastTimestamp", namespace=context.subject.namespace),
        until=evictions.last + _SLOWEST_DESCHEDULER,
    )
