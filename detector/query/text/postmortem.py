"""A draft of an incident's postmortem, in Markdown: all that the detector knows, and a place for what it cannot."""

from collections.abc import Iterator

from detector.engine.base import words
from detector.engine.output import Alert, Incident
from detector.query import cases
from detector.query.answers import IncidentDetail
from detector.query.review import is_paging
from detector.query.text import incidents, layout, markdown, times
from detector.query.text.markdown import text
from detector.reports import certainty, elsewhere, silences, wording
from detector.reports.page.filters import namespaces_of
from detector.reports.report import IncidentCase, trouble_began

_QUESTIONS = (
    "What did users notice?",
    "What mended it, and who did that?",
    "Why could it happen, and what keeps it from happening again?",
)


def render(detail: IncidentDetail) -> str:
    case = detail.case
    day = cases.began(case) or case.incident.opened  # times of this day are given without their date
    sections = {
        "Impact": _impact(detail, day),
        "Cause": _cause(case.incident),
        "Timeline": _timeline(detail, day),
        "When people were told": _told(detail, day),
        "What this draft cannot vouch for": (f"- {text(line)}" for line in _doubts(detail)),
        "Still to write": (f"- [ ] {question}" for question in _QUESTIONS),
    }
    lines = [f"# Postmortem: {text(case.incident.summary)}", "", _opening(detail)]
    for title, section in sections.items():
        if body := list(section):
            lines += ["", f"## {title}", "", *body]
    return "\n".join(lines)


def _opening(detail: IncidentDetail) -> str:
    incident = detail.case.incident
    opening = text(f"A draft for incident {incidents.all_ids(incident)}. {layout.standing(detail.coverage)}.")
    return opening if incident.closed is not None else f"{opening} **It is not over.**"


def _impact(detail: IncidentDetail, day: float) -> Iterator[str]:
    case, incident = detail.case, detail.case.incident
    began, end = cases.began(case), incident.closed or detail.coverage.now()
    yield from (text(incident.impact), "")
    yield f"- Severity: {incident.severity}"
    if namespaces := sorted(namespaces_of(case)):
        yield f"- Namespaces: {text(', '.join(namespaces))}"
    if began is not None:
        ending = f"and had lasted {words.span(end - began)} by" if incident.closed is None else "to"
        length = "" if incident.closed is None else f" ({words.span(end - began)})"
        yield f"- From {words.clock(began)} {ending} {words.clock(end, day)}{length}"
    if spread := elsewhere.sentence(incident, day):
        yield f"- {text(spread)}"


def _cause(incident: Incident) -> Iterator[str]:
    account = certainty.account_of(incident)
    reason = certainty.Claim(wording.cause_beyond_heading(incident) or incident.summary, account.evidence)
    sections = [*account.sections, certainty.Section(account.reason_caption, [reason])]
    sections.sort(key=lambda section: section.caption in ("Others", "Ruled out"))
    if len(incident.chain) > 1:
        steps = (step.strip().removeprefix("-> ") for step in wording.chain(incident))
        sections.append(certainty.Section("From the root to a symptom", list(map(certainty.Claim, steps))))
    if incident.recent_change:
        sections.append(certainty.Section("Changes before", [certainty.Claim(incident.recent_change)]))
    for number, (caption, claims) in enumerate(sections):
        yield from ([""] if number else [])
        yield from (f"**{caption}**", "")
        for claim in claims:
            yield f"- {text(claim.text)}"
            yield from (f"  - {text(line)}" for line in claim.evidence)
    if incident.undo:
        yield from ("", "The command that takes the blamed change back:", "", *markdown.block(incident.undo, "sh"))


def _timeline(detail: IncidentDetail, day: float) -> Iterator[str]:
    began = cases.began(detail.case)
    yield from ("| Time | From the start | What |", "|---|---|---|")
    for time, what in sorted(dict.fromkeys(_events(detail)), key=lambda event: int(event[0])):
        offset = "" if began is None or abs(time - began) < 1 else times.beside(time, began)
        yield f"| {times.to_the_second(time, day)} | {offset} | {what} |"
    yield from ("", "Each trouble is told in its last words. An alert ends a short while after its trouble does.")


def _events(detail: IncidentDetail) -> Iterator[tuple[float, str]]:
    """Yields each thing that happened, as Markdown. Within one second they keep this order."""
    case, incident = detail.case, detail.case.incident
    for change in incident.changes:
        yield change.time, f"{'**Blamed:**' if change.blamed else 'Not known to be the cause:'} {text(change.text)}"
    alerts = incidents.in_causal_order(case)
    for alert in alerts:
        if (began := trouble_began(alert)) is not None:
            summary = words.sentence(alert.annotations.get("summary", ""))
            yield began, f"Began: {text(summary)}"
    for alert in alerts:
        if alert.starts_at is not None:
            yield alert.starts_at, text(f"{_name(alert)} fired, as {alert.labels['severity']}.")
    for change in detail.later_changes:
        yield change.time, text(change.text)
    for alert in alerts:
        if alert.ends_at is not None:
            successors = (each for each in alerts if each.key == alert.key and each.starts_at == alert.ends_at)
            yield alert.ends_at, text(f"{_name(alert)} {'was sent anew' if any(successors) else 'ended'}.")
    if incident.closed is not None:
        yield incident.closed, "**The incident closed.**"


def _name(alert: Alert) -> str:
    return f"{alert.labels['alertname']} on {wording.title(alert.subject)}"


def _told(detail: IncidentDetail, day: float) -> Iterator[str]:
    case, began = detail.case, cases.began(detail.case)
    is_replayed = bool(detail.coverage.read)
    sent = _sent_by_id(case)
    if not sent:
        yield "No one was: " + ("its alerts were in shadow." if case.firing or case.resolved else "no alert fired.")
        return
    for id, alerts in sent.items():
        first = next(filter(is_paging, alerts), alerts[0])
        time = first.starts_at or 0.0
        delay = "" if began is None else f", {times.beside(time, began)} it began"
        what = f"{_name(first)}, as {first.labels['severity']}, under id {id}"
        rest = f", with {words.counted(len(alerts) - 1, 'further alert')} then or later" if len(alerts) > 1 else ""
        yield f"- {words.clock(time, day)}{delay}: {text(what + rest)}."
    yield from (f"- {text(silences.sentence(silence, day))}" for silence in case.incident.silences)
    yield ""
    if is_replayed:
        yield "This draft is made from files: a running detector would have sent its alerts at those times."
    else:
        yield "Those are the times at which the alerts fired. Whom Alertmanager told, and how soon, is in its own log."


def _sent_by_id(case: IncidentCase) -> dict[str, list[Alert]]:
    sent: dict[str, list[Alert]] = {}
    for alert in sorted((*case.resolved, *case.firing), key=lambda alert: (alert.starts_at, not alert.root)):
        if not alert.shadow:
            sent.setdefault(alert.labels.get("incident", ""), []).append(alert)
    return sent


def _doubts(detail: IncidentDetail) -> Iterator[str]:
    if left_out := detail.case.alerts_left_out:
        yield f"The timeline lacks {words.counted(left_out, 'alert')}, for which the archive had no room."
    if left_out := detail.later_changes_left_out:
        yield f"The timeline lacks the first {words.counted(left_out, 'change')} that came while the incident was open."
    yield from (line for _, line in layout.doubts(detail.coverage))
