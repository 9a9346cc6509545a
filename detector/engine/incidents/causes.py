"""Traces an alert to its root, along the links that the cluster itself shows."""

from collections.abc import Iterable, Iterator, Mapping

from detector.config.values import DAY, MINUTE
from detector.engine.alerts.life_cycle import AlertState, is_node
from detector.engine.cluster.model import Cluster
from detector.engine.evaluation.findings import AlertType, Suspect
from detector.engine.keys import key_of, subject_of
from detector.engine.state.index import Index
from detector.engine.troubles import Trouble
from detector.observations.facts import ClusterOperator

_LONG_AGO = DAY
_NOTICED_LATE = 5 * MINUTE  # how long after its effects a cause may show
_LONGEST_CHAIN = 8
_INERT = (Trouble.OTHER, Trouble.DRAIN_STUCK)


class Causes:
    def __init__(self, records: Mapping[str, AlertState], types: Mapping[str, AlertType], cluster: Cluster) -> None:
        self._records, self._types, self._cluster = records, types, cluster
        self._on = Index()  # alerts, by subject
        self._suspecting = Index()  # alerts, by suspect
        self._in_namespace = Index()
        for key, record in records.items():
            self.add(key, record)

    def _entries(self, record: AlertState) -> Iterator[tuple[Index, str]]:
        yield self._on, record.subject
        yield self._in_namespace, record.subject.split("/", 2)[1]
        for suspect in record.suspects:
            yield self._suspecting, suspect.key

    def add(self, key: str, record: AlertState) -> None:
        for index, entry in self._entries(record):
            index.add(entry, key)

    def remove(self, key: str, record: AlertState) -> None:
        for index, entry in self._entries(record):
            index.remove(entry, key)

    def alerts_on(self, subject: str) -> list[AlertState]:
        return [self._records[key] for key in sorted(self._on.of(subject))]

    def affected_by(self, changed: Iterable[tuple[str, tuple[Suspect, ...]]]) -> set[str]:
        """The alerts whose cause may differ, now that alerts with these subjects and suspects have come or gone."""
        subjects: set[str] = set()
        for subject, suspects in changed:
            subjects.add(subject)
            for suspect in suspects:
                if suspect.when == "shared" and len(sharing := self._suspecting.of(suspect.key)) < 20:
                    subjects.update(self._records[key].subject for key in sharing)
                    subjects.add(suspect.key)
        territories = self._territories()
        waiting, affected = list(subjects), set[str]()
        while waiting:
            subject = waiting.pop()
            affected |= self._on.of(subject)
            near = {self._records[key].subject for key in self._suspecting.of(subject)}
            for operator, namespaces in territories.items():
                if subject == operator:
                    near.update(
                        self._records[key].subject for name in namespaces for key in self._in_namespace.of(name)
                    )
                elif subject.split("/", 2)[1] in namespaces:
                    near.add(operator)
            waiting += near - subjects
            subjects |= near
        return affected

    def trace(self, record: AlertState) -> tuple[Suspect, ...]:
        chain: list[Suspect] = []
        visited, current = {record.subject}, record
        while len(chain) < _LONGEST_CHAIN and (link := self._link(current, visited)):
            chain.append(link)
            visited.add(link.key)
            if not (causes := self._explaining(link.key, current)):
                break
            current = causes[0]
        return tuple(chain)

    def _link(self, record: AlertState, visited: set[str]) -> Suspect | None:
        """An alert's own cause, else that of another alert on its subject."""
        for alert in (record, *self.siblings(record)):
            if alert is record or record.since is None or record.began >= alert.began - _NOTICED_LATE:
                for suspect in self._plausible(alert):
                    if suspect.key not in visited:
                        return suspect
        return next((suspect for suspect in self._implied(record) if suspect.key not in visited), None)

    def siblings(self, record: AlertState) -> list[AlertState]:
        """The alerts on the same subject that it may follow."""
        return [
            other
            for other in self.alerts_on(record.subject)
            if other is not record and not self._types[other.name].learned and not is_too_old_to_explain(other, record)
        ]

    def _plausible(self, record: AlertState) -> Iterator[Suspect]:
        nodes = [suspect for suspect in record.suspects if is_node(suspect)]
        failing = [suspect for suspect in nodes if self._explaining(suspect.key, record)]
        if 2 * len(failing) >= len(nodes):  # one pod of ten on a bad node is chance
            yield from failing
        for suspect in record.suspects:
            if suspect.when == "shared":
                if self._is_shared(suspect.key, record):
                    yield suspect
            elif suspect.when == "always" or (not is_node(suspect) and self._explaining(suspect.key, record)):
                yield suspect

    def _is_shared(self, key: str, record: AlertState) -> bool:
        others = (self._records[other] for other in self._suspecting.of(key))
        return any(other.subject != record.subject and abs(other.began - record.began) < _LONG_AGO for other in others)

    def _explaining(self, subject: str, effect: AlertState) -> list[AlertState]:
        """The alerts on a subject that can account for this one, the oldest first."""
        learned, on_node = self._types[effect.name].learned, subject.startswith("Node/")
        found = [
            cause
            for cause in self.alerts_on(subject)
            if (not self._types[cause.name].learned if learned else self._types[cause.name].trouble not in _INERT)
            and not is_too_old_to_explain(cause, effect)
            and not (on_node and cause.since and effect.since and effect.since < cause.since - _NOTICED_LATE)
        ]
        return sorted(found, key=lambda cause: cause.began)

    def _implied(self, record: AlertState) -> Iterator[Suspect]:
        """Links that no rule names, since they follow from which other alerts there are."""
        territories = self._territories()
        if record.subject in territories:
            if lead := self._lead_workload(territories[record.subject], record):
                yield Suspect(lead, "runs on")
            return
        namespace = record.subject.split("/", 2)[1]
        for operator, namespaces in territories.items():
            if namespace in namespaces and (causes := self._explaining(operator, record)):
                link = self._link(causes[0], {operator})
                if link is None or link.key != record.subject:
                    yield Suspect(operator, "belongs to")
        users = [self._records[key] for key in sorted(self._suspecting.of(record.subject))[:20]]
        if len({user.subject for user in users}) == 1:
            if any(suspect.key == record.subject and suspect.when == "shared" for suspect in users[0].suspects):
                yield Suspect(users[0].subject, "is needed by")

    def _lead_workload(self, namespaces: set[str], operator: AlertState) -> str | None:
        alerts = [self._records[key] for name in namespaces for key in self._in_namespace.of(name)]
        causes = [alert for alert in alerts if self._types[alert.name].trouble not in _INERT and alert.serious]
        causes = [alert for alert in causes if not is_too_old_to_explain(alert, operator)]
        return min(((alert.began, alert.subject) for alert in causes), default=(0, None))[1]

    def _territories(self) -> dict[str, set[str]]:
        """The namespaces of each operator that has an alert."""
        territories = {}
        for key in sorted(self._cluster.graph.keys("ClusterOperator") & self._on.keys()):
            name, operator = subject_of(key).name, self._cluster.state(key, ClusterOperator)
            related = operator.namespaces if operator else ()
            territories[key_of("ClusterOperator", "", name)] = {
                f"openshift-{name}",
                f"openshift-{name}-operator",
                *related,
            } - {""}
        return territories


def is_too_old_to_explain(older: AlertState, newer: AlertState) -> bool:
    """A failure that is days old is no explanation for a new one."""
    return older.since is not None and newer.since is not None and newer.since - older.since > _LONG_AGO
