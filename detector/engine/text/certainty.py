"""Words how sure a cause is: the possible causes with their evidence, and what was ruled out."""

from msgspec.structs import replace

from detector.engine.base import words
from detector.engine.base.keys import subject_of, title
from detector.engine.causes.assessment import MOST_SHOWN, Evidence, Ground, Impossibility, Possibility, RuledOut
from detector.engine.causes.diagnosis import Write
from detector.engine.causes.evidence import OWN_FAULT
from detector.engine.incidents import recent_changes
from detector.engine.incidents.open_incident import Inquiry
from detector.engine.model.cluster import Cluster
from detector.engine.output import Change, PossibleCause
from detector.engine.text import roots
from detector.engine.text.changes import as_change

_LONGEST = 2500  # three causes with their evidence, and names of the usual length
_JUST = 120.0  # seconds; a figure would differ a little from the change's own, which counts to the incident's onset
_IMPOSSIBLE = {
    Impossibility.TOO_OLD: "it had been failing for too long before",
    Impossibility.TOO_LATE: "it came after the trouble began",
    Impossibility.OTHER_EFFECTS: "such a change does not have this effect",
    Impossibility.STILL_SERVES: "it still has a pod that serves",
    Impossibility.FEW_PODS: "most of the failing pods have nothing to do with it",
    Impossibility.NOT_REACHED: "the failing pods are older, and have not read it",
    Impossibility.CHANGES_NOTHING: "a restart changes no setting",
    Impossibility.UNDONE: "it had been taken back",
}


def possible_causes(cluster: Cluster, inquiry: Inquiry | None) -> tuple[PossibleCause, ...]:
    """Returns the cause and up to two alternatives or, where none is clear, the likeliest three."""
    if inquiry is None:
        return ()
    assessment = inquiry.assessment
    causes = [_as_cause(cluster, inquiry, each) for each in assessment.ranked]
    if not assessment.is_clear and all(each.diagnosis.chain for each in assessment.ranked):
        causes = sorted([_own_fault(inquiry), *causes], key=lambda cause: -cause.points)
    return tuple(causes[:MOST_SHOWN])


def in_words(cluster: Cluster, inquiry: Inquiry | None) -> str:
    """Returns the sentences that say how sure the cause is, and what else it may be."""
    text = _in_full(cluster, inquiry)
    return text if len(text) <= _LONGEST else words.brief(text, _LONGEST)


def _in_full(cluster: Cluster, inquiry: Inquiry | None) -> str:
    causes = possible_causes(cluster, inquiry)
    if inquiry is None or not causes:
        return ""
    first, *others = causes
    if inquiry.is_sure:
        less_likely = f"Less likely: {'; '.join(map(_clause, others))}." if others else ""
        return " ".join(filter(None, ("The cause is clear.", *(first.evidence or [first.text]), less_likely)))
    if not inquiry.assessment.ranked:
        return f"Not sure of the cause: no change or other failure was found that explains {title(inquiry.subject)}."
    numbered = (" ".join((f"({n})", cause.text, *cause.evidence)) for n, cause in enumerate(causes, start=1))
    return f"Not sure of the cause. It may be: {' '.join(numbered)}"


def ruled_out(inquiry: Inquiry | None, now: float) -> tuple[str, ...]:
    return tuple(_ruled_out(each, now) for each in inquiry.assessment.ruled_out) if inquiry else ()


def _ruled_out(each: RuledOut, now: float) -> str:
    what = f"The change to {title(each.key)} at {words.clock(each.write.time, now)}" if each.write else title(each.key)
    return f"{what}: {_IMPOSSIBLE[each.reason]}."


def _clause(cause: PossibleCause) -> str:
    return cause.text.removesuffix(".")


def _own_fault(inquiry: Inquiry) -> PossibleCause:
    who = title(inquiry.subject)
    if inquiry.is_sure:
        return PossibleCause(subject_of(inquiry.subject), f"The trouble starts at {who}.", None, OWN_FAULT, ())
    return PossibleCause(subject_of(inquiry.subject), f"{who} may have a fault of its own.", None, OWN_FAULT, ())


def _as_cause(cluster: Cluster, inquiry: Inquiry, possibility: Possibility) -> PossibleCause:
    diagnosis = possibility.diagnosis
    root, change = diagnosis.root(inquiry.subject), _change(cluster, inquiry, possibility.write)
    text = change.text if change else f"{title(root)} {roots.fault(root, diagnosis.cause)}."
    weightiest = sorted(possibility.evidence, key=lambda each: (each.points < 0, -abs(each.points)))
    sentences = (_sentence(each, inquiry, possibility) for each in weightiest)
    return PossibleCause(subject_of(root), text, change, round(possibility.points, 1), tuple(filter(None, sentences)))


def _change(cluster: Cluster, inquiry: Inquiry, write: Write | None) -> Change | None:
    rows = recent_changes.rows_of_write(cluster, write) if write else []
    return replace(as_change(rows[0]), blamed=write in inquiry.assessment.blamed) if rows else None


def _sentence(evidence: Evidence, inquiry: Inquiry, possibility: Possibility) -> str:
    """Returns one piece of evidence as a sentence, or nothing where the cause's own text has said it."""
    victim, amount = title(inquiry.subject), evidence.amount
    what = title(possibility.write.key if possibility.write else evidence.key or inquiry.subject)
    came = f"The change to {what} came" if possibility.write else f"The failure of {what} began"
    onset = f"the trouble of {victim} {'began' if inquiry.is_onset_known else 'was seen'}"
    match evidence.ground:
        case Ground.NAMED if possibility.write and evidence.key == possibility.write.key:
            return "The error names what was changed."
        case Ground.NAMED:
            return f"The error points to {title(evidence.key)}."
        case Ground.SUSPECTED:
            return f"What the cluster reports of {victim} points to {title(evidence.key)}."
        case Ground.IN_THE_PODS:
            return "The failing pods have the new value, which their template does not ask for."
        case Ground.TIED:
            return roots.way_to_root(victim, possibility.diagnosis)
        case Ground.JUST_BEFORE if 1 <= amount < _JUST and possibility.write:
            return f"{came} just before {onset}."
        case Ground.JUST_BEFORE if amount >= 1:
            return f"{came} {words.span(amount)} before {onset}."
        case Ground.JUST_BEFORE:
            return f"{came} at about the time when {onset}."
        case Ground.FIRST_EXPOSURE:
            return f"{came} {words.span(amount)} earlier, and the trouble came with the first new pods."
        case Ground.FITS:
            return "Such a change often has this effect."
        case Ground.UNTYPICAL:
            return "But such a change seldom has this effect."
        case Ground.OTHER_IS_NAMED:
            return f"But the evidence points to {title(evidence.key)}."
        case Ground.OTHERS_FAIL:
            return f"It bears on {words.counted(int(amount), 'other workload')} with the same trouble."
        case Ground.UNTOUCHED_ARE_WELL:
            return "Pods from before the change stayed ready, while those from after it failed."
        case Ground.OTHER_CLIENTS_FAIL:
            return f"{words.counted(int(amount), 'other client')} of {title(evidence.key)} began to fail with it."
        case Ground.STRANGERS_FAIL:
            return f"But {words.counted(int(amount), 'workload')} that it does not touch began to fail then too."
        case Ground.OTHERS_ARE_WELL:
            return f"But it bears on {words.counted(int(amount), 'other workload')} with no trouble."
        case Ground.RAN_WELL:
            return f"But {words.span(amount)} passed before {onset}."
        case Ground.ROUTINE:
            return (
                f"But the same writer has changed that field {words.counted(int(amount), 'time')} before, with no harm."
            )
        case Ground.STILL_SERVES:
            return f"But {title(evidence.key)} still has ready pods."
    return ""
