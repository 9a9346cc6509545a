from detector.config.values import MINUTE
from detector.engine.base import words
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding
from detector.engine.evaluation.evidence import Evidence, Repeating, evidence
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.model.signal_names import SignalName
from detector.engine.rules._messages import find_culprit, unwrapped
from detector.engine.rules.pods._mechanisms import memory_limit
from detector.engine.rules.pods._pods import is_over, named, placed_at
from detector.observations.facts import Container, Pod

_START_ERRORS = frozenset(
    {
        "CreateContainerConfigError",
        "CreateContainerError",
        "RunContainerError",
        "StartError",
        "ContainerCannotRun",
        "PostStartHookError",
    }
)
_IN_EVENTS = Repeating(
    (SignalName.START_FAILED,),
    ended_by=(SignalName.STARTED,),
    prolonged_by=(SignalName.BACK_OFF,),
    counts_from=SignalName.SCHEDULED,
)


@rule(
    Pod,
    name="ContainerStartFailing",
    failure_mode=FailureMode.CANNOT_START,
    fires="a container cannot be created or run for {after}, as with a missing ConfigMap key or a bad command",
    after=2 * MINUTE,
    stock={"kubernetes": "KubeContainerWaiting"},
)
def check(context: RuleContext) -> Finding | None:
    failure = evidence(context, Pod, _in_state, _IN_EVENTS)
    if failure is None:
        return None
    culprit = find_culprit(failure.message, context.subject.namespace, context.node)
    finding = failure.finding(f"cannot start {named(failure.part)}", suspects=culprit.suspects)
    finding = culprit.explain(finding, unwrapped)
    if "OOM-killed" in failure.message:
        finding.reason = words.clauses(finding.reason, memory_limit(context, failure.part))
    return finding


def _in_state(context: RuleContext, pod: Pod) -> Evidence | None:
    failing = next(filter(_cannot_start, pod.containers), None)
    if failing is None or is_over(pod):
        return None
    signal = context.object.signal(SignalName.START_FAILED)
    message, reason = (signal.message, signal.reason) if signal else ("", "")
    runtimes_words = failing.exit.message if failing.exit and _never_ran(failing) else ""
    why = runtimes_words or failing.message or message or failing.reason
    since = context.onset(seen=context.object.changed, events=[signal]) or placed_at(pod)
    return Evidence(why, since, reason, failing.name)


def _cannot_start(container: Container) -> bool:
    return container.reason in _START_ERRORS or _never_ran(container)


def _never_ran(container: Container) -> bool:
    """Whether the container's last attempt failed before it ran.

    Between two attempts it waits in CrashLoopBackOff, like a container that did run.
    """
    if container.state == "running" or container.exit is None:
        return False
    return container.exit.reason in _START_ERRORS
