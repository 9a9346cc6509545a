"""What is stored of the search for an alert's cause: what was considered, with the evidence, and how sure it is."""

from enum import StrEnum

from msgspec import Struct

from detector.engine.base.keys import Key
from detector.engine.causes.diagnosis import Diagnosis, Write

MOST_SHOWN = 3  # possible causes: the likeliest, and two alternatives


class Ground(StrEnum):
    """The sorts of evidence. The values are stored."""

    NAMED = "named"  # in the error or the log
    SUSPECTED = "suspected"  # by the rule, from what it has read
    IN_THE_PODS = "in-the-pods"  # they have the value that it set
    TIED = "tied"
    FAILING = "failing"
    SUSPICIOUS = "suspicious"
    SHARED = "shared"
    NEEDED = "needed"
    JUST_BEFORE = "just-before"  # `amount` seconds before
    FIRST_EXPOSURE = "first-exposure"  # of a pod that was made `amount` seconds after the change
    CAME_LAST = "came-last"
    FITS = "fits"
    UNTYPICAL = "untypical"
    OTHER_IS_NAMED = "other-is-named"
    OTHERS_FAIL = "others-fail"  # `amount` of those that it touches
    OTHERS_ARE_WELL = "others-are-well"  # likewise
    UNTOUCHED_ARE_WELL = "untouched-are-well"  # `amount` pods from before the change
    OTHER_CLIENTS_FAIL = "other-clients-fail"  # `amount` of them
    STRANGERS_FAIL = "strangers-fail"  # `amount` workloads that it does not touch
    RAN_WELL = "ran-well"  # for `amount` seconds
    ROUTINE = "routine"  # `amount` such changes
    STILL_SERVES = "still-serves"


class Evidence(Struct, frozen=True, gc=False, omit_defaults=True):
    ground: Ground
    points: float
    amount: float = 0.0
    key: Key = ""  # the object of which it is true


class Possibility(Struct, frozen=True, gc=False, omit_defaults=True):
    diagnosis: Diagnosis
    evidence: tuple[Evidence, ...]
    write: Write | None = None  # the change, where that is what would be at fault

    @property
    def points(self) -> float:
        return sum(each.points for each in self.evidence)


class Impossibility(StrEnum):
    """The reasons for ruling something out. The values are stored."""

    TOO_OLD = "too-old"
    TOO_LATE = "too-late"
    OTHER_EFFECTS = "other-effects"
    STILL_SERVES = "still-serves"
    FEW_PODS = "few-pods"
    NOT_REACHED = "not-reached"
    CHANGES_NOTHING = "changes-nothing"
    UNDONE = "undone"


class RuledOut(Struct, frozen=True, gc=False, omit_defaults=True):
    key: Key
    reason: Impossibility
    write: Write | None = None  # else it is the object's failure that is ruled out


class Assessment(Struct, frozen=True, gc=False, omit_defaults=True):
    ranked: tuple[Possibility, ...] = ()  # the likeliest first; empty if nothing was found beyond the alert itself
    is_clear: bool = False  # the first of those is the alert's diagnosis, and no other comes near it
    blamed: tuple[Write, ...] = ()  # the writes of one act
    ruled_out: tuple[RuledOut, ...] = ()
