"""Finds an alert's cause: gathers the candidates, scores them, and decides only for a clear winner."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec import Struct

from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base.keys import Key, kind_of, name_of
from detector.engine.causes.assessment import MOST_SHOWN, Assessment, Evidence, Ground, Possibility, RuledOut
from detector.engine.causes.candidate import Candidate, Offer, Way
from detector.engine.causes.common_factors import common_factor
from detector.engine.causes.diagnosis import Cause, Diagnosis, Write
from detector.engine.causes.evidence import evidence_for
from detector.engine.causes.failures import DiagnosisOf, FailureSearch
from detector.engine.causes.roots_without_alerts import node_taken_away
from detector.engine.causes.timing import SAME_ACT, TOGETHER
from detector.engine.causes.writes import WriteSearch
from detector.engine.model.change_log import ChangeRow, ChangeType
from detector.engine.model.influence import Tie

_ENOUGH = 5.0  # for a winner; the best of timing and a loose tie stay below it
_MARGIN = 2.0  # over its nearest rival
_WORTH_SHOWING = 4.0  # more than "it has simply broken"
_MOST_RULED_OUT = 5


class Verdict(NamedTuple):
    diagnosis: Diagnosis
    assessment: Assessment


class _Scored(Struct, frozen=True, gc=False):
    candidate: Candidate
    evidence: tuple[Evidence, ...]
    points: float
    root: Key
    row: ChangeRow | None  # the first of its write, if it is a change

    @property
    def write(self) -> Write | None:
        return Write(self.row.key, self.row.time) if self.row else self.candidate.diagnosis.cause.write

    @property
    def is_named(self) -> bool:
        return any(each.ground in (Ground.NAMED, Ground.SUSPECTED, Ground.IN_THE_PODS) for each in self.evidence)


def judge(
    index: AlertIndex,
    alert: AlertState,
    diagnosis_of: DiagnosisOf,
    root_of: Callable[[AlertState], Key],
    known: Diagnosis | None,
) -> Verdict:
    """Returns the alert's diagnosis and the reasons for it. `known` is what people have been told, if anything."""
    candidates, ruled_out = _gather(index, alert, diagnosis_of)
    scored = _scored(index, alert, candidates, root_of)
    # A removal that was meant is the cause only where nothing says why no other node has taken the pods.
    if not any(map(_can_win, scored)) and (removed := node_taken_away(index, alert)):
        last_resort = Candidate(Offer.FAILURE, removed, Way(removed.chain, Tie.FIELD, is_needed=False), None)
        scored += _scored(index, alert, [last_resort], root_of)
    scored.sort(key=_order)
    contenders = _contenders(scored)

    winner = _clear_winner(contenders) or _incumbent(contenders, known)
    chosen = winner if winner and not winner.candidate.is_own_change else _own_alert(contenders)
    diagnosis = chosen.candidate.diagnosis if chosen else Diagnosis((), Cause(alert.key, alert.began))

    shown = _distinct(winner, contenders)
    possibilities = (Possibility(each.candidate.diagnosis, each.evidence, each.write) for each in shown)
    blamed = _blamed(winner, scored) if winner else ()
    in_the_running = {each.root for each in scored if each.row is None}
    reasons = dict.fromkeys(each for each in ruled_out if each.write or each.key not in in_the_running)
    assessment = Assessment(tuple(possibilities), winner is not None, blamed, tuple(reasons)[:_MOST_RULED_OUT])
    return Verdict(diagnosis, assessment)


def _gather(index: AlertIndex, alert: AlertState, diagnosis_of: DiagnosisOf) -> tuple[list[Candidate], list[RuledOut]]:
    failures, writes = FailureSearch(index, alert, diagnosis_of), WriteSearch(index, alert)
    candidates = failures.gather()
    if not any(_explains_away_a_common_factor(each, alert) for each in candidates) and (
        shared := common_factor(index, alert)
    ):
        candidates.append(Candidate(Offer.COMMON_FACTOR, shared, Way(shared.chain, Tie.FIELD), None))
    # An alert that follows from another on its subject leaves the changes to that one, which knows more.
    follows_own_alert = any(each.is_sufficient and not each.way.steps for each in candidates)
    if not follows_own_alert and not index.is_learned(alert):
        candidates += writes.gather(failures.visits)
    return candidates, failures.ruled_out + writes.ruled_out


def _explains_away_a_common_factor(candidate: Candidate, alert: AlertState) -> bool:
    """Whether it is reason enough. Clients of dead databases share their image too, and it is innocent."""
    if candidate.offer is Offer.MENTION:
        return False
    return candidate.is_sufficient or candidate.began is None or alert.began - candidate.began <= TOGETHER


def _scored(
    index: AlertIndex, alert: AlertState, candidates: list[Candidate], root_of: Callable[[AlertState], Key]
) -> list[_Scored]:
    scored = []
    for candidate, evidence in zip(candidates, evidence_for(index, alert, candidates, root_of), strict=True):
        points, root = sum([each.points for each in evidence]), candidate.diagnosis.root(alert.subject)
        row = candidate.influence.rows[0] if candidate.influence else None
        scored.append(_Scored(candidate, evidence, points, root, row))
    return scored


def _order(scored: _Scored) -> tuple[float, float, float]:
    """Orders by points. Of equal changes the latest comes first, and then that to the oldest object."""
    row = scored.row
    return -scored.points, -row.time if row else 0.0, (row.created or 0.0) if row else 0.0


def _contenders(scored: list[_Scored]) -> list[_Scored]:
    """Leaves out each candidate whose story one that can win tells more fully."""
    strong = list(filter(_can_win, scored))
    faults = [each for each in strong if each.row is None]
    contenders = []
    for each in scored:
        others = strong if each.row is None else faults  # no change goes deeper than another
        if not any(_goes_deeper(other, each) for other in others if other is not each):
            contenders.append(each)
    return contenders


def _goes_deeper(one: _Scored, other: _Scored) -> bool:
    """Whether the two tell one story, and the first tells more of it."""
    if other.candidate.is_own_change:
        return _makes_own_change_incidental(one, other)
    if one.row is None:
        return _fault_goes_deeper(one, other)
    return _change_goes_deeper(one, other)


def _can_win(scored: _Scored) -> bool:
    return scored.points >= _ENOUGH and scored.candidate.offer is not Offer.MENTION


def _makes_own_change_incidental(one: _Scored, change: _Scored) -> bool:
    """Whether the subject's own change only brought it to a fault that was there for anyone."""
    if one.candidate.is_inferred:
        return True
    is_only_new = change.row is not None and change.row.type == ChangeType.CREATED  # it would have met any failure
    return is_only_new and one.candidate.offer is Offer.FAILURE


def _fault_goes_deeper(fault: _Scored, other: _Scored) -> bool:
    if other.candidate.offer is Offer.MENTION:
        return True
    on_its_way = [step.key for step in fault.candidate.diagnosis.chain]
    if other.row is not None:  # an object's trouble is the news, and its change the reason
        return other.root in on_its_way
    return other.root != fault.root and other.root in on_its_way


def _change_goes_deeper(change: _Scored, other: _Scored) -> bool:
    """Whether the error that names the other candidate names the change too, which then says why."""
    if other.candidate.offer is Offer.SUSPICION:
        return change.is_named and not change.candidate.is_own_change and change.root != other.root
    return other.candidate.offer is Offer.MENTION and change.is_named


def _clear_winner(contenders: list[_Scored]) -> _Scored | None:
    if not contenders or not _can_win(contenders[0]):
        return None
    first = contenders[0]
    if first.candidate.is_sufficient or first.candidate.offer is Offer.SUSPICION:
        return first
    rivals = [each for each in contenders[1:] if first.points - each.points < _MARGIN]
    if first.candidate.offer is Offer.COMMON_FACTOR:  # what several share is not undone by what happened near one
        rivals = [each for each in rivals if each.row is None]
    return first if all(_is_same_cause(first, rival) for rival in rivals) else None


def _incumbent(contenders: list[_Scored], known: Diagnosis | None) -> _Scored | None:
    """Returns the cause that people know of. It stands until another clearly wins, or it is ruled out."""
    if known is None or not known.chain:
        return None
    standing = (each for each in contenders if each.candidate.offer is not Offer.MENTION)
    return next((each for each in standing if each.candidate.diagnosis.cause.id == known.cause.id), None)


def _own_alert(contenders: list[_Scored]) -> _Scored | None:
    return next((each for each in contenders if not each.candidate.way.steps and each.row is None), None)


def _is_same_cause(one: _Scored, other: _Scored) -> bool:
    return one.root == other.root or _is_same_act(one.row, other.row)


def _is_same_act(one: ChangeRow | None, other: ChangeRow | None) -> bool:
    """Whether one release made both writes, or one command did the same to both objects."""
    if one is None or other is None or abs(one.time - other.time) > SAME_ACT:
        return False
    is_one_release = one.applier is not None and one.applier == other.applier
    return is_one_release or _gesture(one) == _gesture(other)


def _gesture(row: ChangeRow) -> tuple[str, ...]:
    return kind_of(row.key), row.type, row.field, row.writer


def _distinct(winner: _Scored | None, contenders: list[_Scored]) -> list[_Scored]:
    """Returns the first few that are worth showing, each cause once."""
    shown: list[_Scored] = []
    for each in (winner, *contenders) if winner else contenders:
        if len(shown) == MOST_SHOWN:
            break
        if winner is not None and each.candidate.offer is Offer.MENTION:  # the winner says why the error names it
            continue
        is_worth_it = each.points >= _WORTH_SHOWING or each is winner
        if is_worth_it and not any(_is_same_cause(each, other) for other in shown):
            shown.append(each)
    return shown


def _blamed(winner: _Scored, scored: list[_Scored]) -> tuple[Write, ...]:
    """Returns the change that is at fault, and the others of the same act."""
    changes = [each for each in scored if each.row is not None and each.points >= _WORTH_SHOWING]
    first = winner if winner.write else next((each for each in changes if _brought_about(each, winner)), None)
    if first is None:
        return ()
    writes = (each.write for each in (first, *changes) if each is first or _is_same_act(first.row, each.row))
    return tuple(dict.fromkeys(write for write in writes if write))


def _brought_about(change: _Scored, winner: _Scored) -> bool:
    """Whether a change that did not win is still what made the winner's root a fault."""
    if change.points < _ENOUGH or change.candidate.influence is None:
        return False
    brought_in = {row.new for row in change.candidate.influence.rows} | set(change.candidate.influence.names)
    return change.root == winner.root or name_of(winner.root) in brought_in
