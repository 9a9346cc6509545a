"""Rules that users declare: on so many events within a window, or on a condition or field for as long as it holds."""

from datetime import datetime

from detector.config.rules import CustomRule, Match
from detector.engine.base import words
from detector.engine.base.findings import AlertType
from detector.engine.evaluation.rule import Rule, RuleContext
from detector.engine.evaluation.shapes import ConditionHolds, EventsInWindow
from detector.engine.model.custom_matching import BoundedRule
from detector.engine.model.signal_names import SignalName
from detector.observations import kinds
from detector.observations.facts import Condition, Conditioned, CustomResource, Object


def custom_rule(declared: CustomRule) -> Rule:
    return _on_state(declared) if declared.match.is_on_state else _on_events(declared)


def _on_events(declared: CustomRule) -> Rule:
    check = EventsInWindow(SignalName.CUSTOM.of(declared.name), "had {count} matching event{s}", declared.summary)
    row = AlertType(
        name=declared.name, fires="", severity=declared.severity, count=declared.count, window=declared.window
    )
    return Rule(row, check, kinds=(), needs_events=True, outlives=True)


def _on_state(declared: CustomRule) -> Rule:
    match, bounded = declared.match, BoundedRule(declared)
    matching = _matching_condition if match.condition else _matching_field

    def find(context: RuleContext) -> Condition | None:
        if context.state is None or not _is_of_kind(context, match):
            return None
        return matching(context.state, bounded, context.now)

    check = ConditionHolds(find, "has {type}={status}", declared.summary, has_sound_time=False)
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


def _matching_condition(state: Object, bounded: BoundedRule, now: float) -> Condition | None:
    match = bounded.rule.match
    condition = _condition(state, match)
    if condition is None or condition.status != match.status:
        return None
    if not bounded.matches(match.reason, condition.reason, now):
        return None
    return condition if bounded.finds(match.message, condition.message, now) else None


def _condition(state: Object, match: Match) -> Condition | None:
    """Returns the condition that the rule names. A fact that keeps no conditions, such as a pod, has it as fields."""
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


def _matching_field(state: Object, bounded: BoundedRule, now: float) -> Condition | None:
    """Returns the field and its value as an undated condition, if the value matches."""
    match = bounded.rule.match
    value = (state.status_fields or {}).get(match.field)
    if value is None or not bounded.matches(match.value, value, now):
        return None
    return Condition(match.field, words.brief(value))
