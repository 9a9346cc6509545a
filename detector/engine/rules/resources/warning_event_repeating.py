from detector.config.values import HOUR, MINUTE
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Awaited, Finding, Wait
from detector.engine.base.keys import kind_of
from detector.engine.evaluation.evidence import of_signal
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.model import event_reasons
from detector.engine.model.object_state import Signal
from detector.engine.model.signal_names import Mark, SignalName
from detector.engine.rules._messages import find_culprit
from detector.observations.facts import Event, Node
from detector.observations.health import vocabulary

_LONGEST_QUEUE = HOUR  # as for a pod that is queued
_OF_A_DRAIN = frozenset({"drain", "draining", "evict", "evicting", "eviction", "grace"})  # words of a reason


@rule(
    name="WarningEventRepeating",
    failure_mode=FailureMode.OTHER,
    fires="a Warning that no other rule owns repeats {count} times over at least {after}, and is still going",
    quiet="the kubelet's advice to a pod that runs, such as `DNSConfigForming`; a policy's report of what it let "
    "through; a drain that waits, which is NodeDrainStuck's; for 1h, word that something is queued or pending",
    count=20,
    after=10 * MINUTE,
    needs=(Event,),
)
def check(context: RuleContext) -> Finding | None:
    pod = context.pod
    if not context.object.signals or (pod and pod.has_ended and not pod.terminating):
        return None
    warnings = context.object.signals_of(SignalName.WARNING)
    repeating = [(reason, signal) for reason, signal in warnings if _is_repeating(context, reason, signal)]
    if not repeating:
        return None

    def rank(warning: tuple[str, Signal]) -> tuple[bool, bool, float, str]:
        reason, signal = warning
        is_too_short = signal.last - signal.began < context.limits_for(reason).after
        return is_too_short, _tells_of_a_queue(context, reason), signal.began, reason

    reason, signal = min(repeating, key=rank)
    culprit = find_culprit(signal.message, context.subject.namespace, context.node)
    warning = of_signal(signal)._replace(event_reason=reason)
    finding = warning.finding(f"keeps getting the warning {reason}", suspects=culprit.suspects)
    finding.remark = f"It has come {signal.count(signal.began)} times so far."
    if _tells_of_a_queue(context, reason):
        finding.wait = Wait(Awaited.TURN, "", signal.began + _LONGEST_QUEUE)
    return culprit.explain(finding)


def _tells_of_a_queue(context: RuleContext, reason: str) -> bool:
    """Whether the Warning only says that the object's turn has not come. Batch schedulers queue pods as a PodGroup."""
    return vocabulary.is_queued(reason) or (context.subject.kind == "PodGroup" and reason == "Unschedulable")


def _tells_of_its_drain(context: RuleContext, reason: str) -> bool:
    """Whether the Warning is of the drain of this node or machine, which has its own rule and its own waits."""
    known, state = context.object, context.state
    if state is None or _OF_A_DRAIN.isdisjoint(vocabulary.words(reason)):
        return False
    if isinstance(state, Node):  # of a mere cordon, nothing else may show that it is a drain
        return known.mark(Mark.DRAINING) is not None or (state.cordoned and known.last(SignalName.DRAINED) > 0)
    return state.deleting is not None


def _is_repeating(context: RuleContext, reason: str, signal: Signal) -> bool:
    limits = context.limits_for(reason)
    if not context.ongoing(signal) or signal.count(signal.began) < limits.count:
        return False
    # One that the user does not want must not stand in the way of another on the same object.
    if not limits.enabled or context.policy.ignores(context.alertname, context.key, reason):
        return False
    return not _is_another_rules(context, reason) and not _tells_of_its_drain(context, reason)


def _is_another_rules(context: RuleContext, reason: str) -> bool:
    """Whether another rule covers the Warnings of this reason.

    A rule on a kind that the role need not grant owns its Warnings only where it can see the object.
    """
    state, kind = context.state, kind_of(context.key)
    if context.has_only_events:
        return event_reasons.is_reported_from_a_file(kind, reason)
    if state is None or context.cluster.watch_status.is_unwatched(kind):
        return False
    if event_reasons.yields_every_warning(state):
        return True
    return event_reasons.needs_state(kind, reason) and event_reasons.is_reported(state)
