"""Counts who was paged for what. Each consumer reduces its incidents to episodes, and the one that is asked adds up."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct

from detector.engine.engine import Engine
from detector.engine.output import Alert, Subject
from detector.query import advice, cases
from detector.query.answers import Advice, CauseTally, Coverage, IncidentBrief, Review, Silenced, Tally
from detector.query.filters import ReviewFilter
from detector.reports import silences
from detector.reports.report import trouble_began

NO_TEAM = "(cluster)"  # of an alert on a node or the like; no namespace or label can have this name
_MOST_ADVISED = 5  # as many as a team takes on after one review


class Page(Struct, frozen=True):
    teams: tuple[str, ...]
    alertnames: tuple[str, ...]
    is_shadow: bool


class Episode(Struct, frozen=True):
    """An incident that paged within the span, or would have but for shadow."""

    incident: IncidentBrief
    root: Subject
    alertname: str
    pages: tuple[Page, ...]
    spells: tuple[advice.Spell, ...]
    ended_by_itself: bool
    silences: tuple[str, ...]
    alerts_left_out: int


def episode_of(
    engine: Engine, key: str, wanted: ReviewFilter, since: float | None, until: float | None
) -> Episode | None:
    case, later = cases.with_later_changes(engine, key)
    incident = case.incident
    by_id: dict[str, list[Alert]] = {}
    for alert in filter(is_paging, (*case.resolved, *case.firing)):
        by_id.setdefault(alert.labels.get("incident", ""), []).append(alert)
    pages = [alerts for alerts in by_id.values() if (since or -math.inf) <= _sent_at(alerts) <= (until or math.inf)]
    if not pages:
        return None
    return Episode(
        incident=cases.brief(case),
        root=incident.root,
        alertname=incident.chain[0].trouble if incident.chain else "",
        pages=tuple(_page(alerts, wanted.team_label) for alerts in pages),
        spells=tuple(_spell(engine, alert) for alerts in pages for alert in alerts),
        ended_by_itself=incident.closed is not None and not later.rows,
        silences=tuple(silences.sentence(silence, engine.now) for silence in incident.silences),
        alerts_left_out=case.alerts_left_out,
    )


def is_paging(alert: Alert) -> bool:
    """Returns whether the alert is severe enough for the chart's routes to Slack and PagerDuty."""
    return alert.labels["severity"] != "info"


def _sent_at(alerts: Iterable[Alert]) -> float:
    return min(alert.starts_at or 0.0 for alert in alerts)


def _page(alerts: list[Alert], team_label: str) -> Page:
    sent = [alert for alert in alerts if not alert.shadow]
    teams = {alert.labels.get(team_label) or alert.subject.namespace or NO_TEAM for alert in sent or alerts}
    alertnames = {alert.labels["alertname"] for alert in sent or alerts}
    return Page(tuple(sorted(teams)), tuple(sorted(alertnames)), is_shadow=not sent)


def _spell(engine: Engine, alert: Alert) -> advice.Spell:
    name = alert.labels["alertname"]
    type = engine.types.get(name)
    has_wait = type is not None and type.after is not None and not type.waives_wait
    # An alert's first object is the one that its rule has judged, and that a setting's scope must take in.
    judged_kind = alert.annotations.get("objects", "").partition("/")[0]
    is_on_owner = bool(alert.subject.namespace) and judged_kind not in ("Namespace", "Cluster")
    is_in_scope = judged_kind == alert.subject.kind or is_on_owner
    return advice.Spell(name, alert.subject, trouble_began(alert), alert.ends_at, has_wait, is_in_scope)


def added_up(episodes: Sequence[Episode], coverage: Coverage) -> Review:
    latest_first = sorted(episodes, key=lambda each: (-(each.incident.began or 0.0), each.incident.id))
    pages = [page for episode in episodes for page in episode.pages]
    in_shadow = sum(page.is_shadow for page in pages)
    return Review(
        coverage=coverage,
        pages=len(pages) - in_shadow,
        in_shadow=in_shadow,
        incidents=len(episodes),
        teams=_tallies(pages, lambda page: page.teams),
        alerts=_tallies(pages, lambda page: page.alertnames),
        causes=_causes(latest_first),
        ended_by_itself=tuple(each.incident for each in latest_first if each.ended_by_itself),
        silenced=tuple(Silenced(each.incident, each.silences) for each in latest_first if each.silences),
    )


def _tallies(pages: Sequence[Page], names_of: Callable[[Page], Iterable[str]]) -> tuple[Tally, ...]:
    sent = Counter(name for page in pages if not page.is_shadow for name in names_of(page))
    in_shadow = Counter(name for page in pages if page.is_shadow for name in names_of(page))
    tallies = (Tally(name, sent[name], in_shadow[name]) for name in sent | in_shadow)
    return tuple(sorted(tallies, key=lambda each: (-each.pages, -each.in_shadow, each.name)))


def _causes(latest_first: Sequence[Episode]) -> tuple[CauseTally, ...]:
    by_cause: dict[tuple[str, Subject, str], list[Episode]] = {}
    for episode in latest_first:
        by_cause.setdefault((episode.incident.cluster, advice.lasting(episode.root), episode.alertname), []).append(
            episode
        )
    noisiest_first = sorted(by_cause.values(), key=lambda episodes: -sum(len(each.pages) for each in episodes))
    causes, advised = [], 0
    for episodes in noisiest_first:
        causes.append(cause := _cause(episodes, _advice(episodes) if advised < _MOST_ADVISED else None))
        advised += cause.advice is not None
    return tuple(causes)


def _advice(episodes: Sequence[Episode]) -> Advice | None:
    """Returns a setting for a cause that came back, or a longer wait for one that came once and needed no one."""
    recurs = len(episodes) > 1
    if not recurs and not episodes[0].ended_by_itself:  # one outage that had to be mended was worth its page
        return None
    if any(episode.alerts_left_out for episode in episodes):
        return None
    spells = [spell for episode in episodes for spell in episode.spells]
    return advice.for_spells(episodes[0].incident.cluster, spells, may_mute=recurs)


def _cause(episodes: Sequence[Episode], advised: Advice | None) -> CauseTally:
    latest = episodes[0]
    pages = [page for episode in episodes for page in episode.pages]
    in_shadow = sum(page.is_shadow for page in pages)
    return CauseTally(
        cluster=latest.incident.cluster,
        root=latest.root,
        alertname=latest.alertname,
        summary=latest.incident.summary,
        pages=len(pages) - in_shadow,
        in_shadow=in_shadow,
        incidents=tuple(episode.incident.id for episode in episodes),
        ended_by_itself=sum(episode.ended_by_itself for episode in episodes),
        advice=advised,
    )
