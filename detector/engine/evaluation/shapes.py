"""The two shapes of rule that are only data: so many events within a window, and a condition that holds.

They run the rows of `rules/*/rows.py`, and the rules that users declare.
"""

from collections.abc import Callable
from dataclasses import dataclass

from detector.engine.base import words
from detector.engine.base.findings import Finding
from detector.engine.evaluation.context import RuleContext
from detector.observations.facts import Condition, Conditioned

FindCondition = Callable[[RuleContext], Condition | None]

_MOST_DATED = 100  # older events are not kept one by one


@dataclass(frozen=True)
class EventsInWindow:
    """Finds an object that has had the rule's `count` of one signal within its `window`."""

    signal: str
    problem: str  # may hold {count}, {s} for its plural, and {window}
    reason: str = ""  # said in a summary in place of the latest event's message
    gist: Callable[[str], str] | None = None  # picks the part of that message that belongs in a summary
    dates_from_oldest: bool = False  # it began with the oldest event in the window, however many more came than needed
    # For events that report a lasting state again and again, at most this far apart. Others tell of things that
    # happened once, and their alert stands for a fixed time.
    repeats_within: float | None = None

    def __call__(self, context: RuleContext) -> Finding | None:
        signal = context.object.signal(self.signal)
        if signal is None:
            return None
        limits = context.limits_for(signal.reason)
        count = signal.count_within(limits.window)
        if count < limits.count:
            return None
        problem = self.problem.format(count=count, s="" if count == 1 else "s", window=words.lasting(limits.window))
        finding = _worded(self, problem, signal.message)
        finding.event_reason = signal.reason
        if self.repeats_within is None:
            first = signal.nth_latest(min(count, _MOST_DATED) if self.dates_from_oldest else limits.count)
            finding.since, finding.happened = context.onset(first), signal.last
        else:
            finding.since, finding.until = signal.began, signal.last + max(signal.lapse, self.repeats_within)
        return finding


@dataclass(frozen=True)
class ConditionHolds:
    """Finds an object for as long as it has a condition. The alert fires when that has lasted the rule's `after`."""

    find: FindCondition  # usually made by `condition`
    problem: str  # may hold the condition's {type} and {status}
    reason: str = ""  # said in a summary in place of the condition's message
    gist: Callable[[str], str] | None = None  # picks the part of that message that belongs in a summary
    # Some controllers stamp a condition anew at every write, date its default to 1970, or do not date it at all.
    has_sound_time: bool = True

    def __call__(self, context: RuleContext) -> Finding | None:
        found = self.find(context)
        if found is None:
            return None
        problem = self.problem.format(type=found.type, status=found.status)
        finding = _worded(self, problem, found.message or found.reason)
        finding.since = found.since if self.has_sound_time else _checked_onset(context, found)
        return finding


def condition(type: str, status: str = "True") -> FindCondition:
    """Returns a function that finds the object's condition of this type, if it has this status."""
    return lambda context: context.state.when(type, status) if isinstance(context.state, Conditioned) else None


def _worded(shape: EventsInWindow | ConditionHolds, problem: str, message: str) -> Finding:
    if shape.reason:
        return Finding(problem, None, reason=shape.reason, quote=message, gist="")
    return Finding(problem, None, quote=message, gist=shape.gist(message) if shape.gist else None)


def _checked_onset(context: RuleContext, found: Condition) -> float | None:
    """Returns when a condition began whose time may be wrong or missing."""
    if found.since:
        created = context.state.created if context.state else None
        return context.onset(max(found.since, created or 0.0))
    is_a_stream = context.cluster.watch_status.heard is not None  # it will show whether this lasts; a file cannot
    return context.onset(context.object.first_seen if is_a_stream else None, seen=context.object.changed)
