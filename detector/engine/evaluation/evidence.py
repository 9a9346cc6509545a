"""A rule asks once whether an object is in some trouble, and need not care whether its state or its events tell."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from detector.engine.base.findings import Finding, Suspect
from detector.engine.evaluation.context import RuleContext
from detector.engine.model.object_state import Signal
from detector.observations.facts import Object, Pod

S = TypeVar("S", bound=Object)


class Evidence(NamedTuple):
    """What an object's state or events show of some trouble. The times are those of `Finding`."""

    message: str  # the cluster's own words
    since: float | None
    event_reason: str = ""
    part: str = ""  # the container or the condition that it is about
    proved: float | None = None
    until: float | None = None
    happened: float | None = None
    not_before: float = 0.0

    def finding(
        self,
        problem: str,
        *,
        reason: str = "",
        gist: str | None = None,
        next_step: str = "",
        critical: bool = False,
        suspects: tuple[Suspect, ...] = (),
    ) -> Finding:
        """Returns a finding that quotes the message, and has these times."""
        return Finding(
            problem,
            self.since,
            reason=reason,
            quote=self.message,
            gist=gist,
            next_step=next_step,
            until=self.until,
            proved=self.proved,
            happened=self.happened,
            not_before=self.not_before,
            critical=critical,
            suspects=suspects,
            event_reason=self.event_reason,
        )


def evidence(
    context: RuleContext,
    kind: type[S],
    in_state: Callable[[RuleContext, S], Evidence | None],
    in_events: Callable[[RuleContext], Evidence | None],
) -> Evidence | None:
    """Returns the evidence in the object's state or, where that is unknown, in its events.

    The state decides, since events are throttled, lost and never taken back.
    """
    if isinstance(context.state, kind) and not _is_only_named(context.state):
        return in_state(context, context.state)
    return in_events(context)


def _is_only_named(state: Object) -> bool:
    """Whether a file shows that the pod exists, and nothing of how it is."""
    return isinstance(state, Pod) and state.partial and not (state.phase or state.containers or state.terminating)


def of_signal(signal: Signal, part: str = "") -> Evidence:
    """Returns a signal as evidence. Events prove trouble up to the last of them, and their silence ends it."""
    return Evidence(signal.message, signal.began, signal.reason, part, proved=signal.last, until=signal.until)


@dataclass(frozen=True)
class Repeating:
    """Events that are written again and again for as long as the trouble lasts."""

    signals: tuple[str, ...]  # the one whose message says most comes first
    ended_by: tuple[str, ...]
    prolonged_by: tuple[str, ...] = ()  # they show that it goes on, but not what it is
    counts_from: str = ""  # it has been so since this signal, if nothing has ended it since
    lapse: float | None = None  # for a writer whose silences are longer than its repeats show

    def __call__(self, context: RuleContext) -> Evidence | None:
        known = context.object
        signals = [signal for name in self.signals if (signal := known.signal(name))]
        if not signals:
            return None
        latest, recovered = max(signals, key=lambda signal: signal.last), known.last(*self.ended_by)
        if latest.last <= recovered:
            return None
        since = min(signal.began for signal in signals)
        if recovered < (start := known.last(self.counts_from)):
            since = min(since, start)
        return of_signal(signals[0])._replace(
            since=since,
            proved=max(latest.last, known.last(*self.prolonged_by)),
            until=latest.last + (self.lapse or latest.lapse),
        )
