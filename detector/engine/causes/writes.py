"""Gathers the changes that can explain an alert: those that bear on its subject, or on what that depends on."""

from collections.abc import Iterator, Mapping, Set
from itertools import islice

from detector.config.values import HOUR, MINUTE
from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.keys import Key, node_key
from detector.engine.causes import exposure
from detector.engine.causes.assessment import Impossibility, RuledOut
from detector.engine.causes.candidate import Candidate, Offer, Way
from detector.engine.causes.diagnosis import Basis, Cause, Diagnosis, Write
from detector.engine.causes.failures import Visit
from detector.engine.causes.links import Link
from detector.engine.causes.timing import CLOCKS_DIFFER
from detector.engine.model import dependencies, displacement, fields
from detector.engine.model.audiences import tracking_of
from detector.engine.model.change_log import Audience, ChangeRow, ChangeType
from detector.engine.model.influence import Influence, Tie, bearing_on, node_closures, nodes_closed_around
from detector.engine.model.relations import SCALES
from detector.observations.facts import HorizontalPodAutoscaler

_WORTH_A_MENTION = HOUR  # nobody would suspect an older change that has been ruled out
_RECOVERY = 20 * MINUTE  # above the longest back-off
_SECOND_THOUGHTS = 15 * MINUTE  # a value that stood for longer may have been the mend of the one before
_AUTOSCALER_ACTS = MINUTE  # it looks every 15 s
_MOST_VISITS = 20
_MOST_WRITES = 24  # scoring one looks at all that it touches, and an upgrade cordons every node


class WriteSearch:
    """One search. It also leaves behind what it has ruled out."""

    def __init__(self, index: AlertIndex, alert: AlertState) -> None:
        self._index, self._cluster, self._alert = index, index.cluster, alert
        self._onset = exposure.onset(alert)
        self.ruled_out: list[RuledOut] = []

    def gather(self, visits: Mapping[Key, Visit]) -> list[Candidate]:
        mode = self._index.failure_mode(self._alert)
        found = list(self._bearing_on(self._alert.subject, Way(), {mode}))
        for key, visit in islice(visits.items(), _MOST_VISITS):
            # What bears on a dependency can break that, or come between it and its clients.
            found += self._bearing_on(key, visit.way, {mode, *visit.modes})
        found.sort(key=lambda each: (not each.is_typical, len(each.way.steps), -(each.began or 0.0)))
        return found[:_MOST_WRITES]

    def _bearing_on(self, key: Key, way: Way, modes: Set[FailureMode]) -> Iterator[Candidate]:
        subject, closures = self._index.subjects[key], self._index.shared(_closures)
        nodes = nodes_closed_around(subject, closures, self._onset + CLOCKS_DIFFER)
        for influence in self._index.shared(_influences, key, nodes):
            row = influence.rows[0]
            if way.steps and row.key == self._alert.subject:  # it is among the subject's own
                continue
            if way.steps and influence.tie is Tie.SAME and row.type == ChangeType.CREATED:  # its clients lost nothing
                continue
            if row.key == self._alert.subject and self._is_only_its_age(row):
                continue
            if all(map(self._is_moot, influence.rows)):
                continue
            reason = self._impossibility(influence, modes, is_on_subject=not way.steps)
            if reason is None:
                to_it = self._way_to(influence, way)
                yield Candidate(Offer.CHANGE, self._diagnosis(row, to_it), to_it, row.time, influence, key, modes)
            elif not way.steps and abs(self._onset - row.time) <= _WORTH_A_MENTION:
                self.ruled_out.append(RuledOut(row.key, reason, Write(row.key, row.time)))

    def _is_only_its_age(self, row: ChangeRow) -> bool:
        """Whether the row says no more than that a pasted object is young, which is no reason for it to fail."""
        known = self._cluster.objects.get(row.key)
        is_pasted = known is not None and known.state is not None and not known.state.uid
        return is_pasted and row.type == ChangeType.CREATED

    def _way_to(self, influence: Influence, way: Way) -> Way:
        if influence.tie is Tie.SAME:
            return way
        return way.on(influence.rows[0].key, Link(phrase=influence.phrase, explains={}, tie=influence.tie))

    def _diagnosis(self, row: ChangeRow, way: Way) -> Diagnosis:
        alert = self._alert
        if not way.steps:
            return Diagnosis((), Cause(alert.key, alert.began))
        basis = Basis.DRAINED if self._is_its_drain(row) else _basis(row)
        cause = Cause(way.steps[-1].key, alert.began, basis=basis, write=Write(row.key, row.time))
        return Diagnosis(way.steps, cause)

    def _is_its_drain(self, row: ChangeRow) -> bool:
        """Whether the row closes a node that the subject's pods were then moved off."""
        left = displacement.node_left(self._cluster, self._alert.subject, self._alert.began)
        closes_a_node = row.type == ChangeType.CORDONED or row.aspect == fields.TAINT
        return closes_a_node and left is not None and row.key == node_key(left)

    def _impossibility(
        self, influence: Influence, modes: Set[FailureMode], is_on_subject: bool
    ) -> Impossibility | None:
        row = influence.rows[0]
        if row.time > self._onset + CLOCKS_DIFFER:
            return Impossibility.TOO_LATE
        if all(each.is_restart for each in influence.rows):
            return Impossibility.CHANGES_NOTHING
        if influence.can_cause.isdisjoint(modes):
            return Impossibility.OTHER_EFFECTS
        if self._was_undone_in_time(influence):
            return Impossibility.UNDONE
        if is_on_subject and self._has_not_reached_the_failing_pods(row):
            return Impossibility.NOT_REACHED
        return None

    def _is_moot(self, row: ChangeRow) -> bool:
        """Whether another write stands for it, or it is a step in a removal that was meant."""
        if row.type == ChangeType.SCALED and self._follows_edit_of_autoscaler(row):
            return True
        later = [each for each in self._cluster.change_log.of(row.key) if each.time >= row.time and each is not row]
        if row.planned or any(each.type == ChangeType.DELETED for each in later):
            return True
        rewrites = (each for each in later if each.concerns_the_same(row))
        return bool(row.field) and any(row.time < each.time < self._onset for each in rewrites)

    def _follows_edit_of_autoscaler(self, row: ChangeRow) -> bool:
        autoscalers = self._cluster.source_keys(HorizontalPodAutoscaler, SCALES, row.key)
        edits = (each for key in autoscalers for each in self._cluster.change_log.of(key))
        return any(0 <= row.time - each.time <= _AUTOSCALER_ACTS for each in edits if each.type == ChangeType.EDITED)

    def _was_undone_in_time(self, influence: Influence) -> bool:
        """Whether it was taken back before the trouble began, or so long ago that its victims would have recovered."""
        if influence.undone is not None:
            return influence.undone < max(self._onset, self._cluster.now - _RECOVERY)
        return influence.needs_restart and not influence.rival and all(map(self._only_takes_back, influence.rows))

    def _only_takes_back(self, row: ChangeRow) -> bool:
        """Whether it restores what the pods have run with all along, as none has served with the value between."""
        earlier = [each for each in self._cluster.change_log.of(row.key) if each.time < row.time]
        last = next((each for each in reversed(earlier) if each.concerns_the_same(row)), None)
        if last is None or not row.undoes(last) or row.time - last.time > _SECOND_THOUGHTS:
            return False
        return not exposure.was_well_with(self._cluster, self._alert.subject, last.time)

    def _has_not_reached_the_failing_pods(self, row: ChangeRow) -> bool:
        pods = exposure.failing_pods(self._cluster, self._alert)
        if not pods or any(pod.created is None or exposure.is_made_after(pod, row.time) for pod in pods):
            return False
        if row.type == ChangeType.ROLLOUT or tracking_of(row.key).only_at_admission:
            return True
        has_restarted = any(exposure.has_restarted_since(pod, row.time) for pod in pods)
        return not has_restarted and dependencies.is_read_as_variables(self._cluster, self._alert.subject, row.key)


def _basis(row: ChangeRow) -> Basis:
    if row.type == ChangeType.SCALED and row.new == "0":
        return Basis.SCALED_TO_ZERO
    return {ChangeType.DELETED: Basis.DELETED, ChangeType.CREATED: Basis.CREATED}.get(row.type, Basis.CHANGED)


def _closures(index: AlertIndex) -> list[tuple[ChangeRow, Audience]]:
    return node_closures(index.cluster)


def _influences(index: AlertIndex, key: Key, nodes: frozenset[Key] | None) -> list[Influence]:
    return bearing_on(index.subjects, key, nodes)
