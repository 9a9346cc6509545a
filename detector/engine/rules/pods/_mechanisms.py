"""Why a container dies or is not ready, from its spec and from its own last words."""

from detector.engine.base import words
from detector.engine.evaluation.rule import RuleContext
from detector.engine.model.signal_names import SignalName
from detector.engine.rules.pods import _probes
from detector.engine.rules.pods._pods import container, template
from detector.observations.facts import ContainerSpec

_BY_SIGNAL = (137, 143)  # the exit codes of SIGKILL and SIGTERM
_LONGEST_TAIL = 700  # characters: the rest of a description must still fit in a notification


def _spec(context: RuleContext, name: str) -> ContainerSpec | None:
    """Returns the container's spec or, where a row or an event names no container, that of the pod's only one."""
    spec = template(context)
    if spec is None:
        return None
    if name:
        return spec.container(name)
    main = [each for each in spec.containers if not each.init]
    return main[0] if len(main) == 1 else None


def failing_probe(context: RuleContext, name: str, message: str) -> str:
    """Returns a clause on why a probe fails, if known. `message` is the kubelet's, and starts with the probe's role."""
    role = message.partition(" ")[0].lower()
    if role not in ("liveness", "readiness", "startup"):
        return ""
    probed = container(context, name)
    spec = _spec(context, name or (probed.name if probed else ""))
    return _probes.diagnosis(role, message, spec, template(context), probed)


def misdirected_probe(context: RuleContext, name: str) -> str:
    """Returns what the spec alone shows of a probe that keeps the container from being ready."""
    spec, pod = _spec(context, name), template(context)
    if spec is None or pod is None:
        return ""
    probes = filter(None, (spec.probe("startup"), spec.probe("readiness")))
    return next(filter(None, (_probes.wrong_port(probe, spec, pod) for probe in probes)), "")


def fatal_probe_message(context: RuleContext, name: str) -> str:
    """Returns what the liveness or startup probe last said, if one of them has lately had the container killed."""
    known = context.object
    kill = context.ongoing(known.signal_for(SignalName.KILLED, name))
    failure = known.signal_for(SignalName.LIVENESS_PROBE_FAILED, name)
    if kill is None:  # a noisy pod loses events, but the exit code still shows that it was told to stop
        probed = container(context, name)
        was_stopped = probed is not None and probed.exit is not None and probed.exit.code in _BY_SIGNAL
        failure = context.ongoing(failure) if was_stopped else None
    elif "startup" in kill.message:
        failure = known.signal(SignalName.STARTUP_PROBE_FAILED)
    return failure.message if failure else ""


def memory_limit(context: RuleContext, name: str) -> str:
    spec = _spec(context, name)
    if spec is None:
        return ""
    if limit := spec.limits.get("memory"):
        return f"its memory limit is {limit}"
    return "it has no memory limit of its own"


def log_tail(context: RuleContext, name: str, since: float | None, last_words: str) -> str:
    """Returns a sentence with the end of the container's log, which is fetched once for all of a workload's pods.

    It is empty if `last_words`, the container's termination message, end as the log does: Kubernetes can copy them.
    """
    workload = (context.object, *context.owners())[-1]
    tail = workload.signal_for(SignalName.LOG_TAIL, name)
    if tail is None or not tail.message.strip():
        return ""
    if since is not None and tail.last < since:  # of earlier trouble
        return ""
    *earlier, last = [line.strip() for line in tail.message.splitlines() if line.strip()]
    if last_words.rstrip().endswith(last):
        return ""
    text = words.brief(last, _LONGEST_TAIL)
    while earlier and len(earlier[-1]) + len(text) < _LONGEST_TAIL:
        text = f"{earlier.pop()} | {text}"
    return f"Its log ends: {text}"
