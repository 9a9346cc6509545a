"""Something that may be the cause of an alert, and the way from the alert to it."""

from collections.abc import Callable, Sequence, Set
from enum import Enum, auto

from msgspec import Struct

from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Suspect
from detector.engine.base.keys import Key
from detector.engine.causes.assessment import Evidence
from detector.engine.causes.diagnosis import Diagnosis
from detector.engine.causes.exposure import Exposure
from detector.engine.causes.links import Link
from detector.engine.causes.timing import LONG_AGO
from detector.engine.model.influence import LOOSENESS, Influence, Tie


class Offer(Enum):
    """What an object offers as a cause."""

    FAILURE = auto()  # an alert of its own, or its removal
    HINT = auto()  # on the subject itself; or an alert that only says the same again
    SUSPICION = auto()  # it has no alert, but errors name it
    MENTION = auto()  # likewise, but only this alert's, so the mistake may as well be in its subject
    COMMON_FACTOR = auto()  # it has no alert, but those that fail share it and those that are well do not
    CHANGE = auto()


class Way(Struct, frozen=True, gc=False):
    """The steps from an alert's subject to another object, and what their links allow."""

    steps: tuple[Suspect, ...] = ()
    tie: Tie = Tie.SAME  # the loosest of its links'
    reach: float = LONG_AGO  # the shortest of its links'
    is_needed: bool = True  # the subject cannot work without what is at its end
    is_named: bool = False  # its first step is to a suspect, which the rule has read in the evidence
    symptoms: tuple[str, ...] = ()  # of its first link

    def on(self, key: Key, link: Link) -> "Way":
        """Returns the way that goes one step further."""
        return Way(
            (*self.steps, Suspect(key, link.phrase)),
            _looser(self.tie, link.tie),
            min(self.reach, link.reach),
            self.is_needed and link.is_needed,
            self.is_named,
            self.symptoms if self.steps else link.symptoms,
        )

    def to_change(self, influence: Influence) -> "Way":
        """Returns the way that goes on to a changed object, unless that is at its end already."""
        if influence.tie is Tie.SAME:
            return self
        steps = *self.steps, Suspect(influence.rows[0].key, influence.phrase)
        return Way(steps, _looser(self.tie, influence.tie), self.reach, self.is_needed, self.is_named, self.symptoms)

    def then(self, diagnosis: Diagnosis) -> Diagnosis:
        """Returns the diagnosis that leads along this way, and goes on as the other does."""
        return Diagnosis((*self.steps, *diagnosis.chain), diagnosis.cause)


def _looser(one: Tie, other: Tie) -> Tie:
    return one if LOOSENESS[one] >= LOOSENESS[other] else other


class Candidate(Struct, frozen=True, gc=False):
    offer: Offer
    diagnosis: Diagnosis  # that the alert would have
    way: Way  # to the object that offers it, whose own cause may lie further on
    began: float | None  # its failure, or the change; None if that is unknown
    influence: Influence | None = None  # of a change
    bears_on: Key = ""  # the object that a change acts on: the subject, or one that it depends on
    modes: Set[FailureMode] = frozenset()  # the effects on that object by which a change would explain the alert

    @property
    def is_inferred(self) -> bool:
        return self.offer in (Offer.SUSPICION, Offer.COMMON_FACTOR)

    @property
    def is_typical(self) -> bool:
        """Whether it is a change of the sort that often has this effect."""
        return self.influence is not None and not self.influence.fits.isdisjoint(self.modes)

    @property
    def is_sufficient(self) -> bool:
        """Whether it is sure to have had this effect, whatever else is wrong too."""
        return self.offer is Offer.FAILURE and self.way.is_needed

    @property
    def is_own_change(self) -> bool:
        return not self.way.steps and self.offer is Offer.CHANGE


class Case(Struct, frozen=True, gc=False):
    """A candidate as the rows of evidence see it, with what several of them ask."""

    index: AlertIndex
    alert: AlertState
    mode: FailureMode
    root_of: Callable[[AlertState], Key]  # another alert's, as far as that is known yet
    others: Sequence[Candidate]
    accused: Sequence[Candidate]  # those of the others that the error says are at fault
    candidate: Candidate
    naming: Evidence | None  # if the error or the log names it
    exposure: Exposure  # when it reached what fails, if it is a change
