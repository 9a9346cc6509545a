from msgspec.structs import replace

from detector.config.values import HOUR, MINUTE
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding
from detector.engine.evaluation.rule import RuleContext, state_rule
from detector.engine.model.object_state import Signal
from detector.engine.model.signal_names import SignalName
from detector.engine.rules.pods._mechanisms import failing_probe
from detector.engine.rules.pods._pods import logs, named, on_node, placed_at
from detector.observations.facts import ORDINARY_WAITS, Container, Pod

_USUAL_START = MINUTE  # until then a pod is not even pending
_LONGEST_INIT = HOUR  # a migration can take half of that
_LONGEST_PULL = 15 * MINUTE  # 20 GB, at the 25 MB a second at which a node unpacks them
_SETUP_FAILURES = (SignalName.MOUNT_FAILED, SignalName.DEVICES_FAILED, SignalName.SANDBOX_FAILED)


@state_rule(
    Pod,
    name="PodStuckStarting",
    failure_mode=FailureMode.STUCK_STARTING,
    fires="a pod has had a node for {after} and has not started, and no other rule says why; 15m while an image is "
    "being pulled, and 1h while an init container is at work",
    quiet="a slow pull; a long migration",
    after=10 * MINUTE,
    stock={"kubernetes": "KubePodNotReady"},
)
def check(context: RuleContext, pod: Pod) -> Finding | None:
    known = context.object
    if not _is_starting(pod):
        return None
    if any(map(_is_another_rules, pod.containers)) or known.last(*_SETUP_FAILURES) > known.last(SignalName.PULLED):
        return None

    running = [each for each in pod.containers if each.init and each.state == "running"]
    if at_work := next((each for each in running if not each.sidecar), None):
        which = named(at_work.name, is_init=True)
        since = at_work.started or placed_at(pod)
        next_step = logs(context, at_work.name)
        finding = Finding("has not started", since, reason=f"{which} is still running", next_step=next_step)
        return _at_work(context, finding, _LONGEST_INIT)
    if pull := _unfinished_pull(context):
        finding = Finding("has not started, and its pull has not ended", pull.last, quote=pull.message)
        return _at_work(context, finding, _LONGEST_PULL)

    since = _last_progress(context, pod)
    if since is not None and context.is_before(since + min(_USUAL_START, context.limits.after)):
        return None
    finding = Finding(f"has not started{on_node(pod.node)}", since)
    if running:  # sidecars start in order, and each must pass its startup probe
        return _behind_sidecar(context, finding, running[-1])
    for event_reason, warning in known.signals_of(SignalName.WARNING):
        return replace(finding, problem=f"{finding.problem}, with the warning {event_reason}", quote=warning.message)
    if context.is_a_file and not known.signals:  # its events would say why, and were not given
        return finding
    return replace(finding, problem=f"{finding.problem}, and nothing says why")


def _is_starting(pod: Pod) -> bool:
    if pod.phase != "Pending" or pod.terminating or pod.ready:
        return False
    if any(each.state in ("running", "terminated") for each in pod.containers if not each.init):
        return False
    # A table without a NODE column shows a pod that has none as plain Pending.
    return bool(pod.node) or any(each.reason or each.init for each in pod.containers)


def _is_another_rules(container: Container) -> bool:
    if container.reason not in ORDINARY_WAITS:
        return True
    end = container.exit
    if end is None or container.state == "running":
        return False
    if end.code is None:  # a row shows only the reason
        return end.reason not in ("", "Completed")
    return end.code != 0


def _unfinished_pull(context: RuleContext) -> Signal | None:
    pulling = context.object.signal(SignalName.PULLING)
    return pulling if pulling and pulling.last > context.object.last(SignalName.PULLED) else None


def _at_work(context: RuleContext, finding: Finding, longest: float) -> Finding | None:
    """Returns the finding with the longer wait that work in progress gets, once the usual wait is over."""
    since = finding.since
    if since is None or context.is_before(since + context.limits.after):
        return None
    return replace(finding, not_before=since + longest)


def _last_progress(context: RuleContext, pod: Pod) -> float | None:
    ends = [each.exit.finished for each in pod.containers if each.exit and not each.sidecar]
    pulled = context.object.signal(SignalName.PULLED)
    return max(filter(None, (placed_at(pod), *ends, pulled.last if pulled else None)), default=None)


def _behind_sidecar(context: RuleContext, finding: Finding, sidecar: Container) -> Finding:
    finding = replace(finding, next_step=logs(context, sidecar.name))
    waits = f"it waits behind sidecar {sidecar.name}, which is running"
    probe = context.ongoing(context.object.signal(SignalName.STARTUP_PROBE_FAILED))
    if probe is None:
        return replace(finding, reason=waits)
    fails = f"{waits} but fails its startup probe"
    if diagnosis := failing_probe(context, sidecar.name, probe.message):
        return replace(finding, reason=f"{fails}: {diagnosis}")
    return replace(finding, intro=fails, quote=probe.message)
