"""Answers questions from files, which are read as `analyze` reads them."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from detector.analysis import sources
from detector.analysis.fleet import Fleet
from detector.analysis.reporting import report_of
from detector.config.settings import Settings
from detector.engine.explanation.explain import explain, most_telling
from detector.engine.explanation.model import ExplainResponse, Question
from detector.query.answers import ChangeList, IncidentDetail, IncidentList, Review
from detector.query.filters import ChangeFilter, IncidentFilter, ReviewFilter
from detector.query.fleet import FleetSource
from detector.query.holder import Holder
from detector.reports.report import IncidentCase

A = TypeVar("A", IncidentList, IncidentDetail, ChangeList, Review)


class FileSource:
    def __init__(self, settings: Settings, paths: Sequence[Path], at: float | None = None) -> None:
        """Reads the files, once for any number of questions. `at` is when a dump or a paste was taken."""
        fleet = Fleet([settings])
        summary = sources.play_files(fleet, paths, at)
        (engines,) = fleet.finish()
        self._engines = engines
        self.failures = summary.failures  # damage to an input as a whole
        self._source = FleetSource(Holder(lambda: engines))
        self._report = report_of(engines, summary)
        # For a paste, the report has next steps that do not ask again for what was pasted.
        retold = self._report.cases() if summary.snapshot else []
        self._retold = {(case.incident.cluster, case.incident.id): case for case in retold}

    async def incidents(self, wanted: IncidentFilter) -> IncidentList:
        too_old = (f"Too old to fire: {line}" for line in self._report.notes)
        unaccounted_for = (f"Seen, but in no alert: {line}" for line in self._report.warnings)
        answer = self._with_input(await self._source.incidents(wanted), (*too_old, *unaccounted_for))
        return replace(answer, cases=tuple(map(self._as_reported, answer.cases)))

    async def incident(self, id: str, cluster: str = "") -> IncidentDetail:
        answer = self._with_input(await self._source.incident(id, cluster))
        return replace(answer, case=self._as_reported(answer.case))

    async def changes(self, wanted: ChangeFilter) -> ChangeList:
        return self._with_input(await self._source.changes(wanted))

    async def review(self, wanted: ReviewFilter) -> Review:
        return self._with_input(await self._source.review(wanted))

    async def explain(self, question: Question) -> ExplainResponse:
        explanations = most_telling(explain(self._engines, question))
        return ExplainResponse(explanations=explanations, skipped=_valid(self._report.skipped))

    def _as_reported(self, case: IncidentCase) -> IncidentCase:
        return self._retold.get((case.incident.cluster, case.incident.id), case)

    def _with_input(self, answer: A, more_notes: Sequence[str] = ()) -> A:
        notes = (*answer.coverage.notes, *more_notes)
        read, skipped, notes = (_valid(lines) for lines in (self._report.read, self._report.skipped, notes))
        return replace(answer, coverage=replace(answer.coverage, read=read, skipped=skipped, notes=notes))


def _valid(lines: Sequence[str]) -> tuple[str, ...]:
    """Returns the lines as valid Unicode, which a file's name need not be."""
    return tuple(line.encode(errors="replace").decode() for line in lines)
