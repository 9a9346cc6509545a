"""What is stored of an incident while it is open."""

from enum import StrEnum

from msgspec import Struct

from detector.engine.base.clock import Time
from detector.engine.base.keys import Key
from detector.engine.causes.assessment import Assessment
from detector.engine.model.change_log import ChangeRow
from detector.engine.output import FleetCause
from detector.engine.paging.impact import Impact, Loss


class Growth(StrEnum):
    """The ways in which an incident gets much worse, the gravest first. The values are stored."""

    DOWN = "down"
    MORE_SEVERE = "more-severe"
    SPREAD = "spread"
    MOSTLY_DOWN = "mostly-down"


class Worsening(Struct, frozen=True, gc=False):
    growth: Growth
    subject: Key  # empty if it is the incident as a whole that has spread
    failing: int
    failing_before: int
    time: Time
    earlier_id: str


class Inquiry(Struct, frozen=True, gc=False):
    """The search for an incident's cause, as made from the alert that is nearest to its root."""

    subject: Key
    assessment: Assessment
    is_sure: bool
    is_onset_known: bool


class Outage(Struct, frozen=True, gc=False):
    """A part of the platform that lies between an incident's root and its victims, such as a webhook."""

    subject: Key
    alertname: str
    victims: tuple[Key, ...]


class OpenIncident(Struct, gc=False, omit_defaults=True):
    key: str  # its first id, under which every table has it
    id: str  # the one that alerts are sent with now
    root: Key
    opened: Time
    began: Time  # when its trouble did
    # From grouping:
    causes: tuple[str, ...] = ()  # the ids of the causes that lead here, the root's last
    root_ended: Time | None = None
    fellow_roots: tuple[str, ...] = ()  # alerts that became roots when the cause inferred from them lapsed
    merged: tuple[str, ...] = ()  # other ids that its alerts have been sent with
    merged_away: bool = False  # its alerts are now another's
    worsening: Worsening | None = None  # the latest, for which it took its id
    # From its last review:
    is_reviewed: bool = False  # else it has only its inquiry and outage, and the rest is worked out for a reader
    fired: bool = False
    since: Time | None = None  # when its first alert's trouble began, if that is known
    alertname: str = ""  # of the alert that gives it its title; empty if its root has none
    primary_alert: str = ""  # the key of the one to show for all
    losses: tuple[Loss, ...] = ()  # as they are
    outage: Outage | None = None
    impact: Impact | None = None  # at its worst
    inquiry: Inquiry | None = None
    changes: tuple[ChangeRow, ...] = ()  # the blamed first, and then others of about that time, the likeliest first
    blamed: int = 0  # how many of those are
    more_changes: int = 0  # that are part of it, and for which `changes` has no room
    namespaces: tuple[str, ...] = ()  # each that an alert of it has touched while it fired
    fleet_cause: FleetCause | None = None
    recurs: int = 0  # earlier incidents with this cause
    last_time: float | None = None  # and when the latest of them closed
