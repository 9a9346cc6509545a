"""What the engines have found, as plain data that every format renders."""

import heapq
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Self

from msgspec import Struct, structs

from detector.config.rules import SEVERITIES
from detector.engine.learned import Plot
from detector.engine.output import STATES, Alert, Change, Incident, Overview, PlannedWork, State, Transition
from detector.reports.elsewhere import with_spread

if TYPE_CHECKING:
    from detector.engine.engine import Engine


class ClusterReport(Struct, frozen=True):
    name: str
    as_of: float  # 0 until something has been observed
    version: str = ""
    objects: dict[str, int] = {}  # by kind
    unseen: dict[str, str] = {}  # unwatched kinds, with the reason
    timeline: tuple[Transition, ...] = ()
    changes: tuple[Change, ...] = ()  # oldest first
    plots: dict[str, Plot] = {}  # of its learned alerts, by `plot_key`
    failure: str = ""  # why its engine can raise no alert at present
    context: str = ""  # what kubectl calls it, if that is known
    alertmanager: str = ""  # where a browser can silence its alerts, if that is known
    planned_work: tuple[PlannedWork, ...] = ()
    view_url: str = ""  # under which its alerts link to the incident view, if they do


class IncidentCase(Struct, frozen=True):
    """An incident with its alerts."""

    incident: Incident
    firing: list[Alert]
    pending: list[Alert]
    resolved: list[Alert]
    hints: list[Alert] = []
    alerts_left_out: int = 0  # resolved ones, for which there was no room in the archive

    @property
    def alerts(self) -> list[Alert]:
        return self.firing + self.pending + self.hints + self.resolved

    @property
    def state(self) -> State:
        return state_of(self.incident)

    @property
    def began(self) -> float | None:
        """When its trouble began, which is before its alerts fired. None where a snapshot does not tell."""
        if self.incident.began is not None:
            return self.incident.began
        onsets = [time for alert in self.alerts if (time := trouble_began(alert)) is not None]
        return min(onsets, default=self.incident.opened if self.state == "resolved" else None)

    @property
    def may_be_older(self) -> bool:
        return any(trouble_began(alert) is None for alert in self.firing)

    def seconds_at_severity(self, until: float) -> float:
        """Returns for how long any alert of the incident's own severity has fired."""
        severe = (alert for alert in self.alerts if alert.labels.get("severity") == self.incident.severity)
        spells = sorted((alert.starts_at, alert.ends_at or until) for alert in severe if alert.starts_at is not None)
        total, counted_until = 0.0, 0.0
        for start, end in spells:
            total += max(0.0, min(end, until) - max(start, counted_until))
            counted_until = max(counted_until, end)
        return total


class Report(Struct, frozen=True):
    """What some engines have found. It shares nothing mutable with them, so another thread may render it."""

    clusters: tuple[ClusterReport, ...] = ()
    incidents: tuple[Incident, ...] = ()  # open ones first, the most urgent first
    alerts: tuple[Alert, ...] = ()  # all that fired, resolved ones included, oldest first
    pending: tuple[Alert, ...] = ()
    read: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()
    hints: tuple[Alert, ...] = ()  # suspicious but perhaps meant, and so never sent
    notes: tuple[str, ...] = ()  # what a paste shows that is too old to fire
    lapsed: tuple[Alert, ...] = ()
    warnings: tuple[str, ...] = ()  # the events of a paste that no alert tells of

    @classmethod
    def of(
        cls,
        engines: Iterable["Engine"],
        read: Sequence[str] = (),
        skipped: Sequence[str] = (),
        overviews: Mapping[str, Overview] | None = None,
        with_changes: bool = True,
    ) -> Self:
        """Returns the report of these engines. `overviews`, by cluster, are for a caller who has them already."""
        engines = sorted(engines, key=lambda engine: engine.cluster)
        overviews = overviews or {engine.cluster: engine.overview() for engine in engines}
        fired = [alert for engine in engines for alert in (*engine.resolved(), *engine.firing())]
        return cls(
            clusters=tuple(_cluster(engine, overviews[engine.cluster], with_changes) for engine in engines),
            # A merge, not a sort: within its cluster the engine knows more about urgency than an Incident tells.
            incidents=with_spread(heapq.merge(*(engine.incidents() for engine in engines), key=_urgency)),
            alerts=tuple(sorted(fired, key=lambda alert: (alert.starts_at or 0, alert.key))),
            pending=tuple(alert for engine in engines for alert in engine.pending()),
            read=tuple(read),
            skipped=tuple(skipped),
            hints=tuple(alert for engine in engines for alert in engine.hints()),
        )

    def joined(self, other: "Report") -> Self:
        """Returns a report of the clusters of both.

        A cluster that has just moved between consumers is in both, and the later word counts.
        """
        known = {cluster.name: cluster.as_of for cluster in self.clusters}
        theirs = {each.name for each in other.clusters if each.as_of > known.get(each.name, -1)}
        first, second = self._only(known.keys() - theirs), other._only(theirs)
        return structs.replace(
            self,
            clusters=tuple(sorted(first.clusters + second.clusters, key=lambda cluster: cluster.name)),
            incidents=with_spread(heapq.merge(first.incidents, second.incidents, key=_urgency)),
            alerts=first.alerts + second.alerts,
            pending=first.pending + second.pending,
            hints=first.hints + second.hints,
            skipped=self.skipped + other.skipped,
        )

    def _only(self, clusters: set[str]) -> Self:
        if all(cluster.name in clusters for cluster in self.clusters):
            return self
        return structs.replace(
            self,
            clusters=tuple(cluster for cluster in self.clusters if cluster.name in clusters),
            incidents=tuple(incident for incident in self.incidents if incident.cluster in clusters),
            alerts=tuple(alert for alert in self.alerts if alert.labels["cluster"] in clusters),
            pending=tuple(alert for alert in self.pending if alert.labels["cluster"] in clusters),
            hints=tuple(alert for alert in self.hints if alert.labels["cluster"] in clusters),
        )

    def since(self, moment: float | None) -> Self:
        """Returns the report without what had ended by then."""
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

    def cases(self) -> list[IncidentCase]:
        cases = [IncidentCase(incident, [], [], []) for incident in self.incidents]
        by_id = {(case.incident.cluster, id): case for case in cases for id in ids_of(case.incident)}
        resolved = [alert for alert in self.alerts if alert.ends_at is not None]
        by_state = {"firing": self.firing, "pending": self.pending, "resolved": resolved, "hints": self.hints}
        for state, alerts in by_state.items():
            for alert in alerts:
                if case := by_id.get((alert.labels.get("cluster", ""), alert.labels.get("incident", ""))):
                    getattr(case, state).append(alert)
        return cases


def ids_of(incident: Incident) -> tuple[str, ...]:
    """Returns the ids under which the incident's alerts were sent.

    The alerts of an incident that was merged into this one keep the id that they were sent with.
    """
    return incident.id, *incident.merged


def state_of(incident: Incident) -> State:
    if incident.closed is not None:
        return "resolved"
    if incident.firing:
        return "firing"
    return "hint" if incident.hints and not incident.pending else "pending"


def rank(severity: str) -> int:
    """Returns the severity's rank, from 0 for the most severe."""
    return SEVERITIES[::-1].index(severity) if severity in SEVERITIES else len(SEVERITIES)


def plot_key(alert: Alert) -> str:
    """Returns the key of a learned alert's plot. One alert may fire several times, each with its own plot."""
    return "|".join((*alert.key, str(alert.starts_at)))


def trouble_began(alert: Alert) -> float | None:
    """Returns when the fault began, which is before the alert fired. None where a snapshot does not tell."""
    try:
        return datetime.fromisoformat(alert.annotations["since"]).timestamp()
    except (KeyError, ValueError):
        return None


def _cluster(engine: "Engine", overview: Overview, with_changes: bool) -> ClusterReport:
    settings = engine.model.settings
    learned_names = overview.learning.warm_up.keys()
    learned = (alert for alert in (*engine.resolved(), *engine.firing()) if alert.labels["alertname"] in learned_names)
    return ClusterReport(
        name=engine.cluster,
        as_of=engine.now,
        version=overview.version,
        objects=dict(overview.objects),
        unseen=dict(engine.watch_status.unseen),
        timeline=tuple(engine.timeline()),
        changes=tuple(engine.changes()) if with_changes else (),
        plots={plot_key(alert): plot for alert in learned if (plot := engine.learners.plot(alert))},
        failure=engine.failure,
        planned_work=tuple(engine.planned_work()),
        context=settings.contexts.get(engine.cluster, engine.watch_status.context),
        view_url=str(settings.links.incidents or ""),
        alertmanager=str(settings.links.alertmanager or next(iter(settings.alertmanager.urls), "")),
    )


def _urgency(incident: Incident) -> tuple[int, float]:
    place = STATES.index(state_of(incident))
    return place, rank(incident.severity) if incident.closed is None else -incident.closed
