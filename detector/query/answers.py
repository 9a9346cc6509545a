"""What a source answers. All text in here may come from a cluster, and is untrusted.

Every `float` is a moment, which the JSON gives in RFC 3339. A field's name is public, in camelCase.
"""

from msgspec import Struct

from detector.config.rules import Severity
from detector.engine.output import Change, State, Subject
from detector.reports.report import ClusterReport, IncidentCase, Report


class Coverage(Struct, frozen=True):
    """What an answer rests on, and all that it cannot vouch for. Show `skipped` and `notes` with any answer."""

    clusters: tuple[ClusterReport, ...] = ()  # without their objects, timelines and changes
    since: float | None = None
    until: float | None = None
    read: tuple[str, ...] = ()  # the files, if it is from files
    skipped: tuple[str, ...] = ()  # what could not be read or asked
    notes: tuple[str, ...] = ()

    def report(self) -> Report:
        return Report(self.clusters, read=self.read, skipped=self.skipped, notes=self.notes)

    def now(self, cluster: str = "") -> float:
        """Returns the newest moment that is known of the cluster, or of any."""
        return max((each.as_of for each in self.clusters if cluster in ("", each.name)), default=0.0)


class Counts(Struct, frozen=True):
    """How many incidents match, on all pages."""

    firing: int = 0
    critical: int = 0  # of those that fire
    pending: int = 0
    expected: int = 0  # of those that are pending: planned work causes them
    resolved: int = 0
    hint: int = 0


class IncidentList(Struct, frozen=True):
    coverage: Coverage
    cases: tuple[IncidentCase, ...]  # firing, pending, resolved and hints; the worst or the latest first
    counts: Counts
    total: int
    next: str | None = None  # the cursor of the next page, if there is one


class IncidentDetail(Struct, frozen=True):
    coverage: Coverage
    case: IncidentCase
    later_changes: tuple[Change, ...] = ()  # to its objects while it was open, the oldest first
    later_changes_left_out: int = 0


class IncidentBrief(Struct, frozen=True):
    id: str
    cluster: str
    state: State
    severity: Severity
    summary: str
    began: float | None  # when its trouble did; None where a snapshot does not tell
    closed: float | None


class ChangeRecord(Struct, frozen=True):
    change: Change
    cluster: str
    blamed_for: tuple[IncidentBrief, ...] = ()
    suspected_in: tuple[IncidentBrief, ...] = ()  # their cause is not clear, and may be this
    fields_left_out: int = 0  # that the same write changed too, and of which nothing was kept


class ChangeList(Struct, frozen=True):
    coverage: Coverage
    changes: tuple[ChangeRecord, ...]  # the latest first
    total: int
    next: str | None = None


class Tally(Struct, frozen=True):
    name: str
    pages: int
    in_shadow: int  # further pages that were not sent


class Advice(Struct, frozen=True):
    override: dict[str, object]  # an entry for the setting `overrides`
    price: str  # a whole sentence: what is lost by it


class CauseTally(Struct, frozen=True):
    """The incidents that had one trouble on one root."""

    cluster: str
    root: Subject
    alertname: str  # empty if the root had no alert of its own
    summary: str  # of the latest
    pages: int
    in_shadow: int
    incidents: tuple[str, ...]  # the latest first
    ended_by_itself: int
    advice: Advice | None = None


class Silenced(Struct, frozen=True):
    incident: IncidentBrief
    silences: tuple[str, ...]  # whole sentences


class Review(Struct, frozen=True):
    """A page is an incident's id under which a warning or a critical alert was sent. Each list has the most first."""

    coverage: Coverage
    pages: int
    in_shadow: int
    incidents: int
    teams: tuple[Tally, ...]
    alerts: tuple[Tally, ...]
    causes: tuple[CauseTally, ...]
    ended_by_itself: tuple[IncidentBrief, ...]  # no change to any of its objects was seen while it was open
    silenced: tuple[Silenced, ...]
