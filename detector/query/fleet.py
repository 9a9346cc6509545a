"""Answers from this process's engines, and from those of the other consumers if there are any."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec import structs

from detector.config.values import DAY
from detector.engine.base import words
from detector.engine.incidents import archive
from detector.engine.model.watch_status import SILENCE
from detector.engine.output import Place
from detector.query import review
from detector.query.answers import ChangeList, ChangeRecord, Counts, Coverage, IncidentDetail, IncidentList, Review
from detector.query.errors import BadParameter, NotFound, Unanswered, quoted
from detector.query.filters import (
    ChangeFilter,
    Filter,
    FleetCauses,
    IncidentFilter,
    OneIncident,
    Paged,
    ReviewFilter,
    Scope,
)
from detector.query.holder import Holder
from detector.query.parts import Joined, Part, Share, joined
from detector.reports import elsewhere
from detector.reports.report import ClusterReport, IncidentCase

# Given the name of a question and its parameters, returns each other consumer's part by its address, or None.
AskOthers = Callable[[str, Mapping[str, str]], Awaitable[Mapping[str, bytes | None]]]

_MOST_CLUSTERS_NAMED = 10
_CAUSES_AT_A_TIME = 20  # their ids fit in one parameter


class Question(NamedTuple):
    filter: type[Filter]
    own_part: Callable[[Holder, Any], Awaitable[Part[Any]]]
    part: Any  # the type of that


QUESTIONS = {
    "incidents": Question(IncidentFilter, Holder.incidents, Part[IncidentCase]),
    "incident": Question(OneIncident, Holder.incident, Part[IncidentDetail]),
    "places": Question(FleetCauses, Holder.places, Part[tuple[str, Place]]),
    "changes": Question(ChangeFilter, Holder.changes, Part[ChangeRecord]),
    "review": Question(ReviewFilter, Holder.review, Part[review.Episode]),
}


async def _nobody(name: str, query: Mapping[str, str]) -> Mapping[str, bytes | None]:
    return {}


class FleetSource:
    def __init__(self, holder: Holder, others: AskOthers = _nobody, clock: Callable[[], float] | None = None) -> None:
        """With a `clock`, an answer says which clusters have fallen silent."""
        self._holder, self._others, self._clock = holder, others, clock

    async def incidents(self, wanted: IncidentFilter) -> IncidentList:
        (shares, cases, next), coverage = await self._ask("incidents", wanted)
        counts = Counts(*map(sum, zip(*(structs.astuple(share.counts) for share in shares), strict=True)))
        return IncidentList(
            coverage, await self._with_spread(cases), counts, sum(share.total for share in shares), next
        )

    async def incident(self, id: str, cluster: str = "") -> IncidentDetail:
        details: list[IncidentDetail]
        (_, details, _), coverage = await self._ask("incident", OneIncident(id=id, cluster=cluster))
        if not details and coverage.skipped:
            raise Unanswered(f"incident {id} was not found, but it may be with {words.listed(coverage.skipped, 1)}")
        if not details:
            where = f" in cluster {cluster}" if cluster else ""
            kept = f"one that never fired is gone once it ends, and others after {archive.KEPT_FOR / DAY:.0f} days"
            raise NotFound(f"no incident {id} is known{where}; {kept}")
        clusters = [detail.case.incident.cluster for detail in details]
        if len(clusters) > 1:
            raise BadParameter("cluster", f"is needed, as {words.listed(clusters)} each have an incident {id}")
        own = tuple(each for each in coverage.clusters if each.name in clusters)
        (case,) = await self._with_spread([details[0].case])
        may_be_outdated = () if case.state == "resolved" else own
        coverage = Coverage(own, skipped=coverage.skipped, notes=tuple(self._silent(may_be_outdated)))
        return structs.replace(details[0], coverage=coverage, case=case)

    async def _with_spread(self, cases: Sequence[IncidentCase]) -> tuple[IncidentCase, ...]:
        """Returns the incidents, each with where else its cause has fired, whichever clusters were asked about."""
        ids = sorted({case.incident.fleet_cause.id for case in cases if case.incident.fleet_cause})
        places: dict[str, list[Place]] = {}
        for start in range(0, len(ids), _CAUSES_AT_A_TIME):
            found, _ = await self._ask("places", FleetCauses(ids=tuple(ids[start : start + _CAUSES_AT_A_TIME])))
            for id, place in found.items:
                places.setdefault(id, []).append(place)
        spreads = {id: elsewhere.spread_of(each) for id, each in places.items()}
        return tuple(
            structs.replace(case, incident=elsewhere.spread_to(case.incident, spreads.get(cause.id)))
            if (cause := case.incident.fleet_cause)
            else case
            for case in cases
        )

    async def changes(self, wanted: ChangeFilter) -> ChangeList:
        (shares, records, next), coverage = await self._ask("changes", wanted)
        question = wanted.question()
        if question and shares and not any(share.knows_object for share in shares):
            near = sorted({name for share in shares for name in share.near_misses})
            offer = f" Did you mean {words.listed(near)}?" if near else ""
            if not any(share.knows_kind for share in shares) and not coverage.skipped:
                raise BadParameter("object", f"no kind {quoted(question.kind)} is known.{offer}")
            where = f" in namespace {wanted.namespace}" if wanted.namespace else ""
            coverage = _with_note(coverage, f"Nothing is known of {wanted.object}{where}.{offer}")
        return ChangeList(coverage, tuple(records), sum(share.total for share in shares), next)

    async def review(self, wanted: ReviewFilter) -> Review:
        (_, episodes, _), coverage = await self._ask("review", wanted)
        if left_out := sum(episode.alerts_left_out for episode in episodes):
            lost = f"{words.counted(left_out, 'alert')} of the largest incidents found no room in the archive"
            coverage = _with_note(coverage, f"{lost}, so some teams and alerts may have had more pages.")
        return await asyncio.to_thread(review.added_up, episodes, coverage)

    async def _ask(self, name: str, wanted: Filter) -> tuple[Joined[Any], Coverage]:
        question = QUESTIONS[name]
        own, bodies = await asyncio.gather(question.own_part(self._holder, wanted), self._others(name, wanted.query()))
        parts, skipped = [own], []
        for address, body in bodies.items():
            try:
                parts.append(msgspec.msgpack.decode(body or b"", type=question.part))
            except msgspec.DecodeError:
                skipped.append(f"the consumer at {address}: it gave no answer")
        answer = joined(parts, wanted.limit if isinstance(wanted, Paged) else None)
        if wanted.cluster and not answer.shares and not skipped:
            known = words.listed(sorted({name for part in parts for name in part.clusters}), _MOST_CLUSTERS_NAMED)
            raise BadParameter("cluster", f"no cluster {quoted(wanted.cluster)} is known; known: {known or 'none yet'}")
        coverage = Coverage(
            clusters=tuple(share.cluster for share in answer.shares),
            since=max((part.since for part in parts if part.since is not None), default=None),
            until=max((part.until for part in parts if part.until is not None), default=None),
            skipped=tuple(skipped),
            notes=(*self._silent(share.cluster for share in answer.shares), *_notes(answer.shares, wanted)),
        )
        return answer, coverage

    def _silent(self, clusters: Iterable[ClusterReport]) -> Iterator[str]:
        for cluster in clusters:
            if self._clock is not None and 0 < cluster.as_of < self._clock() - SILENCE:
                since = words.clock(cluster.as_of, self._clock())
                yield f"Nothing has been heard of cluster {cluster.name} since {since}."


def _notes(shares: Sequence[Share], wanted: Filter) -> Iterator[str]:
    if isinstance(wanted, Scope) and shares and not any(share.knows_namespace for share in shares):
        yield f"Nothing is known of a namespace {wanted.namespace}."
    clusters_by_gap: dict[str, list[str]] = {}
    for share in shares:
        for gap in share.gaps:
            clusters_by_gap.setdefault(gap, []).append(share.cluster.name)
    for gap, clusters in clusters_by_gap.items():
        yield gap if len(clusters) == len(shares) else f"In {words.listed(clusters)}: {gap}"


def _with_note(coverage: Coverage, note: str) -> Coverage:
    return structs.replace(coverage, notes=(note, *coverage.notes))
