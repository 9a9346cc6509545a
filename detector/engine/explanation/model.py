"""The question that `detector explain` asks, and its answer. The answer's JSON is public: keys are only ever added."""

from datetime import datetime
from typing import Literal, Self

from msgspec import Struct, field

from detector.config.rules import Severity
from detector.engine.learned import BaselineSummary
from detector.engine.output import Subject

TroubleState = Literal["firing", "shadow", "pending", "expected", "held", "ignored", "hint"]
IncidentState = Literal["firing", "shadow", "pending", "expected"]
Role = Literal["root", "blamed", "victim", "step", "holder", "suspect", "nearby"]

_NAMED_WITH_SLASHES = ("cluster", "image")


def time_of(moment: str) -> float:
    """Returns the time that a field of the answer gives in RFC 3339."""
    return datetime.fromisoformat(moment).timestamp()


class Question(Struct, frozen=True):
    kind: str  # as kubectl takes it: "Deployment", "deploy" or "certificates.cert-manager.io"
    name: str
    namespace: str = ""  # empty for any
    cluster: str = ""  # likewise

    @classmethod
    def parse(cls, text: str, namespace: str = "", cluster: str = "") -> Self:
        """Reads `KIND/NAME` or `KIND/NAMESPACE/NAME`. Raises ValueError."""
        kind, _, name = text.strip().partition("/")
        if "/" in name and kind.lower() not in _NAMED_WITH_SLASHES:
            namespace, _, name = name.partition("/")
        if not kind or not name:
            raise ValueError(f'expected KIND/NAME, such as "deployment/web", got "{text}"')
        return cls(kind, name, namespace, cluster)


class Involvement(Struct, frozen=True, rename="camel"):
    """An open incident, and the part that the object has in it."""

    id: str
    title: str
    state: IncidentState
    severity: Severity
    role: Role
    text: str  # that role, in whole sentences; empty for a cluster, which holds every incident
    root: Subject
    began_at: str | None
    impact: str
    next_step: str
    silenced: bool  # a silence or an acknowledgement covers all that is sent


class Trouble(Struct, frozen=True, rename="camel"):
    """Something that a rule or a learner finds wrong, and how far it has got towards a notification."""

    alertname: str
    subject: Subject  # what the alert is, or would be, about
    state: TroubleState
    summary: str
    why: tuple[str, ...]  # whole sentences: what holds it back, or what became of it
    since: str | None = None
    fires_at: str | None = None  # if nothing changes; None where no time will do
    incident: str = ""


class Considered(Struct, frozen=True):
    """Something that is, or may be, a cause."""

    subject: Subject
    text: str  # a whole sentence
    evidence: tuple[str, ...]  # whole sentences: what speaks for it, and then what speaks against


class CauseSearch(Struct, frozen=True, rename="camel"):
    """Why one victim of an incident is in trouble, or why its root is."""

    subject: Subject
    incident: str
    problem: str  # in whole sentences
    confident: bool  # the first of `causes` is the cause; else each is only possible
    causes: tuple[Considered, ...]  # at most three, the likeliest first
    ruled_out: tuple[str, ...]


class Habit(Struct, frozen=True):
    """Something that has been learned, and that can change a wait or a cause."""

    type: Literal["start", "node-arrival", "routine-edit", "rest", "client"]
    subject: Subject
    text: str
    seconds: float | None = None  # the most that is usual, of a start or a node's arrival


class Explanation(Struct, frozen=True, rename="camel"):
    """The answer for one object. All text in here may come from a cluster, and is untrusted."""

    cluster: str
    as_of: str
    subject: Subject
    found: bool
    answer: str  # all of it in a few sentences, and then the first mistyped annotation if there is one
    incidents: tuple[Involvement, ...] = ()  # the answer opens with the title of the first
    state: tuple[str, ...] = ()  # the lines of `known` that are no internals
    known: tuple[str, ...] = ()
    troubles: tuple[Trouble, ...] = ()
    why: tuple[CauseSearch, ...] = ()
    blindness: tuple[str, ...] = ()
    planned: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()  # and annotations, that would hold an alert back if there were one
    changes: tuple[str, ...] = ()
    earlier: tuple[str, ...] = ()  # alerts that have resolved
    checked: tuple[str, ...] = ()  # the names of the rules that ran and found nothing
    warm_up: dict[str, float] = {}  # of the learned alerts that cannot fire yet, from 0 to 1
    baselines: tuple[BaselineSummary, ...] = field(default=(), name="lessons")
    habits: tuple[Habit, ...] = ()


class ExplainResponse(Struct, frozen=True):
    version: int = 1
    explanations: tuple[Explanation, ...] = ()
    skipped: tuple[str, ...] = ()  # what could not be asked or read
