from detector.config.values import HOUR, MINUTE
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import NOT_YET, Finding
from detector.engine.evaluation.evidence import Evidence, evidence, of_signal
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.model import planned_maintenance
from detector.engine.model.object_state import Signal
from detector.engine.model.signal_names import SignalName
from detector.engine.rules.pods._mechanisms import failing_probe, misdirected_probe
from detector.engine.rules.pods._pods import CONTAINER_STEPS, container, is_over, logs, named
from detector.observations.facts import Container, Event, Pod

_SLOWEST_START = 15 * MINUTE  # with no event to show a failed probe, it may only be a long initial delay
_LONGEST_STARTUP = HOUR  # few startup probes allow one container more
_LONGEST_PERIOD = MINUTE  # probes run every few seconds, so failures that are further apart are not one long failure


@rule(
    Pod,
    name="ProbeFailing",
    failure_mode=FailureMode.UNREADY,
    fires="a running container fails a probe for {after}",
    quiet="start-up; shutdown",
    after=5 * MINUTE,
    needs=(Event,),
    stock={"kubernetes": "KubePodNotReady"},
)
def check(context: RuleContext) -> Finding | None:
    failure = evidence(context, Pod, _in_state, _in_events) or _never_starts(context)
    if failure is None or planned_maintenance.is_absent(context.cluster, context.node):
        return None
    name, message = failure.part, failure.message
    if message:
        problem, reason = f"fails a probe of {named(name)}", failing_probe(context, name, message)
    else:
        problem, reason = f"has {named(name)} running but not ready", misdirected_probe(context, name)
    return failure.finding(problem, reason=reason, gist="" if reason else None, next_step=logs(context, name))


def _failures(context: RuleContext) -> list[tuple[str, Signal]]:
    known = context.object
    return [*known.signals_of(SignalName.READINESS_PROBE_FAILED), *known.signals_of(SignalName.LIVENESS_PROBE_FAILED)]


def _in_events(context: RuleContext) -> Evidence | None:
    for name, signal in _failures(context):
        if _is_unbroken(signal) and context.ongoing(signal, SignalName.STOPPED, SignalName.KILLED):
            return of_signal(signal, name)
    return None


def _is_unbroken(signal: Signal) -> bool:
    return signal.count(signal.began) >= (signal.last - signal.began) / _LONGEST_PERIOD


def _never_starts(context: RuleContext) -> Evidence | None:
    """Finds a startup probe that has failed for longer than a start takes, in a file that does not show the kills."""
    known, probed = context.object, container(context, "")
    signal = context.ongoing(known.signal(SignalName.STARTUP_PROBE_FAILED), SignalName.STOPPED)
    if not context.is_a_file or signal is None or not _is_unbroken(signal) or is_over(context.pod):
        return None
    if probed is not None and (probed.ready or probed.state != "running" or probed.init):
        return None
    starts = (each.count(signal.began) for each in map(known.signal, CONTAINER_STEPS) if each)
    has_started_again = bool(probed and probed.restarts) or max(starts, default=0) > 1
    lasted = signal.last - signal.began
    if lasted < (_SLOWEST_START if has_started_again else _LONGEST_STARTUP):
        return None
    return of_signal(signal, probed.name if probed else "")


def _in_state(context: RuleContext, pod: Pod) -> Evidence | None:
    if is_over(pod):
        return None
    if not pod.containers:
        return _in_events(context)
    for name, signal in _failures(context):
        probed = container(context, name)
        if probed is None or probed.state != "running":
            continue
        if not probed.ready and signal.last >= (probed.started or 0):
            since = _unready_since(context, pod, probed, signal)
            return Evidence(signal.message, since, signal.reason, name or probed.name)
        if _is_about_to_be_killed(context, name, signal):  # an early sign: the kill itself is another rule's
            until = signal.last + _LONGEST_PERIOD
            return Evidence(
                signal.message, signal.began, signal.reason, name or probed.name, until=until, not_before=NOT_YET
            )
    return _unready_in_silence(context, pod)


def _unready_since(context: RuleContext, pod: Pod, probed: Container, failures: Signal) -> float | None:
    """Returns when a container began to fail its probe, or None if that may be any time since a start long ago."""
    is_starting = context.now - (probed.started or pod.created or 0) < _SLOWEST_START
    if context.shows_its_start(failures) or is_starting:
        return max(failures.began, pod.ready_changed or 0, probed.started or 0)
    return pod.ready_changed


def _is_about_to_be_killed(context: RuleContext, name: str, signal: Signal) -> bool:
    is_liveness = signal is context.object.signal(SignalName.LIVENESS_PROBE_FAILED.of(name))
    return is_liveness and signal.count(context.now - _LONGEST_PERIOD) > 1


def _unready_in_silence(context: RuleContext, pod: Pod) -> Evidence | None:
    unready = next((each for each in pod.containers if _should_be_ready(pod, each) and each.ready is False), None)
    if unready is None or context.ongoing(context.object.signal(SignalName.STARTUP_PROBE_FAILED)):
        return None
    since = max(pod.ready_changed or 0, unready.started or 0) or None
    overdue = (since or pod.created or 0) + _SLOWEST_START
    if not misdirected_probe(context, unready.name) and context.is_before(overdue):
        return None
    return Evidence("", since, part=unready.name, not_before=overdue)


def _should_be_ready(pod: Pod, container: Container) -> bool:
    if container.state != "running":
        return False
    # While a sidecar holds up the other containers, that is PodStuckStarting's.
    return pod.phase == "Running" if container.sidecar else not container.init
