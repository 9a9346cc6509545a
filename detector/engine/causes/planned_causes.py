"""Says whether planned work is clearly the cause of an alert."""

from collections.abc import Iterator

from detector.engine.alerts.alert_index import on_subject
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base import effects
from detector.engine.base.failure_modes import FailureMode as Mode
from detector.engine.base.keys import Key, kind_of, node_key
from detector.engine.causes import lookups
from detector.engine.causes.diagnoses import Diagnoses
from detector.engine.causes.diagnosis import Diagnosis
from detector.engine.evaluation.cases import Cases
from detector.engine.model.planned_scope import work_on, work_on_all
from detector.engine.model.planned_work import Work
from detector.observations.facts import Node

# With no cause found for one of these, the fault is as likely the platform's as the workload's.
_DONE_TO_A_WORKLOAD = frozenset(
    {Mode.PODS_REFUSED, Mode.UNSCHEDULABLE, Mode.NO_VOLUME, Mode.NO_SANDBOX, Mode.DISPLACED}
)


class PlannedCauses:
    """Answers for one moment: it remembers what it has worked out."""

    def __init__(self, diagnoses: Diagnoses, cases: Cases) -> None:
        self._diagnoses, self._cases = diagnoses, cases
        self._index, self._cluster = diagnoses.index, diagnoses.index.cluster
        self._on_objects: dict[str, Work | None] = {}  # by root alert

    def work_behind(self, alert: AlertState) -> Work | None:
        """Returns the work that covers the alert's root, unless anything else may be at fault on the way there."""
        for each in self._way_from(alert):
            if self._diagnoses.is_recovering(each):
                return self._cluster.planned_work.in_force(each.planned)
            if self._may_have_another_cause(each):
                return None
        return self._work_at_root(alert.subject, self._diagnoses.of(alert))

    def may_yet_be_explained(self, alert: AlertState) -> bool:
        """Whether the alert has no clear cause, and depends on something that is being worked on."""
        *_, last = self._way_from(alert)
        assessment = self._diagnoses.assessment_of(last)
        if assessment is None or assessment.is_clear:
            return False
        if self._index.failure_mode(last) not in effects.MOSTLY_SYMPTOMS:
            return False
        prefix, reads = on_subject(""), self._diagnoses.dependents.of(last.key)
        searched = (each.removeprefix(prefix) for each in reads if each.startswith(prefix))
        return any(work_on(self._cluster, key) for key in searched if key != last.subject)

    def _way_from(self, alert: AlertState) -> Iterator[AlertState]:
        yield alert
        yield from filter(None, map(self._index.alerts.get, self._diagnoses.of(alert).cause.path))

    def _may_have_another_cause(self, alert: AlertState) -> bool:
        assessment, diagnosis = self._diagnoses.assessment_of(alert), self._diagnoses.of(alert)
        if assessment is None or self._fails_on_other_nodes(alert, diagnosis):
            return True
        if assessment.is_clear:
            return False
        if not diagnosis.cause.path and self._index.failure_mode(alert) in _DONE_TO_A_WORKLOAD:
            return True
        return any(self._work_at_root(alert.subject, each.diagnosis) is None for each in assessment.ranked)

    def _fails_on_other_nodes(self, alert: AlertState, diagnosis: Diagnosis) -> bool:
        """Whether a node is blamed, which takes only half of the pods, while others fail where no work is planned."""
        if not diagnosis.chain or kind_of(diagnosis.chain[0].key) != Node.kind or not alert.nodes:
            return False
        return work_on_all(self._cluster, map(node_key, alert.nodes)) is None

    def _work_at_root(self, subject: Key, diagnosis: Diagnosis) -> Work | None:
        way = [subject, *(step.key for step in diagnosis.chain)]
        if diagnosis.cause.is_of_failing_nodes:  # nodes that are taken down together seem to share a fault
            return work_on_all(self._cluster, [key for key in way if kind_of(key) == Node.kind][-1:])
        if work := work_on(self._cluster, way[-1]):
            return work
        root_alert = self._index.alerts.get(diagnosis.cause.id)
        if root_alert is None:
            return None
        if self._index.failure_mode(root_alert) is Mode.REMOVED and len(way) > 1:  # by way of one of many removals
            return work_on(self._cluster, way[-2])
        if root_alert.key not in self._on_objects:
            self._on_objects[root_alert.key] = work_on_all(self._cluster, self._stands_for(root_alert))
        return self._on_objects[root_alert.key]

    def _stands_for(self, alert: AlertState) -> list[Key]:
        """Returns the objects whose trouble the alert only sums up, or nothing if the trouble is its subject's own."""
        mode, cases = self._index.failure_mode(alert), self._cases.of_alert(alert.key)
        if mode is Mode.REMOVED:
            return [key for case in cases.values() for key in case.finding.objects]
        if mode is Mode.NO_ENDPOINTS:
            assessment = self._diagnoses.assessment_of(alert)
            was_edited = assessment is not None and bool(assessment.blamed)
            return [] if was_edited else lookups.selected_workloads(self._index, alert.subject)
        # An operator's resource has the alerts of the workloads that it owns.
        is_their_owner = all(alert.subject in self._cluster.lineage(key) for key in cases)
        return list(cases) if is_their_owner else []
