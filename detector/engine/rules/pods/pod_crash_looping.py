from detector.config.values import HOUR, MINUTE
from detector.engine.base import words
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import NOT_YET, Finding
from detector.engine.base.keys import key_of
from detector.engine.evaluation.evidence import Evidence, evidence, of_signal
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.model import restart_delays
from detector.engine.model.object_state import Signal
from detector.engine.model.signal_names import SignalName
from detector.engine.rules.pods._mechanisms import (
    failing_probe,
    fatal_probe_message,
    log_tail,
    memory_limit,
)
from detector.engine.rules.pods._pods import STABLE, container, is_over, logs, named, placed_at, stable_at
from detector.observations.facts import Container, Job, Pod

_DEFAULT_BACKOFF_LIMIT = 6
_LONGEST_RETRYING = HOUR  # six retries take ten minutes, but a Job's limit may be all but endless
_EXIT_CODES: dict[int | None, str] = {
    0: "it ends without an error, but is meant to keep running",
    126: "a shell exits so when a command cannot be run",
    127: "a shell exits so when a command is not found",
    132: "that is an illegal instruction, as of a program built for another processor",
    134: "that is an abort",
    137: "it was killed with SIGKILL",
    139: "that is a segmentation fault",
    143: "it was told to stop with SIGTERM",
}
_STOPPING = MINUTE  # between the kubelet's kill and the container's end


@rule(
    Pod,
    name="PodCrashLooping",
    failure_mode=FailureMode.CRASHING,
    fires="a container, or an init container, has restarted {count} times within {window} and has crashed again, "
    "{after} or more after its first crash",
    quiet="restarts long ago, or only at the start; restarts for a resize; a Job within its `backoffLimit`; "
    "a bare pod that exits 0",
    count=3,
    window=30 * MINUTE,
    after=0.0,
    stock={"kubernetes": "KubePodCrashLooping"},
)
def check(context: RuleContext) -> Finding | None:
    loop = evidence(context, Pod, _in_state, _in_events)
    if loop is None:
        return None
    crashing = container(context, loop.part)
    finding = loop.finding("is crash looping", next_step=logs(context, loop.part, "--previous"))
    is_init = crashing is not None and crashing.init and not crashing.sidecar
    history = f"{named(loop.part, is_init=is_init)} {_history(crashing)}"
    mechanism, quote = _mechanism(context, loop.part, crashing)
    if quote:
        finding.intro, finding.quote = words.clauses(history, mechanism), quote
    else:
        finding.reason, finding.gist = words.clauses(history, mechanism), ""
    finding.remark = log_tail(context, loop.part, loop.since, finding.quote)
    if not finding.remark and loop.message not in ("", finding.quote):
        finding.remark = f"It ended with: {loop.message}"
    return finding


def _history(crashing: Container | None) -> str:
    if crashing is None:
        return "is in back-off"
    text, end = f"has restarted {words.counted(crashing.restarts or 0, 'time')}", crashing.exit
    if end is None or end.code is None:
        return text
    return f"{text} (last exit {end.code}, {end.reason})" if end.reason else f"{text} (last exit {end.code})"


def _mechanism(context: RuleContext, name: str, crashing: Container | None) -> tuple[str, str]:
    """Returns our clause on why the container dies, and the cluster's words that it leads up to, if it needs any."""
    end = crashing.exit if crashing else None
    if end and end.reason == "OOMKilled":
        return memory_limit(context, name), ""
    if probe_said := fatal_probe_message(context, name):
        diagnosis = failing_probe(context, name, probe_said)
        return (diagnosis, "") if diagnosis else ("a probe has it killed", probe_said)
    if end and end.message:
        return "it ended with", end.message
    return _EXIT_CODES.get(end.code, "") if end else "", ""


def _in_events(context: RuleContext) -> Evidence | None:
    """Finds a crash loop by how long BackOff events have gone on, since their count is not that of restarts."""
    needed = min(restart_delays.spent_on(context.limits.count), context.limits.window)
    for name, signal in context.object.signals_of(SignalName.BACK_OFF):
        if context.ongoing(signal) and not _was_resized(context, name, signal.last):
            is_long_enough = signal.last - signal.began >= needed
            return of_signal(signal, name)._replace(message="", not_before=0.0 if is_long_enough else NOT_YET)
    return None


def _in_state(context: RuleContext, pod: Pod) -> Evidence | None:
    if not pod.containers:
        return _in_events(context)
    if is_over(pod):
        return None
    loops = [loop for each in pod.containers if (loop := _loop(context, pod, each))]
    return min(loops, key=lambda loop: loop.not_before, default=None)


def _loop(context: RuleContext, pod: Pod, container: Container) -> Evidence | None:
    back_off = context.ongoing(context.object.signal_for(SignalName.BACK_OFF, container.name))
    by_age = _age_shows_a_loop(context, pod, container)
    is_shown = by_age or _wait_shows_a_loop(context, container)
    is_known = bool(back_off or context.previous or is_shown)
    until = _recovered_at(context, pod, container)
    if not _is_in_a_loop(context, container, until, is_known) or _is_meant(context, pod, container):
        return None

    since = _onset(context, pod, container, back_off, by_age)
    # One that is running may have come through, as an app does that crashes until its database is up.
    needed = context.limits.count + (container.state == "running")
    if context.was_ready_to_fire:
        not_before = 0.0
    elif is_shown or _recent_restarts(context, pod, container, back_off) >= needed:
        not_before = _retrying_until(context, pod, container)
    else:
        not_before = NOT_YET
    last_words = container.exit.message if container.exit else ""
    reason = back_off.reason if back_off else ""
    return Evidence(last_words, since, reason, container.name, until=until, not_before=not_before)


def _is_in_a_loop(context: RuleContext, container: Container, until: float | None, is_known: bool) -> bool:
    """Whether it has crashed, or has not run long enough since. `is_known`: something else points to a loop."""
    if container.reason == "CrashLoopBackOff":
        return True
    if container.state == "terminated":
        if container.exit is None or container.exit.code != 0:
            return True
        return is_known and (container.sidecar or not container.init)
    is_on_probation = until is not None and until > context.now
    return is_on_probation and is_known and bool(container.restarts)


def _is_meant(context: RuleContext, pod: Pod, container: Container) -> bool:
    end = container.exit
    if pod.restart_policy == "Never" and not container.sidecar and not container.restarts:
        return True  # it will not be started again
    if end is None or end.reason == "OOMKilled":
        return False
    if container.restarts_on_resize and pod.resizing:
        return True
    if _was_resized(context, container.name, end.finished):
        return True
    return end.code == 0 and _is_one_off(context, container)


def _was_resized(context: RuleContext, name: str, ended: float | None) -> bool:
    resized = context.object.signal_for(SignalName.RESIZED, name)
    return resized is not None and ended is not None and ended <= resized.last + _STOPPING


def _is_one_off(context: RuleContext, container: Container) -> bool:
    """Whether the container is a bare pod's one-off command.

    `kubectl run` restarts a command that has done its work, unless it is told not to.
    """
    if context.cluster.owner(context.key) or context.cluster.is_static(context.key, context.object):
        return False
    if context.pod and context.pod.partial:  # it may have an owner all the same
        return False
    return not context.object.signal_for(SignalName.KILLED, container.name)


def _retrying_until(context: RuleContext, pod: Pod, container: Container) -> float:
    """Returns until when a pod's restarts count as its Job's retries. If they run out, JobFailed says so."""
    if pod.restart_policy != "OnFailure" or pod.owner is None or pod.owner.kind != Job.kind:
        return 0.0
    job = context.cluster.state(key_of(Job.kind, pod.namespace, pod.owner.name), Job)
    limit = _DEFAULT_BACKOFF_LIMIT if job is None or job.backoff_limit is None else job.backoff_limit
    if (container.restarts or 0) > limit:
        return 0.0
    return (pod.created or context.object.first_seen) + _LONGEST_RETRYING


def _recent_restarts(context: RuleContext, pod: Pod, container: Container, back_off: Signal | None) -> float:
    total, start = container.restarts or 0, context.now - context.limits.window
    if resized := context.object.signal_for(SignalName.RESIZED, container.name):
        total -= resized.count(start)
    if (pod.created or 0) >= start:
        return total
    restarted = context.object.signal(SignalName.RESTARTED.of(container.name))
    seen = restarted.count(start) if restarted else 0
    if (in_a_row := restart_delays.crashes_in_a_row(container.message)) is not None:
        return min(total, max(seen, in_a_row))
    if context.object.changed is not None:
        return min(total, seen)
    # It was found in this state, and nothing dates its restarts.
    has_been_backing_off = back_off is not None and back_off.last - back_off.began >= MINUTE
    return total if container.state != "running" or has_been_backing_off else seen


def _last_crash(container: Container) -> float | None:
    return container.exit.finished if container.exit else None


def _age_shows_a_loop(context: RuleContext, pod: Pod, container: Container) -> bool:
    """Whether a container that is found with many restarts must have been crashing all its life."""
    restarts, limits = container.restarts or 0, context.limits
    if context.object.changed is not None or pod.created is None or restarts <= limits.count:
        return False
    last_crash = _last_crash(container)
    if last_crash is None:  # as in the table of an old kubectl, where a few restarts may all be from the start
        if restarts <= restart_delays.RESTARTS_BEFORE_LONGEST:
            return False
        last_crash = context.object.first_seen
    return (last_crash - pod.created) / restarts <= limits.window / limits.count


def _wait_shows_a_loop(context: RuleContext, container: Container) -> bool:
    """Whether a container that is found running was kept waiting for as long as only many crashes in a row make it."""
    end = container.exit
    if context.object.changed is not None or (container.restarts or 0) <= context.limits.count:
        return False
    if container.started is None or end is None or end.started is None or end.finished is None:
        return False
    if end.reason == "Unknown" or end.finished - end.started >= restart_delays.RESET_AFTER:  # as by a reboot
        return False
    # One step more than the count asks for, since pulling the image takes time too.
    least, most = (restart_delays.before_restart(each) for each in (context.limits.count + 2, container.restarts or 0))
    return least <= container.started - end.finished <= most + _STOPPING


def _recovered_at(context: RuleContext, pod: Pod, container: Container) -> float | None:
    """Returns when a container that is running will have done so for long enough."""
    if container.state != "running" or not pod.partial or container.name:
        return stable_at(container)
    # A row gives the time of the last crash, if any. The container started a back-off later.
    crashed = _last_crash(container) or context.object.first_seen
    return crashed + restart_delays.before_restart(container.restarts or 0) + STABLE


def _onset(context: RuleContext, pod: Pod, container: Container, back_off: Signal | None, by_age: bool) -> float | None:
    """Returns when the loop began. The last crash is not the first: hundreds of restarts have not taken 25 seconds."""
    if context.previous and context.previous.since is None:
        return None
    if by_age:
        return placed_at(pod)
    end = container.exit
    last_run = (end.started or end.finished) if end else None
    since = context.onset(seen=context.object.changed, events=[back_off]) or last_run
    if context.object.changed is not None or since is None:
        return since
    if (container.restarts or 0) <= context.limits.count:
        return since
    is_too_late = since == last_run or since > context.now - restart_delays.spent_on(
        min(container.restarts or 0, restart_delays.RESTARTS_BEFORE_LONGEST) - 1
    )
    return None if is_too_late and context.previous is None else since
