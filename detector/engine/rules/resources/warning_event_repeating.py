from detector.config.values import MINUTE
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding
from detector.engine.base.keys import kind_of
from detector.engine.evaluation.evidence import of_signal
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.model import event_reasons
from detector.engine.model.object_state import Signal
from detector.engine.model.signal_names import SignalName
from detector.engine.rules._messages import find_culprit
from detector.observations.facts import Event


@rule(
    name="WarningEventRepeating",
    failure_mode=FailureMode.OTHER,
    fires="a Warning that no other rule owns repeats {count} times over at least {after}, and is still going",
    quiet="the kubelet's advice to a pod that runs, such as `DNSConfigForming`",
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

    def rank(warning: tuple[str, Signal]) -> tuple[bool, float, str]:
        reason, signal = warning
        is_too_short = signal.last - signal.began < context.limits_for(reason).after
        return is_too_short, signal.began, reason

    reason, signal = min(repeating, key=rank)
    culprit = find_culprit(signal.message, context.subject.namespace, context.node)
    warning = of_signal(signal)._replace(event_reason=reason)
    finding = warning.finding(f"keeps getting the warning {reason}", suspects=culprit.suspects)
    finding.remark = f"It has come {signal.count(signal.began)} times so far."
    return culprit.explain(finding)


def _is_repeating(context: RuleContext, reason: str, signal: Signal) -> bool:
    limits = context.limits_for(reason)
    if not context.ongoing(signal) or signal.count(signal.began) < limits.count:
        return False
    # One that the user does not want must not stand in the way of another on the same object.
    if not limits.enabled or context.policy.ignores(context.alertname, context.key, reason):
        return False
    return not _is_another_rules(context, reason)


def _is_another_rules(context: RuleContext, reason: str) -> bool:
    """Whether another rule covers the Warnings of this reason.

    A rule on a kind that the role need not grant owns its Warnings only where it can see the object.
    """
    state, kind = context.state, kind_of(context.key)
    if state is None or context.cluster.watch_status.is_unwatched(kind):
        return False
    if event_reasons.yields_every_warning(state):
        return True
    return event_reasons.needs_state(kind, reason) and event_reasons.is_reported(state)
