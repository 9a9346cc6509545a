"""Notes what a search for a cause was told of diagnoses, so that it is not made again in vain.

Within one update, objects and alerts stand still and only diagnoses change. A search that would be given the same
answers would come to the same verdict.
"""

from collections.abc import Callable

from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base.keys import Key
from detector.engine.causes.diagnosis import Diagnosis
from detector.engine.causes.failures import DiagnosisOf


class Answers:
    """Passes one search's questions on, and keeps the answers. `known` is the alert's own diagnosis, if it was sent."""

    def __init__(
        self, diagnosis_of: DiagnosisOf, root_of: Callable[[AlertState], Key], known: Diagnosis | None
    ) -> None:
        self._diagnosis_of, self._root_of, self._known = diagnosis_of, root_of, known
        self._diagnoses: list[tuple[AlertState, Diagnosis | None]] = []
        self._roots: dict[int, tuple[AlertState, Key]] = {}  # by the alert's identity

    def diagnosis_of(self, alert: AlertState) -> Diagnosis | None:
        diagnosis = self._diagnosis_of(alert)
        self._diagnoses.append((alert, diagnosis))
        return diagnosis

    def root_of(self, alert: AlertState) -> Key:
        """Returns another alert's root. A search asks this only while it scores, when no diagnosis changes."""
        if id(alert) not in self._roots:
            self._roots[id(alert)] = alert, self._root_of(alert)
        return self._roots[id(alert)][1]

    def are_unchanged(self, known: Diagnosis | None) -> bool:
        """Whether each answer would be the same now. They are asked in the same order, as asking diagnoses an alert."""
        if known != self._known:
            return False
        if any(self._diagnosis_of(alert) != diagnosis for alert, diagnosis in self._diagnoses):
            return False
        return all(self._root_of(alert) == root for alert, root in self._roots.values())
