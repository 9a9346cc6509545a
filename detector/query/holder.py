"""Gives this process's part of each answer, from its engines."""

import functools
import heapq
from collections.abc import Awaitable, Callable, Iterable, Sequence, Set
from typing import Any, TypeVar

from detector.engine.base.keys import namespace_key
from detector.engine.engine import Engine
from detector.engine.explanation import lookup
from detector.engine.explanation.model import Question
from detector.engine.output import Place
from detector.engine.text.changes import as_change
from detector.query import cases, changes, review
from detector.query.answers import ChangeRecord, Coverage, IncidentDetail
from detector.query.cursors import Position, position_of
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
from detector.query.parts import Part, Share
from detector.reports.page.filters import Filters
from detector.reports.report import ClusterReport, IncidentCase

R = TypeVar("R")
Runner = Callable[[Callable[[], Any]], Awaitable[Any]]

_AT_A_TIME = 100  # incidents that are read in one turn of the engines' thread, which takes some hundredths of a second


async def _here(work: Callable[[], R]) -> R:
    return work()


class Holder:
    def __init__(self, engines: Callable[[], Sequence[Engine]], run: Runner = _here) -> None:
        """`run` does a piece of work where the engines may be read. They may move on between two pieces."""
        self._engines, self._runner = engines, run

    async def _run(self, work: Callable[[], R]) -> R:
        result: R = await self._runner(work)
        return result

    async def incidents(self, wanted: IncidentFilter) -> Part[IncidentCase]:
        found = await self._search(wanted) if wanted.q else None

        def work() -> Part[IncidentCase]:
            part: Part[IncidentCase]
            part, engines = self._begin(wanted)
            firsts: list[Position] = []
            for engine, share in zip(engines.values(), part.shares, strict=True):
                register = cases.register_of(engine)
                keys = _matching(engine, wanted, part)
                if found is not None:
                    keys = keys & found.get(engine.cluster, {}).keys()
                share.total, share.counts = len(keys), cases.counts_of(register, keys)
                if not wanted.state or "resolved" in wanted.state:
                    share.gaps += cases.gaps_in_history(engine, part.since)
                firsts += _first_incidents(engine, keys, wanted)
            page = _page(part, firsts, wanted)
            part.items = [(place, cases.case_of(engines[place[1]], place[2])) for place in page]
            _note_unknown_namespace(part, engines, wanted)
            return part

        return await self._run(work)

    async def _search(self, wanted: IncidentFilter) -> dict[str, dict[str, bool]]:
        search = Filters(q=wanted.q)
        _, found = await self._read_each(wanted, lambda engine, key, _: search.admits(cases.case_of(engine, key)))
        return found

    async def incident(self, wanted: OneIncident) -> Part[IncidentDetail]:
        def work() -> Part[IncidentDetail]:
            part: Part[IncidentDetail]
            part, engines = self._begin(wanted)
            for engine in engines.values():
                register = cases.register_of(engine)
                for key in sorted(register.by_id.of(wanted.id), key=register.ranks.__getitem__)[:1]:
                    case, later = cases.with_later_changes(engine, key)
                    detail = IncidentDetail(Coverage(), case, tuple(map(as_change, later.rows)), later.left_out)
                    part.items.append((((), engine.cluster, key), detail))
            return part

        return await self._run(work)

    async def places(self, wanted: FleetCauses) -> Part[tuple[str, Place]]:
        """Returns each incident of these fleet causes that has fired, after its cause's id."""

        def work() -> Part[tuple[str, Place]]:
            part: Part[tuple[str, Place]]
            part, engines = self._begin(wanted)
            for name, engine in engines.items():
                part.items += [(((), name, key), each) for key, each in cases.places(engine, wanted.ids)]
            return part

        return await self._run(work)

    async def changes(self, wanted: ChangeFilter) -> Part[ChangeRecord]:
        def work() -> Part[ChangeRecord]:
            part: Part[ChangeRecord]
            part, engines = self._begin(wanted)
            rows = {
                place: row
                for engine, share in zip(engines.values(), part.shares, strict=True)
                for place, row in changes.find(engine, wanted, part.since, part.until, share)
            }
            records = {name: changes.Records(engine) for name, engine in engines.items()}
            part.items = [(place, records[place[1]].of(rows[place])) for place in _page(part, rows, wanted)]
            _note_unknown_namespace(part, engines, wanted)
            return part

        return await self._run(work)

    async def review(self, wanted: ReviewFilter) -> Part[review.Episode]:
        part, found = await self._read_each(
            wanted, lambda engine, key, part: review.episode_of(engine, key, wanted, part.since, part.until)
        )
        part.items = [(((), name, key), each) for name in found for key, each in found[name].items() if each]
        return part

    async def _read_each(
        self, wanted: IncidentFilter | ReviewFilter, read: Callable[[Engine, str, Part[Any]], R]
    ) -> tuple[Part[Any], dict[str, dict[str, R]]]:
        """Reads every incident that matches, a few at a time, and returns what is true by cluster and key."""

        def choose() -> tuple[Part[Any], list[tuple[Engine, list[str]]]]:
            part, engines = self._begin(wanted)
            chosen = [(engine, sorted(_matching(engine, wanted, part))) for engine in engines.values()]
            for (engine, keys), share in zip(chosen, part.shares, strict=True):
                share.total = len(keys)
                share.gaps += cases.gaps_in_history(engine, part.since)
            _note_unknown_namespace(part, engines, wanted)
            return part, chosen

        def read_some(engine: Engine, keys: list[str]) -> dict[str, R]:
            entries = cases.register_of(engine).entries
            return {key: result for key in keys if key in entries and (result := read(engine, key, part))}

        part, chosen = await self._run(choose)
        found: dict[str, dict[str, R]] = {}
        for engine, keys in chosen:
            for start in range(0, len(keys), _AT_A_TIME):
                some = await self._run(functools.partial(read_some, engine, keys[start : start + _AT_A_TIME]))
                found.setdefault(engine.cluster, {}).update(some)
        return part, found

    def _begin(self, wanted: Filter) -> tuple[Part[Any], dict[str, Engine]]:
        """Returns a part with no items yet, and the engines that were asked about, in the order of its shares."""
        every = self._engines()
        engines = {engine.cluster: engine for engine in every if wanted.cluster in ("", engine.cluster)}
        part: Part[Any] = Part([Share(_standing(engine)) for engine in engines.values()])
        part.clusters = [engine.cluster for engine in every]
        if isinstance(wanted, Scope) and engines:
            part.since, part.until = wanted.span(now=max(engine.now for engine in every))
        return part, engines


def _standing(engine: Engine) -> ClusterReport:
    status, version = engine.watch_status, engine.model.version
    return ClusterReport(
        name=engine.cluster,
        as_of=engine.now,
        version=(version and version.desired) or status.server_version,
        unseen=dict(status.unseen),
        failure=engine.failure,
        context=engine.model.settings.contexts.get(engine.cluster, status.context),
        planned_work=tuple(engine.planned_work()),
    )


def _matching(engine: Engine, wanted: IncidentFilter | ReviewFilter, part: Part[Any]) -> Set[str]:
    states, severities = (wanted.state, wanted.severity) if isinstance(wanted, IncidentFilter) else ((), ())
    return cases.register_of(engine).matching(wanted.namespace, states, severities, part.since, part.until)


def _first_incidents(engine: Engine, keys: Set[str], wanted: Paged) -> list[Position]:
    """Returns the first places after the cursor: a page of them, and one more if there is one."""
    after, name = position_of(wanted.cursor), engine.cluster
    first = cases.register_of(engine).first(
        keys, wanted.limit + 1, is_wanted=lambda each: after is None or (each[0], name, each[1]) > after
    )
    return [(rank, name, key) for rank, key in first]


def _page(part: Part[Any], places: Iterable[Position], wanted: Paged) -> list[Position]:
    """Returns the places of the page after the cursor, and notes in the part whether more follow."""
    after = position_of(wanted.cursor)
    page = heapq.nsmallest(wanted.limit + 1, (each for each in places if after is None or each > after))
    if len(page) > wanted.limit:
        page.pop()
        part.horizon = page[-1]
    return page


def _note_unknown_namespace(part: Part[Any], engines: dict[str, Engine], wanted: Scope) -> None:
    """Notes where nothing matches because the namespace is not there, as when its name was mistyped."""
    if not wanted.namespace or any(share.total for share in part.shares):
        return
    for engine, share in zip(engines.values(), part.shares, strict=True):
        share.knows_namespace = _knows_namespace(engine, wanted.namespace)


def _knows_namespace(engine: Engine, namespace: str) -> bool:
    cluster = engine.model
    if namespace_key(namespace) in cluster.objects.rows or cases.register_of(engine).by_namespace.of(namespace):
        return True
    if any(namespace in namespaces for namespaces in cluster.graph.namespaces.values()):
        return True
    if cluster.change_log.keys_in(namespace):
        return True
    is_watched = cluster.watch_status.heard is not None  # else an object may be known from pasted events alone
    return not is_watched and bool(lookup.keys_named(cluster, Question("namespace", namespace)))
