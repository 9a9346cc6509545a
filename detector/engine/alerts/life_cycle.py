"""The one life cycle of an alert: pending, firing, held, resolved."""

import math
from collections import Counter

from msgspec import Struct, field

from detector.config.rules import Severity
from detector.engine.evaluation.findings import Suspect
from detector.engine.output import Alert


class AlertState(Struct, gc=False, omit_defaults=True):
    """An alert on one subject, from the moment that it is pending."""

    name: str
    subject: str
    opened: float
    hint: bool = False
    # From its cases, as of the last moment that it had any:
    since: float | None = None
    summary: str = ""
    detail: str = ""
    next_step: str = ""
    objects: tuple[str, ...] = ()  # at most 20
    affected: int = 1
    pods: int = 0
    nodes: tuple[str, ...] = ()  # at most 20
    suspects: tuple[Suspect, ...] = ()
    ready_to_fire: bool = field(default=False, name="ripe")
    serious: bool = False  # it is more than an early sign
    severity: Severity = "warning"
    shadow: bool = False
    copied: dict[str, str] = {}
    # From the incidents:
    incident: str = ""
    chain: tuple[Suspect, ...] = ()  # from its subject to the root
    # Its own:
    fired: float | None = None
    resolves: float | None = None  # its cause has gone, and it is held until then
    last_sent: Alert | None = field(default=None, name="told")  # what was last said, once it has fired

    @property
    def root(self) -> str:
        return self.chain[-1].key if self.chain else self.subject

    @property
    def began(self) -> float:
        return self.opened if self.since is None else self.since


def step(record: AlertState, has_cases: bool, now: float, hold: float) -> float | None:
    """Moves the alert on. Returns when to call again, or None once it is over."""
    if has_cases:
        record.resolves = None
        if record.ready_to_fire and record.fired is None:
            record.fired = now
        return math.inf
    if record.fired is None:
        return None
    record.resolves = min(now + hold, record.resolves or math.inf)
    return record.resolves if now < record.resolves else None


def common_suspects(suspects_by_case: list[tuple[Suspect, ...]]) -> tuple[Suspect, ...]:
    """What at least half the cases suspect. Each case's node is kept, for the incidents to weigh together."""
    if len(suspects_by_case) == 1:
        return suspects_by_case[0]
    votes = Counter(suspect for suspects in suspects_by_case for suspect in suspects)
    nodes = [suspect for suspects in suspects_by_case for suspect in suspects if is_node(suspect)]
    most = [suspect for suspect, count in votes.items() if 2 * count >= len(suspects_by_case) and not is_node(suspect)]
    return (*nodes[:: max(1, len(nodes) // 100)], *most)


def is_node(suspect: Suspect) -> bool:
    return suspect.when == "failing" and suspect.key.startswith("Node/")
