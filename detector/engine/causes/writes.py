"""Gathers the changes that can explain an alert: those that bear on its subject, or on what that depends on."""

from collections.abc import Iterator, Mapping, Set
from functools import cached_property
from itertools import islice

from msgspec import Struct

from detector.config.values import HOUR, MINUTE
from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.keys import Key, kind_of, name_of, node_key
from detector.engine.causes import exposure
from detector.engine.causes.assessment import Impossibility, RuledOut
from detector.engine.causes.candidate import Candidate, Offer, Way
from detector.engine.causes.diagnosis import Basis, Cause, Diagnosis, Write
from detector.engine.causes.failures import Visit
from detector.engine.causes.timing import CLOCKS_DIFFER
from detector.engine.model import dependencies, displacement, fields
from detector.engine.model.audiences import tracking_of
from detector.engine.model.change_log import ChangeRow, ChangeType
from detector.engine.model.influence import Influence, Tie
from detector.observations.facts import Pod

_WORTH_A_MENTION = HOUR  # nobody would suspect an older change that has been ruled out
_RECOVERY = 20 * MINUTE  # above the longest back-off
_SECOND_THOUGHTS = 15 * MINUTE  # a value that stood for longer may have been the mend of the one before
_MOST_VISITS = 20
_MOST_WRITES = 24  # scoring one looks at all that it touches, and an upgrade cordons every node
_BASES = {ChangeType.DELETED: Basis.DELETED, ChangeType.CREATED: Basis.CREATED}


class _Lead(Struct, frozen=True, gc=False):
    """A write that has not been ruled out. Only the likeliest become candidates."""

    influence: Influence
    key: Key  # of the object that it bears on
    way: Way  # to that object
    modes: Set[FailureMode]


def _likeliest_first(lead: _Lead) -> tuple[bool, int, float]:
    influence = lead.influence
    steps = len(lead.way.steps) + (influence.tie is not Tie.SAME)
    return influence.fits.isdisjoint(lead.modes), steps, -influence.rows[0].time


class WriteSearch:
    """One search. It also leaves behind what it has ruled out."""

    def __init__(self, index: AlertIndex, alert: AlertState) -> None:
        self._index, self._cluster, self._alert = index, index.cluster, alert
        self._onset = exposure.onset(alert)
        self.ruled_out: list[RuledOut] = []

    def gather(self, visits: Mapping[Key, Visit]) -> list[Candidate]:
        mode = self._index.failure_mode(self._alert)
        leads = list(self._bearing_on(self._alert.subject, Way(), {mode}))
        for key, visit in islice(visits.items(), _MOST_VISITS):
            # What bears on a dependency can break that, or come between it and its clients.
            leads += self._bearing_on(key, visit.way, {mode, *visit.modes})
        leads.sort(key=_likeliest_first)
        return [self._candidate(lead) for lead in leads[:_MOST_WRITES]]

    def _bearing_on(self, key: Key, way: Way, modes: Set[FailureMode]) -> Iterator[_Lead]:
        is_on_subject = not way.steps
        for influence in self._index.reach.bearing_on(key, around=self._onset + CLOCKS_DIFFER):
            row = influence.rows[0]
            if influence.moot_after < self._onset:
                continue
            if way.steps and row.key == self._alert.subject:  # it is among the subject's own
                continue
            if row.key == self._alert.subject and self._is_only_its_age(row):
                continue
            if way.steps and influence.tie is Tie.SAME and row.type == ChangeType.CREATED:  # its clients lost nothing
                continue
            reason = self._impossibility(influence, modes, is_on_subject)
            if reason is None:
                yield _Lead(influence, key, way, modes)
            elif is_on_subject and abs(self._onset - row.time) <= _WORTH_A_MENTION:
                self.ruled_out.append(RuledOut(row.key, reason, Write(row.key, row.time)))

    def _candidate(self, lead: _Lead) -> Candidate:
        row, way = lead.influence.rows[0], lead.way.to_change(lead.influence)
        return Candidate(Offer.CHANGE, self._diagnosis(row, way), way, row.time, lead.influence, lead.key, lead.modes)

    def _is_only_its_age(self, row: ChangeRow) -> bool:
        """Whether the row says no more than that a pasted object is young, which is no reason for it to fail."""
        known = self._cluster.objects.get(row.key)
        is_pasted = known is not None and known.state is not None and not known.state.uid
        return is_pasted and row.type == ChangeType.CREATED

    def _diagnosis(self, row: ChangeRow, way: Way) -> Diagnosis:
        alert = self._alert
        if not way.steps:
            return Diagnosis((), Cause(alert.key, alert.began))
        basis = Basis.DRAINED if self._is_its_drain(row) else _basis(row)
        cause = Cause(way.steps[-1].key, alert.began, basis=basis, write=Write(row.key, row.time))
        return Diagnosis(way.steps, cause)

    def _is_its_drain(self, row: ChangeRow) -> bool:
        """Whether the row closes a node that the subject's pods were then moved off."""
        closes_a_node = row.type == ChangeType.CORDONED or row.aspect == fields.TAINT
        return closes_a_node and row.key == self._node_left

    @cached_property
    def _node_left(self) -> Key | None:
        name = displacement.node_left(self._cluster, self._alert.subject, self._alert.began)
        return None if name is None else node_key(name)

    @cached_property
    def _failing_pods(self) -> list[Pod]:
        return exposure.failing_pods(self._cluster, self._alert)

    def _impossibility(
        self, influence: Influence, modes: Set[FailureMode], is_on_subject: bool
    ) -> Impossibility | None:
        row = influence.rows[0]
        if row.time > self._onset + CLOCKS_DIFFER:
            return Impossibility.TOO_LATE
        if row.is_restart and all(each.is_restart for each in influence.rows):
            return Impossibility.CHANGES_NOTHING
        if influence.can_cause.isdisjoint(modes):
            return Impossibility.OTHER_EFFECTS
        if self._was_undone_in_time(influence):
            return Impossibility.UNDONE
        if is_on_subject and self._has_not_reached_the_failing_pods(row):
            return Impossibility.NOT_REACHED
        return None

    def _was_undone_in_time(self, influence: Influence) -> bool:
        """Whether it was taken back before the trouble began, or so long ago that its victims would have recovered."""
        if influence.undone is not None:
            return influence.undone < max(self._onset, self._cluster.now - _RECOVERY)
        return influence.needs_restart and all(map(self._only_takes_back, influence.rows)) and not influence.rival

    def _only_takes_back(self, row: ChangeRow) -> bool:
        """Whether it restores what the pods have run with all along, as none has served with the value between."""
        earlier = [each for each in self._cluster.change_log.of(row.key) if each.time < row.time]
        last = next((each for each in reversed(earlier) if each.concerns_the_same(row)), None)
        if last is None or not row.undoes(last) or row.time - last.time > _SECOND_THOUGHTS:
            return False
        return not exposure.was_well_with(self._cluster, self._alert.subject, last.time)

    def _has_not_reached_the_failing_pods(self, row: ChangeRow) -> bool:
        pods = self._failing_pods
        if not pods or any(pod.created is None or exposure.is_made_after(pod, row.time) for pod in pods):
            return False
        if row.type == ChangeType.ROLLOUT or tracking_of(row.key).only_at_admission:
            return True
        if f"{kind_of(row.key)}/{name_of(row.key)}" not in self._read_as_variables:
            return False
        return not any(exposure.has_restarted_since(pod, row.time) for pod in pods)

    @cached_property
    def _read_as_variables(self) -> set[str]:
        return dependencies.read_as_variables(self._cluster, self._alert.subject)


def _basis(row: ChangeRow) -> Basis:
    if row.type == ChangeType.SCALED and row.new == "0":
        return Basis.SCALED_TO_ZERO
    return _BASES.get(row.type, Basis.CHANGED)
