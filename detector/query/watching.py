"""Follows incidents: asks again and again, and tells what is new."""

from typing import Literal, NamedTuple

from msgspec.structs import replace

from detector.config.values import MINUTE
from detector.engine.base import words
from detector.query.answers import IncidentList
from detector.query.errors import NotFound
from detector.query.filters import IncidentFilter
from detector.query.source import Source, all_incidents
from detector.reports import silences, wording
from detector.reports.page.filters import namespaces_of
from detector.reports.report import IncidentCase, ids_of

_OVERLAP = 10 * MINUTE  # one cluster of a fleet may be this far behind the newest

Turn = Literal["new", "changed", "resolved", "gone"]  # "gone": it ended before it fired, or no longer matches


class News(NamedTuple):
    turn: Turn
    case: IncidentCase


class Watch:
    def __init__(self, wanted: IncidentFilter, shown: IncidentList, id: str = "") -> None:
        """Follows the incidents that match, or the one with this id, from what the reader has been `shown`."""
        self._wanted, self._id = wanted, id
        self._known = {_key(case): case for case in shown.cases}
        self.coverage = shown.coverage
        if "resolved" in wanted.state:  # so that the archive is not sent again and again
            just_before = words.moment(max(shown.coverage.now() - _OVERLAP, shown.coverage.since or 0.0))
            self._wanted = replace(wanted, since=just_before)

    @property
    def cases(self) -> list[IncidentCase]:
        return list(self._known.values())

    @property
    def is_over(self) -> bool:
        """Whether the one incident that is followed has ended."""
        return bool(self._id) and all(case.state == "resolved" for case in self._known.values())

    async def news(self, source: Source) -> list[News]:
        """Returns what has happened since the last call that succeeded."""
        if self._id:
            cases = [case for old in self._known.values() if (case := await self._look_up(source, old))]
        else:
            answer = await all_incidents(source, self._wanted)
            self.coverage, cases = answer.coverage, list(answer.cases)
        before, news = dict(self._known), []
        for case in cases:
            earlier = [old for id in ids_of(case.incident) if (old := before.pop((case.incident.cluster, id), None))]
            if len(earlier) != 1 or _gist(earlier[0]) != _gist(case):
                news.append(News("resolved" if case.state == "resolved" else "changed" if earlier else "new", case))
        heard = {cluster.name for cluster in self.coverage.clusters}
        for old in before.values():
            if old.incident.cluster not in heard:  # its consumer does not answer, which is no recovery
                cases.append(old)
            elif old.state != "resolved":
                last = await self._look_up(source, old) or old
                news.append(News("resolved" if last.state == "resolved" else "gone", last))
        self._known = {_key(case): case for case in cases}
        return news

    async def _look_up(self, source: Source, old: IncidentCase) -> IncidentCase | None:
        try:
            detail = await source.incident(old.incident.id, old.incident.cluster)
        except NotFound:
            return None
        if self._id:
            self.coverage = detail.coverage
        return detail.case


def _key(case: IncidentCase) -> tuple[str, str]:
    return case.incident.cluster, case.incident.id


def _gist(case: IncidentCase) -> tuple[object, ...]:
    """Returns what is worth a new line when it changes. A title is not, as it counts restarts and pods."""
    incident = case.incident
    cause = incident.confident, incident.root, [change.text for change in incident.changes if change.blamed]
    return (
        incident.id,
        wording.shown_state(case),
        incident.severity,
        cause,
        namespaces_of(case),
        silences.mark(incident),
    )
