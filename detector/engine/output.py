"""What the engine tells the rest of the program. All text in here may come from a cluster, and is untrusted."""

from typing import Literal, get_args

from msgspec import Struct

from detector.config.rules import Severity

State = Literal["firing", "pending", "resolved", "hint"]  # of an incident
STATES: tuple[State, ...] = get_args(State)  # in the order in which they are listed

_IDENTITY = ("cluster", "alertname", "kind", "namespace", "name", "api_group")


class Subject(Struct, frozen=True, omit_defaults=True):
    kind: str
    namespace: str
    name: str
    group: str = ""  # the API group of a custom resource; empty for a kind of the table of kinds


class PlannedWork(Struct, frozen=True):
    """Work that an annotation has announced."""

    subject: Subject
    until: float | None  # None if the annotation is refused, and holds nothing back
    text: str  # a whole sentence


class Alert(Struct, frozen=True):
    """Alertmanager's shape, with times from the stream. `labels` never change once it has fired."""

    labels: dict[str, str]
    annotations: dict[str, str]
    starts_at: float | None  # None while pending
    ends_at: float | None = None
    shadow: bool = False  # record and show it, but do not send it
    affected: int = 1  # the true number of objects, of which `objects` names at most 20
    root: bool = False  # nothing else is known to have caused it
    expected: PlannedWork | None = None  # it stays pending for as long as that lasts

    @property
    def subject(self) -> Subject:
        return Subject(*(self.labels.get(label, "") for label in ("kind", "namespace", "name", "api_group")))

    @property
    def key(self) -> tuple[str, ...]:
        """Identifies the alert: at most one with this key is pending or firing at a time."""
        return tuple(self.labels.get(label, "") for label in _IDENTITY)


class Step(Struct, frozen=True):
    """One object in a chain of cause, which runs from the root to a symptom."""

    subject: Subject
    link: str  # completes "<this object> ... <the step before>", as in "has pods on"; empty for the root
    trouble: str = ""  # the name of its alert or hint; empty if the cause only passes through it


class Change(Struct, frozen=True):
    """Something that was done to an object: a rollout, scaling, a deletion, a cordon, an upgrade or an edit."""

    time: float
    subject: Subject
    type: str
    text: str  # a whole sentence
    field: str = ""
    old: str = ""
    new: str = ""
    writer: str = ""  # the field manager, such as "helm"
    undo: str = ""  # a command that writes
    release: str = ""  # that the object is part of, such as "Helm release shop/web"
    cause: str = ""  # its kubernetes.io/change-cause
    rival: str = ""  # the writer with whom `writer` keeps undoing each other
    blamed: bool = False  # else it is only of about the right time and place


class PossibleCause(Struct, frozen=True):
    subject: Subject
    text: str  # a whole sentence
    change: Change | None  # where that is what would be at fault
    points: float  # of its evidence; they only order the causes of one incident
    evidence: tuple[str, ...]  # whole sentences: what speaks for it, and then what speaks against


FleetCauseType = Literal["image", "chart", "release"]


class FleetCause(Struct, frozen=True):
    """An image, chart version or release that is to blame, and that other clusters may run too."""

    id: str  # the same in every cluster that it breaks in this way; the value of the label `fleet_cause`
    type: FleetCauseType
    name: str


class Place(Struct, frozen=True):
    """One incident of a fleet cause."""

    cluster: str
    incident: str
    began: float
    closed: float | None


class Spread(Struct, frozen=True):
    """The clusters in which a fleet cause has fired."""

    first: Place
    places: tuple[Place, ...]  # one for each cluster, up to a bound; those that fail now come first
    clusters: int
    failing: int  # of those clusters


class Silence(Struct, frozen=True):
    """A silence in Alertmanager that covers, or has covered, alerts of an incident. Its times are the wall clock's."""

    id: str
    by: str
    comment: str
    scope: tuple[str, ...]  # its matchers; of an acknowledgement, only those that limit it to some of the alerts
    acknowledgement: bool
    starts: float
    expires: float | None  # None for an acknowledgement, which lasts while its alerts fire
    ended: float | None = None  # when it was found to cover them no longer


class Incident(Struct, frozen=True):
    """Alerts with one cause. Its alerts are those whose `incident` label is its id, or one of `merged`."""

    id: str
    cluster: str
    root: Subject
    severity: Severity
    opened: float
    closed: float | None
    firing: int  # alerts that fire now; an open incident with none is only pending
    pending: int
    summary: str
    probable_cause: str
    evidence: tuple[str, ...]  # from the root to each symptom, one line each
    impact: str
    recent_change: str
    next_step: str
    runbook_url: str
    namespaces: tuple[str, ...]
    chain: tuple[Step, ...] = ()  # the longest one
    changes: tuple[Change, ...] = ()  # the blamed first, and then others of about that time
    undo: str = ""  # a command that writes, and takes the blamed change back
    merged: tuple[str, ...] = ()  # the ids of incidents that turned out to be this one; their alerts keep those ids
    hints: int = 0  # an incident of hints alone has no firing or pending alert
    confident: bool = False  # the first of `causes` is the cause; else each is only possible
    certainty: str = ""  # that in sentences, with the evidence
    causes: tuple[PossibleCause, ...] = ()  # at most three, the likeliest first
    ruled_out: tuple[str, ...] = ()  # whole sentences
    began: float | None = None  # its trouble, if that is known
    expected: PlannedWork | None = None  # all of its alerts are held for planned work
    fleet_cause: FleetCause | None = None
    spread: Spread | None = None  # of that cause; no engine knows it, and `reports/elsewhere.py` adds it
    silences: tuple[Silence, ...] = ()  # past and present, the oldest first
    silenced: bool = False  # they cover every alert that is sent now


class Transition(Struct, frozen=True, gc=False):
    """An entry of the timeline: from `time` on, `aspect` of the subject is in `state`."""

    time: float
    subject: Subject
    aspect: str  # "Ready", "DiskPressure", "Cordoned", "Available", "Degraded", "Progressing", "Rollout", "Version"
    state: str  # "True", "False" or "Unknown"; for "Rollout" and "Version", what it went to
    healthy: bool


class Band(Struct, frozen=True):
    """An event rate beside what was learned for it, in events a minute."""

    subject: Subject
    reason: str
    observed: float
    expected: float
    upper: float


class Learning(Struct, frozen=True):
    warm_up: dict[str, float] = {}  # by alert name, from 0 to 1
    series: int = 0
    shapes: int = 0
    bands: tuple[Band, ...] = ()  # a bounded choice: the cluster's totals and the series nearest to alerting


class Overview(Struct, frozen=True):
    """A cluster at a glance, for metrics. Its cost does not grow with the number of healthy pods."""

    version: str  # OpenShift's, else the API server's; empty if unknown
    objects: dict[str, int]  # by kind
    nodes: dict[str, int]  # by state: "Ready", "NotReady", "Cordoned" or "Pressure"
    troubled_nodes: dict[str, str]  # the state of each node that is not simply Ready
    operators: dict[str, str]  # "Available", "Progressing", "Degraded", "Unavailable" or "Unknown"
    warnings: dict[tuple[str, str], int]  # Warnings counted by this process, by (namespace, reason); at most 500 keys
    ignored: dict[str, int]  # records dropped by this process, by cause: "superseded" or "other_cluster"
    rule_errors: dict[str, int]  # by rule, in this process
    learning: Learning
