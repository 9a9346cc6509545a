"""The alerts there are, as the search for a cause sees them.

Like a rule, a trace is noted as it reads, and is done again when an alert comes or goes among what it read.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping, Set
from typing import Any, TypeVar

from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import AlertType
from detector.engine.base.index import Index
from detector.engine.base.keys import Key, namespace_of
from detector.engine.model.cluster import Cluster
from detector.engine.model.roles import Role, role_of

R = TypeVar("R")


def subject_topic(subject: Key) -> str:
    return f"on|{subject}"


class AlertIndex:
    def __init__(self, cluster: Cluster, alerts: Mapping[str, AlertState], types: Mapping[str, AlertType]) -> None:
        self.cluster, self.alerts, self.types = cluster, alerts, types
        self.reading: set[str] = set()
        self._members = Index()  # the keys of alerts, by topic
        self._answers: dict[Hashable, tuple[Any, set[str]]] = {}
        for alert in alerts.values():
            self.add(alert)

    def trouble(self, alert: AlertState) -> FailureMode:
        return self.types[alert.name].failure_mode

    def is_learned(self, alert: AlertState) -> bool:
        return self.types[alert.name].learned

    def topics(self, alert: AlertState) -> Iterator[str]:
        """The sets that the alert is in."""
        yield subject_topic(alert.subject)
        yield f"in|{namespace_of(alert.subject)}"
        yield f"with|{self.trouble(alert).name}"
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
        for topic in self.topics(alert):
            self._members.add(topic, alert.key)

    def remove(self, alert: AlertState) -> None:
        for topic in self.topics(alert):
            self._members.remove(topic, alert.key)

    def alerts_on(self, subject: Key) -> list[AlertState]:
        return self._alerts(subject_topic(subject))

    def alerts_with(self, trouble: FailureMode) -> list[AlertState]:
        return self._alerts(f"with|{trouble.name}")

    def alerts_only_on(self, node: str) -> list[AlertState]:
        """Those whose failing pods are all on this node."""
        return self._alerts(f"only-on|{node}")

    def alerts_running(self, image: Key) -> list[AlertState]:
        return self._alerts(f"running|{image}")

    def suspecting(self, key: Key) -> Set[str]:
        """The keys of the alerts that would have this for their root, if they were not alone. In no order."""
        return self._keys(f"suspecting|{key}")

    def subjects_with(self, trouble: FailureMode) -> list[Key]:
        return self._subjects(f"with|{trouble.name}")

    def subjects_in(self, namespace: str) -> list[Key]:
        return self._subjects(f"in|{namespace}")

    def subjects_in_role(self, role: Role) -> list[Key]:
        return self._subjects(f"role|{role}")

    def shared(self, question: Callable[..., R], *arguments: Hashable) -> R:
        """`question(scene, ...)`, worked out once for all the alerts that ask it before `forget_answers`."""
        asked = question, arguments
        if asked not in self._answers:
            mine, self.reading = self.reading, set()
            try:
                self._answers[asked] = question(self, *arguments), self.reading
            finally:
                self.reading = mine
        answer: R
        answer, topics = self._answers[asked]
        self.reading |= topics
        return answer

    def forget_answers(self) -> None:
        self._answers.clear()

    def _keys(self, topic: str) -> Set[str]:
        self.reading.add(topic)
        return self._members.of(topic)

    def _alerts(self, topic: str) -> list[AlertState]:
        return [self.alerts[key] for key in sorted(self._keys(topic))]

    def _subjects(self, topic: str) -> list[Key]:
        return sorted({self.alerts[key].subject for key in self._keys(topic)})
