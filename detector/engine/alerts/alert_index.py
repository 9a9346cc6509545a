"""Finds the alerts on an object, in a namespace or with a failure mode, and notes which of those sets are read."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Set
from typing import TypeVar

from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base.dependencies import Tracker
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import AlertType
from detector.engine.base.index import Index
from detector.engine.base.keys import Key, namespace_of
from detector.engine.model.change_reach import ChangeReach
from detector.engine.model.cluster import Cluster
from detector.engine.model.kept_answers import KeptAnswers
from detector.engine.model.roles import Role, role_of
from detector.engine.model.subjects import Subject

R = TypeVar("R")

_MOST_KEPT_SUBJECTS = 256  # a search asks up to 200 workloads whether a write touches them


def on_subject(subject: Key) -> str:
    return f"on|{subject}"


class AlertIndex:
    def __init__(self, cluster: Cluster, alerts: Mapping[str, AlertState], types: Mapping[str, AlertType]) -> None:
        self.cluster, self.alerts, self.types = cluster, alerts, types
        self.tracker = Tracker()
        self.kept_subjects = KeptAnswers[Subject](cluster, _MOST_KEPT_SUBJECTS)
        self.reach = ChangeReach(cluster, self.kept_subjects)  # like a shared answer, it lasts for one update
        self._members = Index()  # the keys of alerts, by the name of each set
        for alert in alerts.values():
            self.add(alert)

    def failure_mode(self, alert: AlertState) -> FailureMode:
        return self.types[alert.name].failure_mode

    def is_learned(self, alert: AlertState) -> bool:
        return self.types[alert.name].learned

    def sets_of(self, alert: AlertState) -> Iterator[str]:
        """Yields the names of the sets that the alert is in."""
        yield on_subject(alert.subject)
        yield f"in|{namespace_of(alert.subject)}"
        yield f"with|{self.failure_mode(alert).name}"
        if role := role_of(alert.subject):
            yield f"role|{role}"
        if len(alert.nodes) == 1:
            yield f"only-on|{alert.nodes[0]}"
        for image in alert.images:
            yield f"running|{image}"
        for suspect in alert.suspects:
            if suspect.when == "shared":
                yield f"suspecting|{suspect.key}"

    def add(self, alert: AlertState) -> None:
        for dependency in self.sets_of(alert):
            self._members.add(dependency, alert.key)

    def remove(self, alert: AlertState) -> None:
        for dependency in self.sets_of(alert):
            self._members.remove(dependency, alert.key)

    def alerts_on(self, subject: Key) -> list[AlertState]:
        return self._alerts(on_subject(subject))

    def alerts_with(self, mode: FailureMode) -> list[AlertState]:
        return self._alerts(f"with|{mode.name}")

    def alerts_only_on(self, node: str) -> list[AlertState]:
        """Returns the alerts whose failing pods are all on this node."""
        return self._alerts(f"only-on|{node}")

    def alerts_running(self, image: Key) -> list[AlertState]:
        return self._alerts(f"running|{image}")

    def suspecting(self, key: Key) -> Set[str]:
        """Returns the keys, in no order, of the alerts that would have this for their root if they were not alone."""
        return self._keys(f"suspecting|{key}")

    def subjects_with(self, mode: FailureMode) -> list[Key]:
        return self._subjects(f"with|{mode.name}")

    def subjects_in(self, namespace: str) -> list[Key]:
        return self._subjects(f"in|{namespace}")

    def subjects_in_role(self, role: Role) -> list[Key]:
        return self._subjects(f"role|{role}")

    def shared(self, question: Callable[..., R], *arguments: Hashable) -> R:
        """Returns `question(index, ...)`, worked out once for all the alerts that ask it in one update."""
        answer: R = self.tracker.shared((question, arguments), lambda: question(self, *arguments)).value
        return answer

    def forget_answers(self) -> None:
        """Ends an update. Alerts and objects may change before the next."""
        self.tracker.forget_answers()
        self.reach = ChangeReach(self.cluster, self.kept_subjects)

    def _keys(self, dependency: str) -> Set[str]:
        self.tracker.note(dependency)
        return self._members.of(dependency)

    def _alerts(self, dependency: str) -> list[AlertState]:
        return [self.alerts[key] for key in sorted(self._keys(dependency))]

    def _subjects(self, dependency: str) -> list[Key]:
        return sorted({self.alerts[key].subject for key in self._keys(dependency)})
