"""What the engines have found, as plain data that every format renders."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Self

from msgspec import Struct, structs

from detector.engine.output import Alert, Incident, Transition

if TYPE_CHECKING:
    from detector.engine.engine import Engine

SEVERITIES = ("critical", "warning", "info")


class Cluster(Struct, frozen=True):
    name: str
    as_of: float  # 0 until something has been observed
    version: str = ""
    objects: dict[str, int] = {}  # by kind
    unseen: dict[str, str] = {}  # kinds out of sight, with the reason
    timeline: tuple[Transition, ...] = ()


class Case(Struct, frozen=True):
    """An incident with its alerts."""

    incident: Incident
    firing: list[Alert]
    pending: list[Alert]
    resolved: list[Alert]

    @property
    def alerts(self) -> list[Alert]:
        return self.firing + self.pending + self.resolved

    @property
    def state(self) -> str:
        if self.incident.closed is not None:
            return "resolved"
        return "firing" if self.incident.firing else "pending"


class Report(Struct, frozen=True):
    """Shares nothing mutable with the engines, so another thread may render it."""

    clusters: tuple[Cluster, ...] = ()
    incidents: tuple[Incident, ...] = ()  # open ones first, the most urgent first
    alerts: tuple[Alert, ...] = ()  # all that fired, resolved ones included, oldest first
    pending: tuple[Alert, ...] = ()
    read: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()

    @classmethod
    def of(cls, engines: Iterable["Engine"], read: Sequence[str] = (), skipped: Sequence[str] = ()) -> Self:
        engines = sorted(engines, key=lambda engine: engine.cluster)
        fired = [alert for engine in engines for alert in (*engine.resolved(), *engine.firing())]
        return cls(
            clusters=tuple(map(_cluster, engines)),
            # A merge, not a sort: within its cluster the engine knows more about urgency than an Incident tells.
            incidents=tuple(heapq.merge(*(engine.incidents() for engine in engines), key=_urgency)),
            alerts=tuple(sorted(fired, key=lambda alert: (alert.starts_at or 0, alert.key))),
            pending=tuple(alert for engine in engines for alert in engine.pending()),
            read=tuple(read),
            skipped=tuple(skipped),
        )

    def joined(self, other: "Report") -> Self:
        """With those clusters of the other that this one lacks."""
        new = {cluster.name for cluster in other.clusters} - {cluster.name for cluster in self.clusters}
        incidents = (incident for incident in other.incidents if incident.cluster in new)
        return structs.replace(
            self,
            clusters=(*self.clusters, *(cluster for cluster in other.clusters if cluster.name in new)),
            incidents=tuple(heapq.merge(self.incidents, incidents, key=_urgency)),
            alerts=(*self.alerts, *(alert for alert in other.alerts if alert.labels["cluster"] in new)),
            pending=(*self.pending, *(alert for alert in other.pending if alert.labels["cluster"] in new)),
            skipped=self.skipped + other.skipped,
        )

    def since(self, moment: float | None) -> Self:
        """Without what had ended by then."""
        if moment is None:
            return self
        incidents = tuple(each for each in self.incidents if (each.closed or moment) >= moment)
        alerts = tuple(each for each in self.alerts if (each.ends_at or moment) >= moment)
        return structs.replace(self, incidents=incidents, alerts=alerts)

    @property
    def as_of(self) -> float:
        return max((cluster.as_of for cluster in self.clusters), default=0.0)

    @property
    def firing(self) -> list[Alert]:
        return [alert for alert in self.alerts if alert.ends_at is None]

    def cases(self) -> list[Case]:
        cases = {(incident.cluster, incident.id): Case(incident, [], [], []) for incident in self.incidents}
        fired: defaultdict[bool, list[Alert]] = defaultdict(list)
        for alert in self.alerts:
            fired[alert.ends_at is None].append(alert)
        for state, alerts in ("firing", fired[True]), ("pending", self.pending), ("resolved", fired[False]):
            for alert in alerts:
                if case := cases.get((alert.labels.get("cluster", ""), alert.labels.get("incident", ""))):
                    getattr(case, state).append(alert)
        return list(cases.values())


def rank(severity: str) -> int:
    """0 for the most severe."""
    return SEVERITIES.index(severity) if severity in SEVERITIES else len(SEVERITIES)


def trouble_began(alert: Alert) -> float | None:
    """When the fault began, which is before the alert fired. None where a snapshot does not tell."""
    try:
        return datetime.fromisoformat(alert.annotations["since"]).timestamp()
    except (KeyError, ValueError):
        return None


def _cluster(engine: "Engine") -> Cluster:
    overview = engine.overview()
    return Cluster(
        engine.cluster,
        engine.now,
        overview.version,
        dict(overview.objects),
        dict(engine.watch_status.unseen),
        (*engine.timeline(),),
    )


def _urgency(incident: Incident) -> tuple[int, float]:
    if incident.closed is not None:
        return 2, -incident.closed
    return 0 if incident.firing else 1, rank(incident.severity)
