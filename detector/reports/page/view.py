"""One page of the incident view: all that it says, apart from what time it is."""

import hashlib
import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import chain

import msgspec
from msgspec import Struct

from detector import __version__
from detector.config.values import MINUTE
from detector.engine.output import STATES
from detector.reports import planned, wording
from detector.reports.page.cards import Card, card, matching_alerts
from detector.reports.page.filters import Filters, namespaces_of
from detector.reports.page.timeline import Timeline, timeline
from detector.reports.report import IncidentCase, Report, ids_of

# These bound a served page, however much is wrong. A saved page has everything.
INCIDENTS_A_PAGE = 50
_ALERTS_A_CARD = 10
_ALERTS_A_PAGE = 100  # when one incident is shown alone
_BACKGROUND_LANES = 30
_NAMESPACES_OFFERED = 300  # any other is found by search
_NOTICES = 10

_BEHIND = 2 * MINUTE  # a watcher speaks every few seconds


class IncidentView(Struct, frozen=True):
    filters: Filters
    headline: str
    notices: list[str]
    fruitless: list[str]  # why no incident matches; empty if one does
    cards: list[Card]
    counts: dict[str, int]  # of the incidents that match, by state
    incidents_in_all: int
    page: int
    pages: int
    namespaces: list[str]
    clusters: list[str]
    timeline: Timeline

    def version(self) -> str:
        """Returns a digest that stays equal for as long as the page would say the same."""
        return hashlib.blake2s(msgspec.msgpack.encode((__version__, self)), digest_size=12).hexdigest()


def whole_view(report: Report) -> IncidentView:
    """Returns the view for a saved page, which is filtered and paged in the browser."""
    cases, filters = _in_page_order(report.cases()), Filters()
    cards = _cards(report, cases, filters, slice(None))
    return IncidentView(
        filters=filters,
        headline=wording.verdict(report, cases),
        notices=wording.blind_spots(report) + planned.notices(report.clusters),
        fruitless=[],
        cards=cards,
        counts=Counter(case.state for case in cases),
        incidents_in_all=len(cases),
        page=1,
        pages=1,
        namespaces=_namespaces(report, cases, None),
        clusters=sorted(cluster.name for cluster in report.clusters),
        timeline=timeline(report, cards, filters, None),
    )


def paged_view(report: Report, filters: Filters, page: int = 1, keep: Collection[str] = ()) -> IncidentView:
    """Returns one page of the incidents that match.

    The incidents of `keep` are shown even if they belong on another page, or on none: someone is reading them.
    """
    cases = _in_page_order(report.cases())
    matching = [case for case in cases if filters.admits(case)]
    if filters.incident and matching:
        page, pages, alerts = _page_of(len(matching_alerts(matching[0].alerts, filters)), _ALERTS_A_PAGE, page)
        chosen = matching
    else:
        page, pages, incidents = _page_of(len(matching), INCIDENTS_A_PAGE, page)
        chosen, alerts = matching[incidents], slice(_ALERTS_A_CARD)
    wanted = {case.incident.id for case in chosen}.union(keep)
    cards = _cards(report, (case for case in cases if not wanted.isdisjoint(ids_of(case.incident))), filters, alerts)
    return IncidentView(
        filters=filters,
        headline=wording.matching(*wording.counts(matching)) if filters else wording.verdict(report, cases),
        notices=_notices(report, filters),
        fruitless=_fruitless(filters, cases) if filters and not matching else [],
        cards=cards,
        counts=Counter(case.state for case in matching),
        incidents_in_all=len(cases),
        page=page,
        pages=pages,
        namespaces=sorted({*_namespaces(report, cases, _NAMESPACES_OFFERED), filters.namespace} - {""}),
        clusters=sorted({*(cluster.name for cluster in report.clusters), filters.cluster} - {""}),
        timeline=timeline(report, cards, filters, _BACKGROUND_LANES),
    )


def _fruitless(filters: Filters, cases: Sequence[IncidentCase]) -> list[str]:
    """Returns the filters that match no incident even by themselves, or else "together"."""
    return [name for name, alone in filters.each_alone().items() if not any(map(alone.admits, cases))] or ["together"]


def _in_page_order(cases: Iterable[IncidentCase]) -> list[IncidentCase]:
    return sorted(cases, key=lambda case: STATES.index(case.state))


def _page_of(count: int, size: int, wanted: int) -> tuple[int, int, slice]:
    """Returns the page's number, the number of pages, and the page's slice.

    A page past the end is the last one: incidents come and go while a link stays.
    """
    pages = max(1, math.ceil(count / size))
    page = min(max(wanted, 1), pages)
    return page, pages, slice((page - 1) * size, page * size)


def _cards(report: Report, cases: Iterable[IncidentCase], filters: Filters, alerts: slice) -> list[Card]:
    clusters = {cluster.name: cluster for cluster in report.clusters}
    return [card(case, clusters[case.incident.cluster], filters, alerts) for case in cases]


def _notices(report: Report, filters: Filters) -> list[str]:
    """Returns what the page cannot vouch for."""
    clusters = tuple(cluster for cluster in report.clusters if filters.cluster in ("", cluster.name))
    notices = [f"Incomplete: {line}" for line in report.skipped]
    notices += [f"No alert can go out for cluster {each.name}: {each.failure}" for each in clusters if each.failure]
    notices += wording.blind_spots(Report(clusters=clusters))
    now = report.as_of
    notices += [f"{wording.standing(each)}, is behind the others" for each in clusters if each.as_of < now - _BEHIND]
    if len(notices) > _NOTICES:
        notices[_NOTICES:] = [f"And {len(notices) - _NOTICES} more like these. Choose a cluster to see its own."]
    return notices + planned.notices(clusters)


def _namespaces(report: Report, cases: Sequence[IncidentCase], most: int | None) -> list[str]:
    """Returns the namespaces to offer: those of the most urgent incidents, then those in which something has only
    changed.
    """
    troubled = (name for case in cases for name in sorted(namespaces_of(case)))
    changed = (change.subject.namespace for cluster in report.clusters for change in cluster.changes)
    rolled_out = (transition.subject.namespace for cluster in report.clusters for transition in cluster.timeline)
    names: set[str] = set()
    for name in filter(None, chain(troubled, changed, rolled_out)):
        names.add(name)
        if len(names) == most:
            break
    return sorted(names)
