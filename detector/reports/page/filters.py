"""What the reader has asked to see. It all lives in the URL, so a view can be linked to, and Back returns to it.

A saved page has no server to ask, so `templates/saved.js` applies the same rules to the texts that are made here.
"""

from collections.abc import Mapping
from typing import Self
from urllib.parse import urlencode

from msgspec import Struct, structs

from detector.engine.output import Alert, Incident, Subject
from detector.engine.text.labels import OF_THE_ROOT
from detector.observations import kinds
from detector.reports.report import IncidentCase, ids_of

_ANY = ("All", ".*", "$__all")  # what a Grafana link sends for a variable that is not narrowed
_LONGEST_SEARCH = 300  # room for a whole Kind/namespace/name; each word costs a pass over every alert


class Filters(Struct, frozen=True):
    q: str = ""  # words that must all occur, in the incident or in one of its alerts
    namespace: str = ""
    cluster: str = ""
    severity: str = ""
    state: str = ""
    incident: str = ""

    @classmethod
    def from_query(cls, query: Mapping[str, str]) -> Self:
        chosen = {name: query.get(name, "").strip() for name in cls.__struct_fields__}
        search = chosen.pop("q")[:_LONGEST_SEARCH]
        return cls(q=search, **{name: value for name, value in chosen.items() if value not in _ANY})

    def __bool__(self) -> bool:
        return any(structs.astuple(self))

    def link(self, page: int = 1) -> str:
        query = {name: value for name, value in structs.asdict(self).items() if value}
        if page > 1:
            query["page"] = page
        return f"?{urlencode(query)}"

    def without(self, name: str) -> Self:
        return structs.replace(self, **{name: ""})

    def each_alone(self) -> dict[str, Self]:
        """Returns the filters that are set, each by itself."""
        return {name: type(self)(**{name: value}) for name, value in structs.asdict(self).items() if value}

    def question(self) -> tuple[str, str, str]:
        """Returns the object, namespace and cluster that the search may be for, to offer to `explain`.

        A bare name is taken for a Deployment's. If it is another kind's, the answer says so.

        >>> Filters(q="shop/web").question(), Filters(q="Pod web-0", namespace="shop").question()
        (('deployment/web', 'shop', ''), ('Pod/web-0', 'shop', ''))
        """
        *before, name = self.q.replace("/", " ").split() or [""]
        kind = before.pop(0) if before and (kinds.by_word(before[0]) or len(before) > 1) else "deployment"
        return f"{kind}/{name}", before[0] if before else self.namespace, self.cluster

    def admits(self, case: IncidentCase) -> bool:
        incident = case.incident
        if self.incident and self.incident not in ids_of(incident):
            return False
        if self.namespace and self.namespace not in namespaces_of(case):
            return False
        for wanted, actual in (
            (self.cluster, incident.cluster),
            (self.severity, incident.severity),
            (self.state, case.state),
        ):
            if wanted and wanted != actual:
                return False
        if not self.q or self._finds(incident_text(incident)):
            return True
        return any(map(self.admits_alert, case.alerts))

    def admits_alert(self, alert: Alert) -> bool:
        if not self._admits_namespace(alert.labels.get("namespace", "")):
            return False
        return not self.q or self._finds(alert_text(alert))

    def admits_background(self, cluster: str, subject: Subject) -> bool:
        """Returns whether to show what happened to an object outside any incident, which has no severity or state."""
        if self.incident or self.severity or self.state:
            return False
        if self.cluster and self.cluster != cluster:
            return False
        return self._admits_namespace(subject.namespace) and self._finds(subject_text(cluster, subject))

    def _admits_namespace(self, namespace: str) -> bool:
        """Returns whether the filter admits what is in this namespace, or in none.

        Nodes and operators are in no namespace, but may be why one is in trouble.
        """
        return not self.namespace or namespace in ("", self.namespace)

    def _finds(self, text: str) -> bool:
        return all(word in text for word in self.q.lower().split())


def namespaces_of(case: IncidentCase) -> set[str]:
    """Returns each namespace that the incident touches or has touched."""
    of_alerts = (alert.labels.get("namespace", "") for alert in case.alerts)
    return {*case.incident.namespaces, case.incident.root.namespace, *of_alerts} - {""}


def subject_text(cluster: str, subject: Subject) -> str:
    """Returns the text to search, with both ways in which people write an object: `deployment/web` and `shop/web`."""
    return f"{cluster} {subject.kind}/{subject.name} {subject.namespace}/{subject.name}".lower()


def incident_text(incident: Incident) -> str:
    on_the_way = (step.subject for step in incident.chain)
    subjects = dict.fromkeys((incident.root, *on_the_way, *(cause.subject for cause in incident.causes)))
    names = (subject_text(incident.cluster, subject) for subject in subjects)
    changes = (change.text for change in incident.changes)
    sentences = incident.summary, incident.impact, incident.probable_cause, *changes
    return " ".join((*ids_of(incident), *names, *incident.namespaces, *sentences)).lower()


def alert_text(alert: Alert) -> str:
    name = subject_text(alert.labels.get("cluster", ""), alert.subject)
    labels = (value for label, value in alert.labels.items() if label not in ("source", *OF_THE_ROOT))
    return " ".join((name, *labels, description_of(alert), alert.annotations.get("objects", ""))).lower()


def description_of(alert: Alert) -> str:
    return alert.annotations.get("description") or alert.annotations.get("summary", "")
