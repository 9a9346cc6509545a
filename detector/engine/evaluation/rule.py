"""What a rule is, and what it is given to look at."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from detector.engine.cluster import planned_maintenance
from detector.engine.cluster.model import Cluster
from detector.engine.cluster.object_state import ObjectState, Signal
from detector.engine.evaluation.findings import AlertType, Finding
from detector.engine.evaluation.policy import Limits
from detector.engine.keys import subject_of
from detector.engine.output import Subject
from detector.observations.facts import Pod

RECHECK = 30.0  # for a finding that rests on other objects than its own


class RuleContext:
    """One object at one moment."""

    __slots__ = ("cluster", "due", "key", "limits", "now", "object", "pod", "previous", "state", "was_ready_to_fire")

    limits: Limits
    previous: Finding | None  # what this rule found last time
    was_ready_to_fire: bool  # and whether that was enough to fire

    def __init__(self, cluster: Cluster, key: str, view: ObjectState) -> None:
        self.cluster, self.key, self.object, self.now = cluster, key, view, cluster.now
        self.state = view.state
        self.pod = view.state if isinstance(view.state, Pod) else None
        self.due = math.inf

    @property
    def subject(self) -> Subject:
        return subject_of(self.key)

    @property
    def node(self) -> str:
        return self.cluster.node_of(self.object)

    def again(self, time: float) -> None:
        """Asks for another look at that time."""
        if self.now < time < self.due:
            self.due = time

    def is_before(self, time: float) -> bool:
        """Whether that time is yet to come. If so, there will be another look then."""
        self.again(time)
        return self.now < time

    def onset(self, history: float | None, *signals: Signal | None) -> float | None:
        """Since when a state that has no timestamp has held, through any back-off cycle.

        `history` is the best guess for an object that was already in that state when it was first seen.
        """
        times = [signal.began for signal in signals if signal]
        if self.previous is not None and self.previous.since is not None:
            times.append(self.previous.since)
        elif self.previous is None and self.object.changed is not None:
            times.append(self.object.changed)
        return min(times, default=history)

    def ongoing(self, signal: Signal | None, *recoveries: str) -> Signal | None:
        """The signal, unless it has lapsed or one of these has followed it."""
        return signal if signal and self.now < signal.until and signal.last > self.object.last(*recoveries) else None

    def excused_until(self, since: float | None, nodes: Iterable[str]) -> float:
        """Until when the planned absence of one of these nodes accounts for trouble that began at `since`."""
        start = self.object.first_seen if since is None else since
        until = max((planned_maintenance.quiet_until(self.cluster, node, start) for node in nodes), default=0.0)
        if until > self.now:
            self.again(self.now + RECHECK)
        return until


Check = Callable[[RuleContext], Finding | None]


class Rule(NamedTuple):
    type: AlertType
    check: Check
    kinds: tuple[str, ...]  # empty for all
    needs_events: bool  # without them it would wrongly find that trouble is over
    outlives: bool  # it also looks at objects that are gone


def rule(*kinds: str, needs_events: bool = False, outlives: bool = False, **row: Any) -> Callable[[Check], Rule]:
    """Declares a row of the catalogue: `row` has the fields of `AlertType`."""
    return lambda check: Rule(AlertType(**row), check, kinds, needs_events, outlives)
