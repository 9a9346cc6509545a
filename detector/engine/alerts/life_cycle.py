"""The one life cycle of an alert: pending, firing, held, resolved."""

import math
from bisect import bisect_left

from msgspec import Struct, field

from detector.config.rules import Severity
from detector.engine.base.clock import Time
from detector.engine.base.findings import Finding, Suspect
from detector.engine.base.keys import Key
from detector.engine.evaluation.cases import alert_key

MOST_OBJECTS = 20  # that an alert names


class AlertState(Struct, gc=False, omit_defaults=True):
    """An alert on one subject, from the moment that it is pending."""

    name: str
    subject: Key
    opened: Time
    finding: Finding  # of the case that stands for all
    hint: bool = False
    # From its cases, as of the last moment that it had any:
    example: Key = ""  # the object of that finding, if it is not the subject
    cases: int = 1
    since: Time | None = None
    latest_onset: Time | None = None  # where `since` is only the earliest that it can have begun
    objects: tuple[Key, ...] = ()  # at most MOST_OBJECTS
    affected: int = 1
    other_namespaces: tuple[str, ...] = ()  # of all its objects, apart from its subject's
    pods: int = 0
    nodes: tuple[str, ...] = ()  # of all its failing pods, in order
    images: tuple[Key, ...] = ()  # of its subject's template
    suspects: tuple[Suspect, ...] = ()
    ready_to_fire: bool = field(default=False, name="ripe")
    serious: bool = False  # it is more than an early sign
    weak: bool = False  # a hint that many healthy clusters have too
    is_outage: bool = False  # none of its subject's pods serves
    happened: Time | None = None  # it is of something that happened, last at this time, and not of a state
    severity: Severity = "warning"
    severity_is_set: bool = False  # by the user, whose word is final
    shadow: bool = False
    copied: dict[str, str] = {}
    # Its life:
    fired: Time | None = None
    is_sent: bool = False  # so its labels can no longer change
    resolves: Time | None = None  # its cases have gone, and it is held until then
    recovered: Time | None = None  # and when they went
    critical_since: Time | None = None  # it was sent as milder than it now seems
    worsened: Time | None = None  # its cases from then on made things much worse
    planned: Key = ""  # the object whose planned work holds it back
    awaits_cause: bool = False  # it is held for a moment, as planned work may turn out to be its cause
    outlasted: Key = ""  # the object whose planned work held it back until that ended

    @property
    def key(self) -> str:
        return alert_key(self.name, self.subject, self.hint)

    @property
    def began(self) -> float:
        return self.opened if self.since is None else self.since

    @property
    def may_turn_critical(self) -> bool:
        return self.is_sent and self.severity != "critical" and not self.severity_is_set

    @property
    def is_held(self) -> bool:
        return bool(self.planned) or self.awaits_cause

    @property
    def keeps_its_cause(self) -> bool:
        """Whether its cause has been acted on, so that it is given time to recover once that is over."""
        return self.is_sent or bool(self.planned)

    @property
    def is_excused(self) -> bool:
        """Whether more than its wait keeps its cases from being ready, as a drain does."""
        return self.fired is None and not self.ready_to_fire and self.finding.not_before > self.opened

    def fails_on(self, node: str) -> bool:
        position = bisect_left(self.nodes, node)
        return self.nodes[position : position + 1] == (node,)


def step(alert: AlertState, has_cases: bool, now: float, hold: float) -> float | None:
    """Moves the alert on. Returns when to call again, or None once it is over."""
    if has_cases:
        alert.resolves = alert.recovered = None
        if alert.ready_to_fire and alert.fired is None:
            alert.fired = now
        return math.inf
    if alert.fired is None:
        return None
    alert.recovered = alert.recovered or now
    alert.resolves = min(now + hold, alert.resolves or math.inf)
    return alert.resolves if now < alert.resolves else None
