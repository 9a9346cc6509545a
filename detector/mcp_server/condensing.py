"""Cuts the query layer's answers down to what an agent needs. A list that is cut says how much is left out."""

from collections.abc import Iterable

from detector.engine.base import words
from detector.engine.explanation.model import ExplainResponse, Explanation
from detector.engine.output import Alert, Change, Incident
from detector.mcp_server import results
from detector.query import cases
from detector.query.answers import ChangeList, ChangeRecord, Coverage, IncidentBrief, IncidentDetail, IncidentList
from detector.query.text.incidents import in_causal_order, verdict
from detector.reports import certainty, elsewhere, explanation, planned, silences, wording
from detector.reports.page.filters import namespaces_of
from detector.reports.report import IncidentCase
from detector.reports.untrusted import safe

_MOST_LINES = 8  # of any one list within a result; the first few say what the rest repeat
_MOST_OBJECTS = 5  # a name can be in every cluster of a fleet


def incidents(answer: IncidentList, is_narrowed: bool) -> results.Incidents:
    coverage = answer.coverage
    return results.Incidents(
        as_of=_time(coverage.now()),
        caveats=_caveats(coverage),
        verdict=verdict(answer, is_narrowed),
        incidents=[_incident_row(case, coverage) for case in answer.cases],
        total=answer.total,
        next_cursor=answer.next or "",
    )


def _incident_row(case: IncidentCase, coverage: Coverage) -> results.IncidentRow:
    incident = case.incident
    cause, blamed = _clear_cause(incident), [change.text for change in incident.changes if change.blamed]
    return results.IncidentRow(
        id=incident.id,
        cluster=incident.cluster if len(coverage.clusters) > 1 else "",
        state=wording.shown_state(case),
        severity=incident.severity,
        began=_time(cases.began(case)),
        ended=_time(incident.closed),
        summary=incident.summary,
        namespaces=words.listed(sorted(namespaces_of(case)), _MOST_LINES),
        cause=cause,
        blamed_changes=_some(text for text in blamed if text != cause),
        possible_causes=[] if incident.confident else [each.text for each in incident.causes],
        silence=silences.mark(incident),
    )


def _clear_cause(incident: Incident) -> str:
    if not incident.confident or not incident.causes:
        return ""
    first = incident.causes[0]
    is_the_root_itself = first.change is None and first.subject == incident.root
    return incident.probable_cause if is_the_root_itself else first.text


def incident(detail: IncidentDetail) -> results.IncidentWhole:
    case, coverage = detail.case, detail.coverage
    told = case.incident
    context = next((cluster.context for cluster in coverage.clusters), "")
    still_firing_first = sorted(in_causal_order(case), key=lambda alert: alert.ends_at is not None)
    return results.IncidentWhole(
        as_of=_time(coverage.now()),
        caveats=_caveats(coverage),
        id=told.id,
        cluster=told.cluster,
        state=wording.shown_state(case),
        severity=told.severity,
        began=_time(cases.began(case)),
        ended=_time(told.closed),
        summary=told.summary,
        root=wording.title(told.root),
        seen=told.probable_cause,
        cause_is_clear=told.confident,
        causes=[results.Cause(text=cause.text, evidence=_some(cause.evidence)) for cause in told.causes],
        ruled_out=_some(told.ruled_out),
        chain=_some(wording.chain(told)) if len(told.chain) > 1 else [],
        impact=told.impact,
        changes_before=_some(_dated(each) + (" Blamed." if each.blamed else " Not blamed.") for each in told.changes),
        changes_since=_some(map(_dated, detail.later_changes), detail.later_changes_left_out),
        alerts=_some(map(_alert, still_firing_first), case.alerts_left_out),
        elsewhere=elsewhere.sentence(told),
        planned_work=planned.sentence(told.expected),
        silences=_some(map(silences.sentence, reversed(told.silences))),
        next_step=_command(told.next_step, context),
        undo=_command(told.undo, context) if told.closed is None else "",
    )


def _alert(alert: Alert) -> str:
    state = "resolved" if alert.ends_at else "firing" if alert.starts_at else "not firing"
    return f"{alert.labels['alertname']} ({state}): {alert.annotations.get('summary', '')}"


def _dated(change: Change) -> str:
    return f"{_time(change.time)} {change.text}"


def _command(command: str, context: str) -> str:
    """Returns the command whole or not at all: a part of one may do something else."""
    whole = words.in_context(command, context)
    is_intact = words.brief(safe(whole), results.LONGEST_TEXT) == whole
    return whole if is_intact else "# It does not fit here. `detector incidents ID` prints it."


def changes(answer: ChangeList) -> results.Changes:
    return results.Changes(
        as_of=_time(answer.coverage.now()),
        caveats=_caveats(answer.coverage),
        changes=[_change_row(record, answer.coverage) for record in answer.changes],
        total=answer.total,
        next_cursor=answer.next or "",
    )


def _change_row(record: ChangeRecord, coverage: Coverage) -> results.ChangeRow:
    return results.ChangeRow(
        time=_time(record.change.time),
        cluster=record.cluster if len(coverage.clusters) > 1 else "",
        text=record.change.text,
        blamed_for=_named(record.blamed_for),
        suspected_in=_named(record.suspected_in),
        fields_left_out=record.fields_left_out,
    )


def _named(briefs: Iterable[IncidentBrief]) -> list[str]:
    return _some(f"{each.id} ({each.state}): {each.summary}" for each in briefs)


def explanations(answer: ExplainResponse, verbose: bool) -> results.Explanations:
    left_out = len(answer.explanations) - _MOST_OBJECTS
    cut = [f"{left_out} more are left out: give a cluster or a namespace."] if left_out > 0 else []
    return results.Explanations(
        as_of=max(each.as_of for each in answer.explanations),
        caveats=_some([*cut, *answer.skipped]),
        objects=[_explained(each, verbose) for each in answer.explanations[:_MOST_OBJECTS]],
    )


def _explained(one: Explanation, verbose: bool) -> results.Explained:
    troubles = [" ".join((f"{each.alertname} ({each.state}): {each.summary}.", *each.why)) for each in one.troubles]
    involved = [f"{explanation.status(each, one)}: {words.sentence(each.title)} {each.text}" for each in one.incidents]
    details = {caption: _some(lines) for caption, lines in (("Incidents", involved), ("Troubles", troubles)) if lines}
    for search in one.why:
        lines = details.setdefault(f"Why, in incident {search.incident}", [])
        lines.append(search.problem)
        for caption, claims in certainty.sections(search):
            lines += (" ".join((f"{caption}:", claim.text, *claim.evidence)) for claim in claims)
    rest = [*explanation.sections(one), ("Learned", explanation.learned(one))]
    rest += explanation.internals(one) if verbose else []
    return results.Explained(
        object=wording.title(one.subject),
        cluster=one.cluster,
        answer=one.answer,
        incident=one.incidents[0].id if one.incidents else "",
        details=details | {caption: _some(lines) for caption, lines in rest if lines},
    )


def _caveats(coverage: Coverage) -> list[str]:
    failures = [
        f"No alert can go out for cluster {each.name}: {each.failure}" for each in coverage.clusters if each.failure
    ]
    skipped = [f"Skipped: {line}" for line in coverage.skipped]
    return _some([*failures, *skipped, *wording.blind_spots(coverage.report()), *coverage.notes])


def _some(lines: Iterable[str], not_kept: int = 0) -> list[str]:
    every = list(lines)
    left_out = max(0, len(every) - _MOST_LINES) + not_kept
    return [*every[:_MOST_LINES], f"({left_out} more left out)"] if left_out else every


def _time(moment: float | None) -> str:
    return words.moment(moment) if moment else ""
