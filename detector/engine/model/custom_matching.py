"""Runs the patterns of users' rules on a cluster's text, within a share of the processor that none can exceed.

This is the one place where the machine's speed can reach an alert, and only if a pattern is ruinously slow.
"""

import logging
from collections import Counter

from detector.config.patterns import Budget, Pattern
from detector.config.rules import CustomRule
from detector.observations.facts import Event

log = logging.getLogger(__name__)


class BoundedRule:
    """A rule's patterns and their budget. A match that runs out of time raises TimeoutError."""

    def __init__(self, rule: CustomRule) -> None:
        self.rule = rule
        self._budget = Budget()

    def matches(self, pattern: Pattern | None, text: str, now: float) -> bool:
        return pattern is None or self._budget.run(pattern.matches, text, now)

    def finds(self, pattern: Pattern | None, text: str, now: float) -> bool:
        return pattern is None or self._budget.run(pattern.occurs_in, text, now)

    def matches_event(self, event: Event, now: float) -> bool:
        match = self.rule.match
        if match.type is not None and event.warning != (match.type == "Warning"):
            return False
        if match.group is not None and event.about.group != match.group:
            return False
        return (
            self.matches(match.reason, event.reason, now)
            and self.matches(match.kind, event.about.kind, now)
            and self.finds(match.message, event.message, now)
        )


class EventMatcher:
    def __init__(self, rules: tuple[CustomRule, ...]) -> None:
        self._rules = [BoundedRule(rule) for rule in rules if not rule.match.is_on_state]
        self.timeouts: Counter[str] = Counter()  # by the rule's name

    def rules_matching(self, event: Event, now: float) -> list[str]:
        names = []
        for bounded in self._rules:
            name = bounded.rule.name
            try:
                if bounded.matches_event(event, now):
                    names.append(name)
            except TimeoutError:
                if not self.timeouts[name]:
                    log.error(
                        "a custom rule's pattern is too slow, so the rule misses events: use fewer wildcards",
                        extra={"rule": name, "reason": event.reason, "message_length": len(event.message)},
                    )
                self.timeouts[name] += 1
        return names
