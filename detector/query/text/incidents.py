"""Incidents in a terminal: many with a line each, or one whole."""

from collections.abc import Iterator

from msgspec import structs

from detector.engine.base import words
from detector.engine.output import Alert, Incident
from detector.query import cases
from detector.query.answers import Counts, Coverage, IncidentDetail, IncidentList
from detector.query.text import layout, times
from detector.reports import elsewhere, planned, silences, text, wording
from detector.reports.page.cards import causal_order
from detector.reports.page.filters import namespaces_of
from detector.reports.report import IncidentCase, trouble_began
from detector.reports.terminal import command, entry
from detector.reports.untrusted import safe

HEADINGS = ("ID", "STATE", "BEGAN", "CLUSTER", "AFFECTS", "WHAT")
_MOST_ALERTS = 40  # about a screenful


def listing(answer: IncidentList, is_narrowed: bool, unlisted: Counts) -> str:
    """Returns the incidents, one to a line. `unlisted` counts those that only their state keeps out."""
    rows = [row(case, answer.coverage) for case in answer.cases]
    lines = list(layout.heading(verdict(answer, is_narrowed), answer.coverage))
    lines += entry("Planned", planned.notices(answer.coverage.clusters))
    if rows:
        lines += ["", *layout.table(HEADINGS, rows)]
    resolved = f"{unlisted.resolved:,} resolved: --state resolved, or --since 24h." if unlisted.resolved else ""
    hints = f"{words.counted(unlisted.hint, 'hint')}, suspicious but perhaps meant: --state hint." * bool(unlisted.hint)
    lines += layout.footing(answer.coverage, layout.rest(len(rows), answer.total), resolved, hints)
    return "\n".join(lines)


def verdict(answer: IncidentList, is_narrowed: bool) -> str:
    """Counts the incidents. "Nothing is firing" is never said where that may be only a filter's doing."""
    counts = answer.counts
    states = structs.asdict(counts) | {"pending": counts.pending - counts.expected}
    if is_narrowed:
        return wording.matching(states, counts.critical) + layout.of_span(answer.coverage)
    report = Coverage(answer.coverage.clusters, skipped=answer.coverage.skipped).report()
    return wording.verdict_of_counts(report, states, counts.critical) + layout.of_span(answer.coverage)


def row(case: IncidentCase, coverage: Coverage) -> tuple[str, ...]:
    incident = case.incident
    remarks = "; ".join(remarks_on(case))
    return (
        incident.id,
        incident.severity if case.state == "firing" else wording.shown_state(case),
        _when(case, coverage.now(incident.cluster)),
        incident.cluster if len(coverage.clusters) > 1 else "",
        words.listed(sorted(namespaces_of(case)), 2) or "-",
        f"{incident.summary} [{remarks}]" if remarks else incident.summary,
    )


def news(turn: str, case: IncidentCase, coverage: Coverage) -> str:
    """Returns the line that `--watch` prints when something has happened to an incident."""
    now = coverage.now()
    id, state, _, cluster, namespaces, what = row(case, coverage)
    state = {"resolved": "resolved", "gone": "gone"}.get(turn) or f"{turn}, {state}"
    cells = (times.to_the_second(now, now), id, state.ljust(len("changed, critical")), cluster, namespaces, what)
    return "  ".join(safe(cell) for cell in cells if cell)


def remarks_on(case: IncidentCase) -> list[str]:
    """Returns the few words that follow an incident's title."""
    is_shadow = bool(case.alerts) and all(alert.shadow for alert in case.alerts)
    failing = sum(place.closed is None for place in elsewhere.others(case.incident))
    if spread := case.incident.spread:  # which lists only so many
        failing = max(failing, spread.failing - 1)
    remarks = [
        silences.mark(case.incident),
        "shadow" if is_shadow else "",
        f"failing in {words.counted(failing, 'other cluster')}" if failing else "",
    ]
    return list(filter(None, remarks))


def _when(case: IncidentCase, now: float) -> str:
    began, closed = cases.began(case), case.incident.closed
    if began is None:
        return "unknown"
    length = f"for {words.span(now - began)}" if closed is None else f"lasted {words.span(closed - began)}"
    return f"{words.clock(began, now)}, {length}"


def whole(detail: IncidentDetail) -> str:
    case, coverage = detail.case, detail.coverage
    incident, now = case.incident, coverage.now()
    context = next((cluster.context for cluster in coverage.clusters), "")
    caption = incident.severity if case.state == "firing" else wording.shown_state(case)
    lines = [
        *entry(caption.upper(), [incident.summary], layout.COLOURS.get(caption), bold=True),
        *entry("Impact", filter(None, [incident.impact])),
        *entry("Incident", [_identity(case, now), layout.standing(coverage)]),
        *entry("Planned", filter(None, [planned.sentence(incident.expected, now)])),
        *entry("Silence", (silences.sentence(silence, now) for silence in incident.silences)),
        *entry("Fleet", filter(None, [elsewhere.sentence(incident, now)])),
        *text.cause(incident),
        *entry("Chain", wording.chain(incident) if len(incident.chain) > 1 else ()),
        *entry("Change", filter(None, [incident.recent_change])),
        *entry("Since", _later_changes(detail)),
        *entry("Alerts", _alerts(case, now)),
        *command("Next", words.in_context(incident.next_step, context)),
        *command("Undo", words.in_context(incident.undo, context), remark="  # this changes the cluster"),
        *command("Runbook", wording.runbook(incident.runbook_url)),
        *layout.footing(coverage),
    ]
    return "\n".join(lines)


def all_ids(incident: Incident) -> str:
    return f"{incident.id} (also {', '.join(incident.merged)})" if incident.merged else incident.id


def _identity(case: IncidentCase, now: float) -> str:
    incident = case.incident
    began = cases.began(case)
    if incident.closed is not None and began is not None:
        age = f"{incident.severity}, lasted {words.span(incident.closed - began)}"
        age += f", resolved at {words.clock(incident.closed, now)}"
    else:
        age = "age unknown" if began is None else f"for {words.span(now - began)}"
    return ", ".join((all_ids(incident), age, *remarks_on(case)))


def _later_changes(detail: IncidentDetail) -> Iterator[str]:
    began = cases.began(detail.case) or detail.case.incident.opened
    if detail.later_changes_left_out:
        yield f"{words.counted(detail.later_changes_left_out, 'earlier change')}: `detector changes` may have them."
    for change in detail.later_changes:
        when = words.clock(change.time, detail.coverage.now())
        yield f"{when}, {times.beside(change.time, began)} it began: {change.text}"


def in_causal_order(case: IncidentCase) -> list[Alert]:
    order = causal_order(case.incident)
    return sorted(case.alerts, key=lambda alert: order(alert.subject, alert.labels["alertname"]))


def _alerts(case: IncidentCase, now: float) -> Iterator[str]:
    alerts = sorted(in_causal_order(case), key=lambda alert: alert.ends_at is not None)
    for alert in alerts[:_MOST_ALERTS]:
        summary = words.sentence(alert.annotations.get("summary", ""))
        yield f"- {summary} ({alert.labels['alertname']}, {_state_of(alert, case, now)})"
    if len(alerts) > _MOST_ALERTS:
        yield f"and {len(alerts) - _MOST_ALERTS:,} more: -o json has them"
    if case.alerts_left_out:
        yield f"and {case.alerts_left_out:,} more that have resolved, and were not kept"


def _state_of(alert: Alert, case: IncidentCase, now: float) -> str:
    if alert.ends_at is not None:
        return f"resolved at {words.clock(alert.ends_at, now)}"
    if alert.starts_at is not None:
        return f"{alert.labels['severity']}, firing since {words.clock(alert.starts_at, now)}"
    began = trouble_began(alert)
    state = "a hint" if alert in case.hints else "expected" if alert.expected else "pending"
    return state if began is None else f"{state}, since {words.clock(began, now)}"
