"""Rules that users declare: on so many events within a window, or on a condition or field for as long as it holds."""

from datetime import datetime

from detector.config.rules import CustomRule, Match
from detector.engine.base import words
from detector.engine.base.findings import AlertType, Finding
from detector.engine.evaluation.evidence import Evidence
from detector.engine.evaluation.rule import Rule, RuleContext
from detector.engine.model.custom_matching import BoundedRule
from detector.engine.model.signal_names import SignalName
from detector.observations import kinds
from detector.observations.facts import Condition, Conditioned, CustomResource, Object


def custom_rule(declared: CustomRule) -> Rule:
    return _on_state(declared) if declared.match.is_on_state else _on_events(declared)


def _on_events(declared: CustomRule) -> Rule:
    name = SignalName.CUSTOM.of(declared.name)

    def check(context: RuleContext) -> Finding | None:
        signal = context.object.signal(name)
        if signal is None:
            return None
        limits = context.limits_for(signal.reason)
        count = signal.count_within(limits.window)
        if count < limits.count:
            return None
        summary = words.because(f"had {words.counted(count, 'matching event')}", declared.summary or signal.message)
        since = context.onset(signal.nth_latest(limits.count))
        return Finding(summary, since, signal.message, happened=signal.last, event_reason=signal.reason)

    row = AlertType(
        name=declared.name, fires="", severity=declared.severity, count=declared.count, window=declared.window
    )
    return Rule(row, check, kinds=(), needs_events=True, outlives=True)


def _on_state(declared: CustomRule) -> Rule:
    match, bounded = declared.match, BoundedRule(declared)
    holds = _condition_holds if match.condition else _field_holds

    def check(context: RuleContext) -> Finding | None:
        if context.state is None or not _is_of_kind(context, match):
            return None
        found = holds(context, context.state, bounded)
        if found is None:
            return None
        return found.finding(words.because(f"has {found.part}", declared.summary or found.message))

    row = AlertType(name=declared.name, fires="", severity=declared.severity, after=declared.after or 0.0)
    built_in = kinds.find(match.kind or "", match.group or "")
    # Without a group, the name of a built-in kind means that kind. A row of a table is keyed by its bare kind.
    runs_on = (built_in.name,) if built_in else (str(match.kind), CustomResource.kind)
    return Rule(row, check, runs_on, sees_healthy=built_in is not None)


def _is_of_kind(context: RuleContext, match: Match) -> bool:
    subject = context.subject
    if subject.kind != match.kind:
        return False
    if not isinstance(context.state, CustomResource):
        return kinds.find(subject.kind, match.group or "") is not None
    return match.group is None or subject.group in ("", match.group)


def _condition_holds(context: RuleContext, state: Object, bounded: BoundedRule) -> Evidence | None:
    match, now = bounded.rule.match, context.now
    condition = _condition(state, match)
    if condition is None or condition.status != match.status:
        return None
    if not bounded.matches(match.reason, condition.reason, now):
        return None
    if not bounded.finds(match.message, condition.message, now):
        return None
    # Some controllers stamp a condition anew at every write, and some date its default to 1970.
    since = context.onset(max(condition.since, state.created or 0.0)) if condition.since else _undated_onset(context)
    return Evidence(condition.message or condition.reason, since, part=f"{condition.type}={condition.status}")


def _condition(state: Object, match: Match) -> Condition | None:
    """Kinds whose facts keep no conditions, as a pod's does not, carry those that users' rules name as fields."""
    if isinstance(state, Conditioned) and (condition := state.condition(match.condition)):
        return condition
    status, reason, message, changed = ((state.status_fields or {}).get(path, "") for path in match.paths)
    if not status:
        return None
    return Condition(match.condition, status.capitalize(), _time(changed), reason, message)


def _time(stamp: str) -> float | None:
    try:
        return datetime.fromisoformat(stamp).timestamp()
    except ValueError:
        return None


def _field_holds(context: RuleContext, state: Object, bounded: BoundedRule) -> Evidence | None:
    match = bounded.rule.match
    value = (state.status_fields or {}).get(match.field)
    if value is None or not bounded.matches(match.value, value, context.now):
        return None
    return Evidence("", _undated_onset(context), part=f"{match.field}={words.brief(value)}")


def _undated_onset(context: RuleContext) -> float | None:
    """For a state with no time of its own. A stream will show whether it lasts, and a file cannot."""
    is_a_stream = context.cluster.watch_status.heard is not None
    return context.onset(context.object.first_seen if is_a_stream else None, seen=context.object.changed)
