"""The one life cycle of an alert: pending, firing, held, resolved."""

import math

from msgspec import Struct, field
from msgspec.structs import replace

from detector.config.rules import Severity
from detector.engine.base.findings import Suspect
from detector.engine.base.keys import Key
from detector.engine.evaluation.cases import alert_key
from detector.engine.output import Alert

MOST_OBJECTS = 20  # that an alert names


class Cause(Struct, frozen=True, gc=False, omit_defaults=True):
    """The root to which an alert has been traced."""

    id: str  # the key of the root's alert or, where it has none, of the root itself
    began: float
    path: tuple[str, ...] = ()  # the keys of the alerts on the way, the root's last
    # For a root that has no alert to say it:
    what: str = ""  # completes "<the root> ..."
    why: str = ""
    inferred: bool = False  # only the failures that share it show that it is at fault
    error: tuple[str, ...] = ()  # the wording of the message that names it


class Impact(Struct, frozen=True, gc=False):
    weight: tuple[int, int]  # the replicas that are not ready, and the objects with alerts
    text: str


class AlertState(Struct, gc=False, omit_defaults=True):
    """An alert on one subject, from the moment that it is pending."""

    name: str
    subject: Key
    opened: float
    hint: bool = False
    # From its cases, as of the last moment that it had any:
    since: float | None = None
    summary: str = ""
    what: str = ""  # the summary up to its colon
    why: str = ""  # and the rest
    detail: str = ""
    next_step: str = ""
    objects: tuple[Key, ...] = ()  # at most MOST_OBJECTS
    affected: int = 1
    pods: int = 0
    nodes: tuple[str, ...] = ()  # likewise
    images: tuple[Key, ...] = ()  # of its subject's template
    suspects: tuple[Suspect, ...] = ()
    ready_to_fire: bool = field(default=False, name="ripe")
    serious: bool = False  # it is more than an early sign
    weak: bool = False  # a hint that many healthy clusters have too
    is_outage: bool = False  # none of its subject's pods serves
    happened: float | None = None  # it is of something that happened, last at this time, and not of a state
    severity: Severity = "warning"
    severity_is_set: bool = False  # by the user, whose word is final
    shadow: bool = False
    copied: dict[str, str] = {}
    # From the incidents:
    incident: str = ""  # the one that it is shown in; its label keeps the one in which it fired
    chain: tuple[Suspect, ...] = ()  # from its subject to the root
    cause: Cause | None = None
    orphaned: float | None = None  # since when its cause no longer shows, though it goes on
    reads: tuple[str, ...] = ()  # what its trace looked at
    impact: Impact | None = None  # at its worst
    # Its own:
    fired: float | None = None
    resolves: float | None = None  # its cases have gone, and it is held until then
    critical_since: float | None = None  # it was sent as milder than it now seems
    worsened: float | None = None  # its cases from then on made its incident much worse
    last_sent: Alert | None = field(default=None, name="told")  # once it has fired

    @property
    def key(self) -> str:
        return alert_key(self.name, self.subject, self.hint)

    @property
    def root(self) -> Key:
        return self.chain[-1].key if self.chain else self.subject

    @property
    def began(self) -> float:
        return self.opened if self.since is None else self.since

    @property
    def known_cause(self) -> Cause:
        """Of an alert from the first release's checkpoint, only the root is known."""
        return self.cause or Cause(self.root, self.began)

    @property
    def may_turn_critical(self) -> bool:
        return self.last_sent is not None and self.severity != "critical" and not self.severity_is_set

    def fails_on(self, node: str) -> bool:
        """One that fails on more nodes than it can name is taken to fail on all."""
        return node in self.nodes or len(self.nodes) == MOST_OBJECTS


def step(alert: AlertState, has_cases: bool, now: float, hold: float) -> float | None:
    """Moves the alert on. Returns when to call again, or None once it is over."""
    if has_cases:
        alert.resolves = None
        if alert.ready_to_fire and alert.fired is None:
            alert.fired = now
        return math.inf
    if alert.fired is None:
        return None
    alert.resolves = min(now + hold, alert.resolves or math.inf)
    return alert.resolves if now < alert.resolves else None


def shift(alert: AlertState, seconds: float) -> None:
    """After a step of the cluster's clock."""
    for name in ("opened", "since", "happened", "orphaned", "fired", "resolves", "critical_since", "worsened"):
        if (time := getattr(alert, name)) is not None:
            setattr(alert, name, time + seconds)
    if alert.cause is not None:
        alert.cause = replace(alert.cause, began=alert.cause.began + seconds)
    if alert.last_sent is not None:
        alert.last_sent = replace(alert.last_sent, starts_at=alert.fired)
